package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chaperone/chaperone/daemon"
	"github.com/chaperone/chaperone/daemon/client"
)

// addDaemonFlags adds the flags that are settings. loadConfig reads them.
func addDaemonFlags(flags *pflag.FlagSet) {
	flags.String("listen", daemon.DefaultListen, "the loopback `address` to serve on; port 0 picks a free one")
	flags.Bool("launch", false, "start a separate browser profile, with the extension loaded")
	flags.Bool("headless", false, "give the launched browser no window")
	flags.String("chrome", "", "the browser to launch, by `path` (default: Chrome, Chromium, Edge or Brave)")
	flags.StringArray("chrome-arg", nil, "a further `flag` for the launched browser; repeatable")
}

// daemonFlags are those whose names are also their settings' keys.
var daemonFlags = []string{"listen", "launch", "headless", "chrome"}

func chromeArguments(flags *pflag.FlagSet) []string {
	if !flags.Changed("chrome-arg") {
		return nil
	}
	return flags.Lookup("chrome-arg").Value.(pflag.SliceValue).GetSlice()
}

func loadConfig(flags *pflag.FlagSet) (daemon.Config, error) {
	var given []daemon.Flag
	for _, name := range daemonFlags {
		if flags.Changed(name) {
			given = append(given, daemon.Flag{Name: "--" + name, Key: name, Value: flags.Lookup(name).Value.String()})
		}
	}
	if flags.Changed("chrome-arg") {
		args, _ := json.Marshal(chromeArguments(flags)) // Plain data.
		given = append(given, daemon.Flag{Name: "--chrome-arg", Key: "chrome_args", Value: string(args)})
	}
	return daemon.LoadConfig(os.Getenv, given...)
}

func (a *app) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Example: `  chaperone serve            # for your own Chrome; see "chaperone extension"
  chaperone serve --launch   # with a separate browser profile`,
		Args: takes(),
	}
	addDaemonFlags(command.Flags())
	logToFile := command.Flags().Bool("log-to-file", false, "log to daemon.log in CHAPERONE_HOME, rotated, instead of stderr")
	command.RunE = func(command *cobra.Command, _ []string) error {
		config, err := loadConfig(command.Flags())
		if err != nil {
			return err
		}
		config.Log, config.LogToFile = a.stderr, *logToFile
		d, err := daemon.New(config)
		if err != nil {
			return err
		}
		_ = a.result(client.Link{URL: d.URL()}, "") // The daemon does not depend on its stdout.
		a.tell("Chaperone is listening on %s. `chaperone open` shows its dashboard.", d.URL())
		return d.Run(command.Context())
	}
	return command
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the daemon, its browsers and its model",
		Args:  takes(),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			rows := [][]string{{"Daemon", fmt.Sprintf("%s (version %s, process %d)", status.URL, status.Version, status.PID)}}
			for _, b := range status.Browsers {
				state := "not connected"
				if b.Connected {
					state = "connected"
				}
				if b.Outdated {
					state += ", but its extension is out of date: reload it in chrome://extensions"
				}
				rows = append(rows, []string{"Browser", fmt.Sprintf("%s (%s), %s", b.Label, b.ID, state)})
			}
			if len(status.Browsers) == 0 {
				rows = append(rows, []string{"Browser", "none: load the extension (`chaperone extension`), or serve with --launch"})
			}
			rows = append(rows,
				[]string{"Model", cmp.Or(status.Model, "none: set CHAPERONE_MODEL, or run `chaperone model set`")},
				[]string{"Runs", fmt.Sprintf("%d active", status.Active)},
				[]string{"Approvals", fmt.Sprintf("%d pending", status.Pending)})
			return a.result(status, table(rows))
		}),
	}
}

func (a *app) openCommand() *cobra.Command {
	var printOnly bool
	command := &cobra.Command{
		Use:   "open [RUN]",
		Short: "Open the dashboard, signed in",
		Long:  "Open the dashboard in your browser. If there is none to open, or with --print or --json, print\nthe link instead. It works once, within two minutes.",
		Args:  cobra.MaximumNArgs(1), ValidArgsFunction: a.completeFrom(runIDs),
		RunE: a.withPatience(func(ctx context.Context, c *client.Client, args []string) error {
			path := "/"
			if len(args) == 1 {
				run, err := c.Run(ctx, args[0])
				if err != nil {
					return err
				}
				path = "/runs/" + run.ID
			}
			link, err := c.SignIn(ctx, path)
			if err != nil {
				return err
			}
			if !printOnly && !a.json {
				if openInBrowser(link.URL) {
					a.tell("Opened %s in your browser.", c.URL())
					return nil
				}
				a.tell("No browser could be opened. This link signs you in, once, within two minutes:")
			}
			return a.result(link, link.URL)
		}),
	}
	command.Flags().BoolVar(&printOnly, "print", false, "print the link, and open nothing")
	return command
}

func hasDisplay() bool {
	return runtime.GOOS == "darwin" || runtime.GOOS == "windows" || os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
}

// openInBrowser reports whether the desktop took the URL.
func openInBrowser(url string) bool {
	opener := exec.Command("xdg-open", url)
	switch runtime.GOOS {
	case "darwin":
		opener = exec.Command("open", url)
	case "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", url)
	}
	if !hasDisplay() || opener.Start() != nil {
		return false
	}
	ended := make(chan error, 1)
	go func() { ended <- opener.Wait() }()
	select {
	case err := <-ended:
		return err == nil
	case <-time.After(2 * time.Second):
		// Some openers stay for as long as the browser that they started.
		return true
	}
}

func (a *app) extensionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "extension",
		Short: "Write the extension out, paired, and say how to load it",
		Args:  takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := loadConfig(command.Flags())
			if err != nil {
				return err
			}
			dir, err := daemon.WriteExtension(config)
			if err != nil {
				return err
			}
			a.tell("%s", strings.Join([]string{
				"To load the extension in your own Chrome:",
				"  1. Open chrome://extensions, and switch on Developer mode.",
				"  2. Click \"Load unpacked\", and choose the folder below.",
				"It connects by itself whenever `chaperone serve` is running.",
			}, "\n"))
			return a.result(map[string]string{"path": dir}, dir)
		},
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  takes(),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return a.result(map[string]string{"version": daemon.Version(), "go": runtime.Version(), "platform": platform},
				fmt.Sprintf("chaperone %s (%s, %s)", daemon.Version(), runtime.Version(), platform))
		},
	}
}
