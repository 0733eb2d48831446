package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chaperone/chaperone/daemon/client"
)

// app is what the commands share. Results go to stdout, and all else to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// home is CHAPERONE_HOME, or "" for the default.
	home string
	json bool
	// interactive is true when a person can be asked, and colour when they want it.
	interactive, colour bool
	// began is true once the command line has been understood.
	began bool
	// results is where a batch's results file goes, if one is wanted.
	results string
	// lines are typed at the terminal. They are read only once a question has been shown.
	lines chan string
	// stopsUnanswered stops a run that asks once the input has ended, instead of leaving it to another terminal.
	stopsUnanswered bool
}

func stdinIsTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

func newApp() *app {
	watched := term.IsTerminal(int(os.Stderr.Fd()))
	return &app{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, home: os.Getenv("CHAPERONE_HOME"),
		interactive: watched && stdinIsTerminal(),
		colour:      watched && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
	}
}

// client finds the daemon, as its owner unless CHAPERONE_TOKEN holds an issued token.
func (a *app) client() (*client.Client, error) {
	url, token := os.Getenv("CHAPERONE_URL"), os.Getenv("CHAPERONE_TOKEN")
	if url != "" && token != "" {
		return client.New(url, token), nil
	}
	c, err := client.Discover(a.home)
	if err == nil && token != "" {
		c = client.New(c.URL(), token)
	}
	return c, err
}

// startGrace lets `chaperone serve & chaperone run …` work.
const startGrace = 2 * time.Second

// awaitDaemon returns a client of a daemon that answers, trying for as long as patience lasts.
func awaitDaemon(ctx context.Context, patience time.Duration, find func() (*client.Client, error)) (*client.Client, error) {
	for deadline := time.Now().Add(patience); ; {
		c, err := find()
		if err == nil {
			_, err = c.Status(ctx)
		}
		// A daemon that is starting has just replaced the token that was read.
		if code := client.CodeOf(err); (code != client.CodeNoDaemon && code != client.CodeUnauthorized) || time.Now().After(deadline) {
			return c, err
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

type action func(ctx context.Context, c *client.Client, args []string) error

// withClient makes a command's body of an action that needs the daemon.
func (a *app) withClient(do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := a.client()
		if err != nil {
			return err
		}
		return do(command.Context(), c, args)
	}
}

// withPatience is withClient for work that may be asked of a daemon that is just starting.
func (a *app) withPatience(do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := awaitDaemon(command.Context(), startGrace, a.client)
		if err != nil {
			return err
		}
		return do(command.Context(), c, args)
	}
}

// takes checks that a command is given exactly the named arguments.
func takes(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", command.Name(), strings.Join(names[len(args):], " and "))
		case len(args) > len(names) && command.HasSubCommands():
			return fmt.Errorf("%s has no command %q", command.Name(), args[0])
		case len(args) > len(names):
			return fmt.Errorf("%s does not take %q (text with spaces goes in quotes)", command.Name(), args[len(names)])
		}
		return nil
	}
}

// result prints value under --json, and otherwise the text, if there is any.
func (a *app) result(value any, text string) error {
	if a.json {
		return a.printJSON(value)
	}
	if text == "" {
		return nil
	}
	_, err := fmt.Fprintln(a.stdout, inert(strings.TrimSuffix(text, "\n")))
	return err
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// tell prints progress.
func (a *app) tell(format string, args ...any) { a.tellIn("", format, args...) }

// The styles of tellIn.
const (
	bold  = "1"
	faint = "2"
)

func (a *app) tellIn(style, format string, args ...any) {
	text := inert(fmt.Sprintf(format, args...))
	if a.colour && style != "" {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(a.stderr, text)
}

// inert keeps text from pages and models from steering the terminal or reordering what it shows.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func clip(text string, most int) string {
	if runes := []rune(oneLine(text)); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return oneLine(text)
}

// table aligns rows in columns.
func table(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = oneLine(row[i])
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // A builder cannot fail.
	return text.String()
}

// completeFrom completes a command's first argument from what the daemon lists.
func (a *app) completeFrom(list func(context.Context, *client.Client) []cobra.Completion) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		c, err := a.client()
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return list(command.Context(), c), cobra.ShellCompDirectiveNoFileComp
	}
}
