package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chaperone/chaperone/daemon/client"
)

func (a *app) modelCommand() *cobra.Command {
	var choice client.ModelChoice
	var withKey bool
	set := &cobra.Command{
		Use:   "set PROVIDER/NAME",
		Short: "Choose the model, and save the choice",
		Example: `  chaperone model set anthropic/claude-sonnet-5-5 --ask-key
  chaperone model set compat/local --url http://127.0.0.1:8080/v1`,
		Args: takes("PROVIDER/NAME"), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withPatience(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if choice.Model = args[0]; withKey {
				if choice.Key, err = a.readHidden(ctx, "Key"); err != nil {
					return err
				}
			}
			if err := c.SetModel(ctx, choice); err != nil {
				return err
			}
			return a.result(map[string]string{"model": choice.Model}, "The model is "+choice.Model+". `chaperone doctor` tries it.")
		}),
	}
	set.Flags().StringVar(&choice.URL, "url", "", "the server's base `URL`")
	set.Flags().BoolVar(&withKey, "ask-key", false, "read the key from the terminal or stdin, and keep it in the OS keychain")
	command := &cobra.Command{
		Use: "model", Short: "Show or choose the model", Args: takes(),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			return a.result(map[string]string{"model": status.Model}, cmp.Or(status.Model, "No model is set."))
		}),
	}
	command.AddCommand(set)
	return command
}

const maxHiddenBytes = 8 << 10

// readHidden reads a secret from a prompt that does not echo, or else from stdin.
func (a *app) readHidden(ctx context.Context, what string) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(a.stdin, maxHiddenBytes+1)) }
	if a.interactive {
		terminal := int(os.Stdin.Fd())
		before, err := term.GetState(terminal)
		if err != nil {
			return "", err
		}
		defer term.Restore(terminal, before) //nolint:errcheck // It matters only after Ctrl-C, which would leave the echo off.
		fmt.Fprint(a.stderr, what+" (not shown): ")
		defer fmt.Fprintln(a.stderr)
		read = func() ([]byte, error) { return term.ReadPassword(terminal) }
	}
	value, err := untilInterrupted(ctx, read)
	if len(value) > maxHiddenBytes {
		return "", usage("the value may have %d bytes", maxHiddenBytes)
	}
	return string(value), err
}

// untilInterrupted gives up on a read at Ctrl-C. The read itself cannot be cancelled, and ends with the program.
func untilInterrupted(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// undoCommand is a command that takes one name and has nothing to show for it.
func (a *app) undoCommand(verb, argument, short, done string, do func(*client.Client, context.Context, string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " " + argument, Short: short, Args: takes(argument), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if err := do(c, ctx, args[0]); err != nil {
				return err
			}
			return a.result(map[string]string{strings.ToLower(done): args[0]}, done+" "+args[0]+".")
		}),
	}
}

func (a *app) browserCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "browser", Short: "Shut a browser profile out, or let it back in", Args: takes(),
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		a.undoCommand("revoke", "ID", "Disconnect a browser profile, and keep it out", "Revoked", (*client.Client).RevokeBrowser),
		a.undoCommand("restore", "ID", "Let a revoked browser profile connect again", "Restored", (*client.Client).RestoreBrowser),
	)
	return command
}

func (a *app) tokenCommand() *cobra.Command {
	var request client.TokenRequest
	create := &cobra.Command{
		Use:   "create NAME --scope SCOPE",
		Short: "Issue a token for the REST API",
		Long: "Issue a token. It is printed once.\n\n" +
			"  read   sees every run, and changes nothing\n" +
			"  agent  has work done on the sites of --allow, sees only its own, and decides nothing\n" +
			"  owner  does everything, approving included",
		Example: "  chaperone token create reports --scope agent --allow example.com",
		Args:    takes("NAME"), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			request.Name = args[0]
			token, err := c.CreateToken(ctx, request)
			if err != nil {
				return err
			}
			return a.result(token, token.Secret)
		}),
	}
	create.Flags().StringVar(&request.Scope, "scope", "read", "read, agent or owner")
	create.Flags().StringSliceVar(&request.Allow, "allow", nil, "a `host` that an agent's token may use; repeatable")
	command := &cobra.Command{
		Use: "token", Short: "List, issue and revoke tokens for the REST API", Args: takes(),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			tokens, err := c.Tokens(ctx)
			if err != nil {
				return err
			}
			rows := [][]string{{"NAME", "SCOPE", "SITES"}}
			for _, token := range tokens {
				rows = append(rows, []string{token.Name, token.Scope, strings.Join(token.Allow, " ")})
			}
			return a.result(tokens, table(rows))
		}),
	}
	command.AddCommand(create, a.undoCommand("revoke", "NAME", "End a token at once", "Revoked", (*client.Client).RevokeToken))
	return command
}
