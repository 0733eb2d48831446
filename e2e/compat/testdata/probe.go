package main

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chaperone/chaperone/agent/model/providers"
	"github.com/chaperone/chaperone/daemon"
)

// probeRoot is wrapped around the root command. The program then lists its commands, settings and
// variables, in place of running a command.
func probeRoot(root *cobra.Command) *cobra.Command {
	cobra.OnInitialize(func() {
		probeCommand(os.Stdout, root)
		probeSettings(os.Stdout, "setting ", reflect.TypeFor[daemon.Config]())
		probeVariables(os.Stdout)
		os.Exit(0)
	})
	return root
}

func probeVariables(out io.Writer) {
	for _, name := range providers.Names() {
		for _, variable := range providers.KeyVariables(name + "/any") {
			fmt.Fprintf(out, "variable %s: the key for %s\n", variable, name)
		}
	}
	if _, err := daemon.LoadConfig(func(name string) string {
		fmt.Fprintf(out, "variable %s: exists\n", name)
		return map[string]string{"CHAPERONE_HOME": os.Getenv("CHAPERONE_HOME")}[name]
	}); err != nil {
		panic(err)
	}
}

func probeCommand(out io.Writer, command *cobra.Command) {
	command.InitDefaultHelpFlag()
	command.InitDefaultVersionFlag()
	subject := "command " + command.CommandPath()
	fmt.Fprintf(out, "%s: exists\n", subject)
	for _, alias := range command.Aliases {
		fmt.Fprintf(out, "%s: also called %s\n", subject, alias)
	}
	for count := range 4 {
		if command.Runnable() && command.ValidateArgs(slices.Repeat([]string{"word"}, count)) == nil {
			fmt.Fprintf(out, "%s: takes %d arguments\n", subject, count)
		}
	}
	for _, flags := range []*pflag.FlagSet{command.LocalFlags(), command.InheritedFlags()} {
		flags.VisitAll(func(f *pflag.Flag) {
			fmt.Fprintf(out, "%s --%s: %s\n", subject, f.Name, f.Value.Type())
			if f.Shorthand != "" {
				fmt.Fprintf(out, "%s --%s: also -%s\n", subject, f.Name, f.Shorthand)
			}
			if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
				fmt.Fprintf(out, "%s: requires --%s\n", subject, f.Name)
			}
		})
	}
	for _, child := range command.Commands() {
		probeCommand(out, child)
	}
}

func probeSettings(out io.Writer, prefix string, table reflect.Type) {
	for _, field := range reflect.VisibleFields(table) {
		key, kind := field.Tag.Get("toml"), field.Type
		if key == "" || key == "-" {
			continue
		}
		if kind.Kind() == reflect.Pointer {
			kind = kind.Elem()
		}
		name := kind.Kind().String()
		if _, isText := reflect.PointerTo(kind).MethodByName("UnmarshalText"); isText {
			name = "string"
		} else if kind.Kind() == reflect.Slice {
			name = "list of " + kind.Elem().Kind().String()
		} else if kind.Kind() == reflect.Struct {
			name = "table"
			probeSettings(out, prefix+key+".", kind)
		}
		fmt.Fprintf(out, "%s%s: %s\n", prefix, key, name)
	}
}
