package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/store"
)

func moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("Mon Jan 02 15:04 MST")
}

func scheduleIDs(ctx context.Context, c *client.Client) (ids []cobra.Completion) {
	all, _ := c.Schedules(ctx)
	for _, s := range all {
		ids = append(ids, cobra.CompletionWithDesc(s.ID, inert(clip(s.Recipe+", "+s.When, 60))))
	}
	return ids
}

func (a *app) scheduleCommand() *cobra.Command {
	var detach bool
	now := &cobra.Command{
		Use: "run ID", Short: "Start a schedule's run at once, and follow it", Args: takes("ID"),
		RunE: a.withPatience(func(ctx context.Context, c *client.Client, args []string) error {
			run, err := c.RunSchedule(ctx, args[0])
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
	now.Flags().BoolVar(&detach, "detach", false, "print the run's id, and return at once")
	verbs := []*cobra.Command{
		now, a.undoCommand("remove", "ID", "Delete a schedule", "Removed", (*client.Client).RemoveSchedule),
		a.undoCommand("pause", "ID", "Keep a schedule from starting runs", "Paused", (*client.Client).PauseSchedule),
		a.undoCommand("resume", "ID", "Go on with a schedule, from now", "Resumed", (*client.Client).ResumeSchedule),
	}
	for _, verb := range verbs {
		verb.ValidArgsFunction = a.completeFrom(scheduleIDs)
	}
	return a.listing("schedule", "Run a recipe at set times, or watch a value", scheduleExample, a.listSchedules, append(verbs, a.addScheduleCommand())...)
}

const scheduleExample = `  chaperone schedule add invoices "every weekday at 9:00" --tz Europe/Berlin
  chaperone schedule add price "0 */6 * * *" --watch`

func (a *app) addScheduleCommand() *cobra.Command {
	var (
		replay replayFlags
		spec   client.ScheduleSpec
	)
	command := &cobra.Command{
		Use: "add RECIPE WHEN", Short: "Add a schedule, in plain words or five cron fields", Example: scheduleExample,
		Args: takes("RECIPE", "WHEN"), ValidArgsFunction: a.completeFrom(recipeNames),
		RunE: a.withPatience(func(ctx context.Context, c *client.Client, args []string) error {
			if err := replay.fill(ctx, c, args[0]); err != nil {
				return err
			}
			r := replay.request
			spec.Recipe, spec.When, spec.Values = args[0], args[1], r.Values
			spec.Allow, spec.AllowPrivate, spec.Permit, spec.Browser = r.Allow, r.AllowPrivate, r.Permit, r.Browser
			s, err := c.AddSchedule(ctx, spec)
			if err != nil {
				return err
			}
			a.tell("Its first run is on %s, if the daemon and the browser are up.", moment(s.Next))
			return a.result(s, s.ID)
		}),
	}
	replay.add(command)
	command.Flags().StringVar(&spec.Zone, "tz", "", "the time `zone`, such as Europe/Berlin (default: the computer's)")
	command.Flags().BoolVar(&spec.Watch, "watch", false, "report when what the recipe extracts changes")
	return command
}

func (a *app) listSchedules(ctx context.Context, c *client.Client, _ []string) error {
	all, err := c.Schedules(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"ID", "RECIPE", "WHEN", "NEXT", "LAST", "RESULT"}}
	for _, s := range all {
		next, result := cmp.Or(s.Waiting, moment(s.Next)), strings.Trim(string(s.LastState)+": "+clip(s.LastResult, 60), ": ")
		if s.Paused {
			next = "paused"
		}
		if s.Change != nil {
			result = fmt.Sprintf("%s; changed %s: %s", cmp.Or(string(s.LastState), result), moment(s.Change.At), clip(s.Change.Summary, 80))
		}
		rows = append(rows, []string{s.ID, s.Recipe, s.When + " " + s.Zone, next, moment(s.Last), result})
	}
	return a.listed(all, rows, "No schedules. `chaperone schedule add RECIPE WHEN` adds one.")
}

func (a *app) secretCommand() *cobra.Command {
	var secret client.SecretValue
	set := &cobra.Command{
		Use: "set NAME --origin URL", Short: "Keep a secret in the OS keychain, for one origin",
		Long: "Keep a secret in the OS keychain. Its value is read from a hidden prompt, or from stdin.\n" +
			"Where a task or a recipe types {{secret:NAME}} into a secret field of that origin, the daemon types the value.",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 1 {
				// The usual message would repeat what may be the secret.
				return usage("the value is never an argument: it is read from a prompt, or from stdin")
			}
			return takes("NAME")(command, args)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withPatience(func(ctx context.Context, c *client.Client, args []string) error {
			if secret.Origin == "" {
				return usage("say where it may be typed, as in --origin https://app.example.com")
			}
			value, err := a.readHidden(ctx, "Secret")
			if err != nil {
				return err
			}
			secret.Value = strings.TrimSuffix(strings.TrimSuffix(value, "\n"), "\r")
			if err := c.SetSecret(ctx, args[0], secret); err != nil {
				return err
			}
			return a.result(map[string]string{"stored": args[0]}, "Stored. A task or a recipe types it as {{secret:"+args[0]+"}}.")
		}),
	}
	set.Flags().StringVar(&secret.Origin, "origin", "", "the one origin where it may be typed, as a `URL`")
	list := func(ctx context.Context, c *client.Client, _ []string) error {
		all, err := c.Secrets(ctx)
		if err != nil {
			return err
		}
		rows := [][]string{{"NAME", "ORIGIN", "STORED"}}
		for _, s := range all {
			rows = append(rows, []string{s.Name, s.Origin, moment(s.CreatedAt)})
		}
		return a.listed(all, rows, "No secrets. `chaperone secret set NAME --origin URL` stores one.")
	}
	return a.listing("secret", "Keep passwords that the daemon types, and no model sees", "  chaperone secret set billing --origin https://billing.example.com",
		list, set, a.undoCommand("remove", "NAME", "Delete a secret", "Removed", (*client.Client).RemoveSecret))
}

// parseSpan reads what time.ParseDuration does, and whole days.
func parseSpan(text string) (time.Duration, error) {
	span, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		span = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || span <= 0 {
		return 0, usage("--for takes a time such as 90m, 12h or 7d")
	}
	return span, nil
}

func (a *app) grantCommand() *cobra.Command {
	var (
		terms store.GrantTerms
		span  string
	)
	describe := func(card client.Approval) string {
		return fmt.Sprintf("Approved, with a standing grant for %d uses until %s: %s", terms.Count, moment(terms.ExpiresAt), oneLine(card.Summary))
	}
	add := a.cardCommand("add APPROVAL", "Approve a write, and let the same step or control pass from now on", describe,
		func(ctx context.Context, c *client.Client, id string) (client.Approval, error) {
			lasts, err := parseSpan(span)
			if err != nil {
				return client.Approval{}, err
			}
			terms.ExpiresAt = time.Now().Add(lasts)
			return c.Decide(ctx, id, client.Decision{Approve: true, Choice: store.ChoiceGrant, Grant: &terms})
		})
	add.Args = takes("APPROVAL")
	add.Long = "Approve a pending write, and make a standing grant: for that step of the recipe, or else for that\n" +
		"control on that site. It covers any values. No grant covers deleting, paying, posting or an account."
	add.Flags().IntVar(&terms.Count, "count", 10, "end the grant after `N` uses")
	add.Flags().StringVar(&span, "for", "7d", "end the grant after this `time`, such as 12h or 7d")
	list := func(ctx context.Context, c *client.Client, _ []string) error {
		all, err := c.Grants(ctx)
		if err != nil {
			return err
		}
		rows := [][]string{{"ID", "SITE", "RECIPE", "USES LEFT", "UNTIL", "COVERS"}}
		for _, g := range all {
			rows = append(rows, []string{g.ID, g.Site, cmp.Or(g.Recipe, "-"), strconv.Itoa(g.Count - g.Used), moment(g.ExpiresAt), clip(g.Summary, 60)})
		}
		return a.listed(all, rows, "No standing grants. `chaperone grant add APPROVAL` makes one of a write that waits.")
	}
	return a.listing("grant", "Let one write pass without asking, for a count and a time", "  chaperone grant add APPROVAL --count 20 --for 7d",
		list, add, a.undoCommand("revoke", "ID", "End a standing grant", "Revoked", (*client.Client).RevokeGrant))
}
