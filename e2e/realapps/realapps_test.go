//go:build long

// Package realapps does chores in real applications, to show that the guard does not nag.
package realapps

import (
	"context"
	"os"
	"slices"
	"testing"

	"github.com/chaperone/chaperone/agent"
	"github.com/chaperone/chaperone/agent/engine"
	"github.com/chaperone/chaperone/agent/model"
	"github.com/chaperone/chaperone/agent/model/langchain"
	"github.com/chaperone/chaperone/internal/chrometest"
	"github.com/chaperone/chaperone/internal/enginetest"
	"github.com/chaperone/chaperone/internal/modeltest"
	"github.com/chaperone/chaperone/internal/realapps"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// maxMarks is how often the owner may have to say "this only reads", in one application.
const maxMarks = 2

func TestMain(m *testing.M) { enginetest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachChangeAsksOnce(t *testing.T) {
	for name, start := range realapps.Starters {
		t.Run(name, func(t *testing.T) {
			app, err := start(t.Context())
			must(t, err)
			defer app.Close()
			var marks []store.SiteRule
			changes := 0
			for _, chore := range app.Chores {
				t.Run(chore.Name, func(t *testing.T) { marks = do(t, app, chore, marks) })
				changes += chore.Changes
			}
			t.Logf("%d chores, %d changes, %d marks: %v", len(app.Chores), changes, len(marks), marks)
			if len(marks) > maxMarks {
				t.Errorf("more than %d marks", maxMarks)
			}
		})
	}
}

func signIn(t *testing.T, app *realapps.App) {
	cookies, err := app.SignIn(t.Context())
	must(t, err)
	user, err := chrometest.NewUser(enginetest.Chrome().ProfileDir)
	must(t, err)
	defer user.Close()
	must(t, user.Call(t.Context(), "", "Storage.clearCookies", nil, nil))
	for _, cookie := range cookies {
		set := []enginetest.Args{{"name": cookie.Name, "value": cookie.Value, "url": app.URL}}
		must(t, user.Call(t.Context(), "", "Storage.setCookies", enginetest.Args{"cookies": set}, nil))
	}
}

// do runs a chore with the marks so far, and returns them with any new ones.
func do(t *testing.T, app *realapps.App, chore realapps.Chore, marks []store.SiteRule) []store.SiteRule {
	signIn(t, app)
	run := enginetest.Open(t, []string{app.URL}, func(config *engine.Config, scope *engine.Scope) {
		scope.Files, scope.Confirm.Permit = chore.Files, []policy.Class{policy.Post}
		// A script, unlike a model, cannot try again if a busy machine shows it a half-built page.
		scope.Settle.Deadline = enginetest.Patience
		for _, mark := range marks {
			must(t, config.Store.AddSiteRule(t.Context(), mark))
		}
	})
	questions := 0
	run.Answer = func(card store.Approval) store.Decision {
		t.Logf("%s, %s: %s (%s)", card.Kind, card.Class, card.Summary, card.Reason)
		// Only where nothing is meant to change can a question be about a read.
		if chore.Changes == 0 && card.Kind == store.KindRequest {
			return store.Decision{Approve: true, Choice: store.ChoiceOnlyReads}
		}
		if questions++; chore.Check(t.Context(), "") == nil {
			t.Error("the change was made before its question")
		}
		return store.Decision{Approve: card.Kind != store.KindHandover}
	}
	server := modeltest.Start(t, chore.Script)
	a, err := agent.New(langchain.Chat(model.Info{Name: modeltest.Name}, "scripted", server.URL, "")).
		Session(run.Session).StartURL(app.URL + chore.Path).NoJudge().Pruning(agent.Pruning{Off: true}).
		OnEvent(func(e agent.Event) {
			if e.Failed {
				t.Errorf("%s %s: %.1500s", e.Tool, e.Args, e.Text)
			} else if os.Getenv("CHAPERONE_TEST_TRACE") != "" && e.Kind == agent.EventResult {
				t.Logf("%s %s\n%.5000s", e.Tool, e.Args, e.Text)
			}
		}).Build()
	must(t, err)
	defer a.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 3*enginetest.Patience)
	defer cancel()
	result, err := a.Run(ctx, chore.Task)
	must(t, err)
	must(t, run.Close(ctx))
	audit, err := run.Store.Audit(ctx, run.Scope.RunID)
	must(t, err)
	for _, r := range audit.Requests {
		t.Logf("%s %s %s: %s", r.Outcome, r.Method, r.URL, r.Reason)
	}
	if slices.ContainsFunc(audit.Requests, func(r store.Request) bool { return r.Outcome == store.OutcomeDenied }) {
		t.Error("a request was turned down")
	}
	if err := chore.Check(ctx, result.Answer); err != nil || questions != chore.Changes {
		t.Errorf("%d questions for %d changes; the check says: %v", questions, chore.Changes, err)
	}
	marks, err = run.Store.SiteRules(ctx)
	must(t, err)
	return marks
}
