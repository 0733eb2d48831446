package main

import (
	"context"
	"encoding/json"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/policy"
)

// addReachFlags adds the flags that say where work may go.
func addReachFlags(flags *pflag.FlagSet, r *client.Reach) {
	flags.StringSliceVar(&r.Allow, "allow", nil, "a `host` that may be opened, with its subdomains; repeatable")
	flags.BoolVar(&r.Strict, "strict", false, "block frames, scripts and images from other hosts too")
	flags.StringSliceVar(&r.AllowAssets, "allow-assets", nil, "a `host` whose scripts and images load under --strict; repeatable")
	flags.BoolVar(&r.AllowPrivate, "allow-private", false, "let an allowed name lead to a private address")
	flags.StringVar(&r.Browser, "browser", "", "the browser profile's `id` (default: the connected one)")
}

// scopeFlags are what a task and an MCP client have in common.
type scopeFlags struct {
	reach         client.Reach
	permit, files []string
}

func (s *scopeFlags) add(command *cobra.Command) {
	addReachFlags(command.Flags(), &s.reach)
	addPermitFlag(command, &s.permit)
	command.Flags().StringArrayVar(&s.files, "file", nil, "a `path` that may be uploaded; repeatable")
}

func addPermitFlag(command *cobra.Command, names *[]string) {
	command.Flags().StringSliceVar(names, "permit", nil, "ask about a `class` (purchase, post or account) instead of handing it over; repeatable")
	_ = command.RegisterFlagCompletionFunc("permit", cobra.FixedCompletions([]string{"purchase", "post", "account"}, cobra.ShellCompDirectiveNoFileComp))
}

func (s *scopeFlags) fill(spec *client.Spec) (err error) {
	spec.Allow, spec.AllowAssets, spec.Strict = s.reach.Allow, s.reach.AllowAssets, s.reach.Strict
	spec.AllowPrivate, spec.Browser = s.reach.AllowPrivate, s.reach.Browser
	if spec.Permit, err = parseClasses(s.permit); err != nil {
		return err
	}
	for _, file := range s.files {
		path, err := filepath.Abs(file)
		if err != nil {
			return err
		}
		spec.Files = append(spec.Files, path)
	}
	return nil
}

// readSchema reads a JSON Schema from a file, or from stdin for "-".
func (a *app) readSchema(ctx context.Context, path string) (json.RawMessage, error) {
	// The parser refuses far less than this, and says so.
	data, err := a.readInput(ctx, path, 1<<20)
	if err == nil {
		_, err = policy.ParseSchema(data)
	}
	if err != nil && ctx.Err() == nil {
		return nil, usage("--schema: %v", err)
	}
	return data, err
}

func (a *app) runCommand() *cobra.Command {
	var (
		spec        client.Spec
		scope       scopeFlags
		schema, key string
		detach      bool
	)
	command := &cobra.Command{
		Use:   "run TASK --allow HOST...",
		Short: "Hand over a chore, and follow it",
		Long: "Hand over a chore. Its steps go to stderr and its answer to stdout. In a terminal, it asks you\n" +
			"before anything is changed. Ctrl-C stops the run.\n\n" +
			"Exit codes: 0 succeeded, 1 failed or stopped, 2 bad usage, 3 goal not met, 130 interrupted.",
		Example: `  chaperone run "File a 12 EUR taxi expense for today" --allow expenses.example.com
  chaperone run "List the open invoices" --allow example.com --url https://example.com/billing --read-only
  chaperone run "Reply to the newest ticket" --allow help.example.com --permit post --detach`,
		Args: takes("TASK"), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withPatience(func(ctx context.Context, c *client.Client, args []string) error {
			spec.Task = args[0]
			err := scope.fill(&spec)
			if err == nil && schema != "" {
				spec.Schema, err = a.readSchema(ctx, schema)
			}
			if err != nil {
				return err
			}
			run, err := c.WithKey(key).Start(ctx, spec)
			if err != nil {
				return err
			}
			if detach {
				return a.result(run, run.ID)
			}
			a.tellIn(faint, "Started run %s.", run.ID)
			return a.follow(ctx, c, run.ID, stopOnInterrupt)
		}),
	}
	scope.add(command)
	flags := command.Flags()
	flags.StringVar(&spec.URL, "url", "", "the `page` to start on")
	flags.StringVar(&spec.Goal, "goal", "", "the `text` that the judge checks (default: the task)")
	flags.BoolVar(&spec.NoJudge, "no-judge", false, "leave the result unchecked")
	flags.BoolVar(&spec.ReadOnly, "read-only", false, "refuse every change")
	flags.BoolVar(&spec.AskAlways, "ask-always", false, "ask before every click and keystroke")
	flags.IntVar(&spec.MaxTurns, "max-turns", 0, "stop after `N` turns of the model")
	flags.IntVar(&spec.MaxSeconds, "max-seconds", 0, "stop after `N` seconds of work; waiting for you does not count")
	flags.IntVar(&spec.MaxTokens, "max-tokens", 0, "stop after `N` tokens")
	flags.Float64Var(&spec.MaxCost, "max-cost", 0, "stop at this cost in `USD`")
	flags.StringVar(&schema, "schema", "", "a JSON Schema `file` that the answer must fit")
	flags.StringVar(&key, "key", "", "an idempotency `key`: a repeat finds the first run")
	flags.BoolVar(&detach, "detach", false, "print the run's id, and return at once")
	return command
}
