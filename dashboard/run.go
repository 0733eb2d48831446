package dashboard

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/dashboard/internal/answer"
	"github.com/chaperone/chaperone/internal/card"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

const (
	shownSteps = 100
	shownRows  = 200
	shownHosts = 20
)

type runView struct {
	store.Run
	Spec   runs.Spec
	Deck   deckView
	Answer []answer.Block
	// Steps are the newest ones; Earlier counts the rest.
	Steps     []store.Step
	Earlier   int
	Decisions []store.Approval
	Blocked   []blockedHost
	Files     []download
	// Batch is nil for a run without rows.
	Batch *batchView
	// StepsLeftOut is true for a batch until its steps are asked for: it has thousands.
	StepsLeftOut bool
}

type blockedHost struct {
	store.BlockedHost
	// LetIn is "Allowed" or "Companion" once the owner has let it in.
	LetIn string
}

func (d *Dashboard) showRun(w http.ResponseWriter, r *http.Request) error {
	ctx, db := r.Context(), d.config.Store
	run, err := db.Run(ctx, r.PathValue("id"))
	if err != nil {
		return err
	}
	v := runView{Run: run, Answer: answer.Blocks(run.Answer, run.Data), Files: d.downloads(run.ID)}
	var blocked []store.BlockedHost
	var rules []store.SiteRule
	var errs [7]error
	v.Spec, errs[0] = runs.SpecOf(run)
	v.Deck, errs[1] = d.deck(ctx, run.ID)
	v.Batch, errs[2] = d.batchOf(r, run)
	if v.StepsLeftOut = v.Batch != nil && !r.URL.Query().Has("all"); !v.StepsLeftOut {
		v.Steps, errs[3] = db.Steps(ctx, run.ID, 0, 0)
	}
	v.Decisions, errs[4] = db.Approvals(ctx, store.ApprovalFilter{RunID: run.ID, States: card.Settled, Limit: 10})
	blocked, errs[5] = db.BlockedHosts(ctx, run.ID)
	rules, errs[6] = db.SiteRules(ctx)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if run.Kind == runs.KindRecipe {
		// Its answer says all that its data does.
		v.Answer = answer.Blocks(run.Answer, nil)
	}
	if v.Batch != nil {
		v.Data = nil
	}
	slices.Reverse(v.Decisions)
	if !r.URL.Query().Has("all") {
		v.Earlier = max(0, len(v.Steps)-shownSteps)
		v.Steps = v.Steps[v.Earlier:]
	}
	for _, host := range blocked[:min(len(blocked), shownHosts)] {
		v.Blocked = append(v.Blocked, blockedHost{host, letIn(host.Host, v.Spec, rules)})
	}
	return d.render(w, r, frame{Title: title(run), Section: "/runs", RunID: run.ID}, runPage(v))
}

// recipeOf reads a recipe's name from its run's task, "Recipe NAME …", which is the only record of it.
func recipeOf(run store.Run) string {
	if words := strings.Fields(run.Task); run.Kind == runs.KindRecipe && len(words) > 1 && words[0] == "Recipe" {
		return words[1]
	}
	return ""
}

func letIn(host string, spec runs.Spec, rules []store.SiteRule) string {
	// What cannot be parsed has not been allowed.
	site, _ := policy.ParseSite(host)
	allowed, _ := policy.ParseSites(spec.Allow)
	for _, one := range allowed {
		if one == site {
			return "Allowed"
		}
		if slices.Contains(rules, store.SiteRule{Site: one.String(), Kind: store.RuleCompanion, Value: site.String()}) {
			return "Companion"
		}
	}
	return ""
}

func (d *Dashboard) commandRun(r *http.Request) (reply, error) {
	ctx, manager, id := r.Context(), d.config.Runs, r.PathValue("id")
	switch command := r.PathValue("command"); command {
	case "pause":
		return reply{}, manager.Pause(ctx, id)
	case "resume":
		return reply{}, manager.Resume(ctx, id)
	case "stop":
		return reply{}, manager.Stop(ctx, id)
	case "take-over":
		if d.config.ExtensionOnly {
			// Taking the tab lifts its guard, which is as good as approving.
			return reply{}, card.ErrExtensionOnly
		}
		return reply{}, manager.TakeOver(ctx, id)
	case "follow-up":
		return reply{Message: "The agent has your message."}, manager.FollowUp(ctx, id, r.PostFormValue("text"))
	case "allow", "companion":
		return reply{}, manager.AllowHost(ctx, id, r.PostFormValue("host"), command == "companion")
	case "again":
		run, err := manager.RunAgain(ctx, id)
		return reply{Go: runPath(run.ID)}, err
	case "recipe":
		recipe, err := d.config.Chores.SaveRun(ctx, id, trimmed(r, "name"), ticked(r, "replace"))
		return reply{Go: recipePath(recipe.Name)}, err
	case "tick", "skip":
		return d.tick(r, command == "skip")
	case "delete":
		if err := manager.Delete(ctx, id); err != nil {
			return reply{}, err
		}
		return reply{Go: "/runs"}, d.SweepUploads(ctx)
	}
	return reply{}, store.ErrNotFound
}
