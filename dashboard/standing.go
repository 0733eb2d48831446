package dashboard

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/internal/card"
	"github.com/chaperone/chaperone/store"
)

// Schedules start recipes at set times. Their refusals are *runs.Error and store.ErrNotFound.
type Schedules interface {
	List(context.Context) ([]Schedule, error)
	// Add takes the plan of a Schedule, and the values and permissions of a Request.
	Add(context.Context, Schedule, chores.Request) error
	Remove(ctx context.Context, id string) error
	Pause(ctx context.Context, id string) error
	Resume(ctx context.Context, id string) error
	RunNow(ctx context.Context, id string) (store.Run, error)
}

// Schedule is a recipe's plan, and how it stands.
type Schedule struct {
	ID, Recipe, When, Zone string
	Watch, Paused          bool
	Next, Last             time.Time
	// Waiting says why a run that is due has not started.
	Waiting               string
	LastRunID, LastResult string
	LastState             store.RunState
	// Change is the latest that a watch saw, or is empty.
	Change, ChangeRunID string
	ChangedAt           time.Time
}

// Secrets are what the daemon types into secret fields. No value can be read back. Errors are shown as they are.
type Secrets interface {
	List(context.Context) ([]store.Secret, error)
	Set(ctx context.Context, name, origin, value string) error
	Delete(ctx context.Context, name string) error
	// HasKeychain reports whether there is anywhere to keep one.
	HasKeychain(context.Context) bool
}

// changeNews is how long the inbox shows a watch's change.
const changeNews = 7 * 24 * time.Hour

// changedWatches only logs a failure: the cards beside them must still be shown.
func (d *Dashboard) changedWatches(ctx context.Context) []Schedule {
	all, err := d.config.Schedules.List(ctx)
	if err != nil && ctx.Err() == nil {
		d.config.Logger.Error("cannot read the schedules", "cause", err)
	}
	return slices.DeleteFunc(all, func(s Schedule) bool { return time.Since(s.ChangedAt) > changeNews })
}

func schedulePath(id, command string) string {
	return "/schedules/" + url.PathEscape(id) + "/" + command
}

func (d *Dashboard) showSchedules(w http.ResponseWriter, r *http.Request) error {
	all, err := d.config.Schedules.List(r.Context())
	if err != nil {
		return err
	}
	return d.render(w, r, frame{Title: "Schedules", Section: "/recipes"}, schedulesPage(all))
}

func (d *Dashboard) addSchedule(r *http.Request, recipe string) (reply, error) {
	_, request, err := d.requestOf(r, recipe)
	if err != nil {
		return reply{}, err
	}
	plan := Schedule{Recipe: recipe, When: trimmed(r, "when"), Zone: trimmed(r, "zone"), Watch: ticked(r, "watch")}
	return reply{Message: "Added."}, d.config.Schedules.Add(r.Context(), plan, request)
}

func (d *Dashboard) commandSchedule(r *http.Request) (reply, error) {
	ctx, schedules, id := r.Context(), d.config.Schedules, r.PathValue("id")
	switch r.PathValue("command") {
	case "pause":
		return reply{}, schedules.Pause(ctx, id)
	case "resume":
		return reply{}, schedules.Resume(ctx, id)
	case "remove":
		return reply{}, schedules.Remove(ctx, id)
	case "run":
		run, err := schedules.RunNow(ctx, id)
		return reply{Go: runPath(run.ID)}, err
	}
	return reply{}, store.ErrNotFound
}

func grantPath(approvalID string) string {
	return "/approvals/" + url.PathEscape(approvalID) + "/grant"
}

// grantSpans are the times for which the page offers a grant.
var grantSpans = []struct {
	Label string
	Hours int
}{{"1 hour", 1}, {"1 day", 24}, {"7 days", 7 * 24}, {"30 days", 30 * 24}, {"90 days", 90 * 24}}

func (d *Dashboard) showNewGrant(w http.ResponseWriter, r *http.Request) error {
	a, err := d.config.Store.Approval(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	run, err := d.config.Store.Run(r.Context(), a.RunID)
	if err != nil {
		return err
	}
	if a.Subject.Site == "" {
		return runs.Invalid("", "only a plain write can have a standing grant; this card asks each time")
	}
	return d.render(w, r, frame{Title: "Stop asking", Section: "/"}, newGrantPage(a, card.Of(a, run.Task, d.config.Dir)))
}

func (d *Dashboard) makeGrant(r *http.Request) (reply, error) {
	uses, usesErr := strconv.Atoi(trimmed(r, "count"))
	hours, hoursErr := strconv.ParseUint(trimmed(r, "hours"), 10, 16)
	switch {
	case d.config.ExtensionOnly:
		return reply{}, card.ErrExtensionOnly
	case usesErr != nil:
		return reply{}, runs.Invalid("count", "the uses must be a whole number from 1")
	case hoursErr != nil:
		return reply{}, runs.Invalid("hours", "choose how long the grant lasts")
	}
	a, err := d.config.Runs.Decide(r.Context(), r.PathValue("id"), store.Decision{
		Approve: true, Choice: store.ChoiceGrant, By: "dashboard",
		Grant: &store.GrantTerms{Count: uses, ExpiresAt: time.Now().Add(time.Duration(hours) * time.Hour)},
	})
	return reply{Go: runPath(a.RunID)}, err
}

func (d *Dashboard) showGrants(w http.ResponseWriter, r *http.Request) error {
	grants, err := d.config.Store.Grants(r.Context())
	if err != nil {
		return err
	}
	return d.render(w, r, frame{Title: "Standing grants", Section: "/recipes"}, grantsPage(grants))
}

func (d *Dashboard) revokeGrant(r *http.Request) (reply, error) {
	return reply{Message: "Revoked. That write asks again."}, d.config.Store.RevokeGrant(r.Context(), r.PathValue("id"))
}

func (d *Dashboard) showSecrets(w http.ResponseWriter, r *http.Request) error {
	secrets, err := d.config.Secrets.List(r.Context())
	if err != nil {
		return err
	}
	return d.render(w, r, frame{Title: "Secrets", Section: "/recipes"}, secretsPage(secrets, d.config.Secrets.HasKeychain(r.Context())))
}

func (d *Dashboard) changeSecrets(r *http.Request) (reply, error) {
	ctx, name := r.Context(), trimmed(r, "name")
	switch r.PathValue("change") {
	case "set":
		return reply{Message: "Stored in the keychain."}, forOwner(d.config.Secrets.Set(ctx, name, trimmed(r, "origin"), r.PostFormValue("value")))
	case "remove":
		return reply{}, forOwner(d.config.Secrets.Delete(ctx, name))
	}
	return reply{}, store.ErrNotFound
}
