package dashboard

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/internal/card"
	"github.com/chaperone/chaperone/store"
)

type inboxView struct {
	Deck   deckView
	Active []store.Run
	Ended  []store.Run
	Recent []store.Approval
	// Watches have lately seen a change.
	Watches []Schedule
	Setup   setup
}

type deckView struct {
	Cards []card.Card
	// RowsToReview counts, by a card's id, the rows that its batch could settle in one table.
	RowsToReview  map[string]int
	ExtensionOnly bool
}

// setup is how far the owner has come from nothing to a first task.
type setup struct {
	Browser, Model, Task bool
	ExtensionDir         string
}

func (s setup) done() bool { return s.Browser && s.Model && s.Task }

func (d *Dashboard) deck(ctx context.Context, runID string) (deckView, error) {
	cards, err := card.Waiting(ctx, d.config.Store, runID, d.config.Dir)
	v := deckView{Cards: cards, RowsToReview: map[string]int{}, ExtensionOnly: d.config.ExtensionOnly}
	for _, c := range cards {
		if !c.Grantable {
			continue
		}
		// Most runs have no rows.
		if batch, err := d.config.Chores.Batch(ctx, c.RunID, chores.Page{Limit: -1}); err == nil && batch.Reviewable {
			v.RowsToReview[c.ID] = batch.Progress.Pending
		}
	}
	return v, err
}

func (d *Dashboard) connectedBrowsers(ctx context.Context) ([]Browser, error) {
	browsers, err := d.config.Browsers.List(ctx)
	return slices.DeleteFunc(browsers, func(b Browser) bool { return !b.Connected }), err
}

func (d *Dashboard) showInbox(w http.ResponseWriter, r *http.Request) error {
	ctx, db := r.Context(), d.config.Store
	var v inboxView
	var browsers []Browser
	var errs [5]error
	v.Deck, errs[0] = d.deck(ctx, "")
	v.Active, errs[1] = db.Runs(ctx, store.RunFilter{States: card.Unfinished, Limit: 50})
	v.Ended, errs[2] = db.Runs(ctx, store.RunFilter{States: []store.RunState{store.RunSucceeded, store.RunFailed, store.RunStopped}, Limit: 5})
	v.Recent, errs[3] = db.Approvals(ctx, store.ApprovalFilter{States: card.Settled, Limit: 8})
	browsers, errs[4] = d.connectedBrowsers(ctx)
	v.Watches = d.changedWatches(ctx)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	slices.Reverse(v.Recent)
	v.Setup = setup{
		Browser: len(browsers) > 0, Model: d.config.Runs.ModelName() != "", Task: len(v.Active)+len(v.Ended) > 0,
		ExtensionDir: d.config.ExtensionDir,
	}
	return d.render(w, r, frame{Title: "Inbox", Section: "/"}, inboxPage(v))
}

// showApproval gives a card an address of its own, for links from elsewhere.
func (d *Dashboard) showApproval(w http.ResponseWriter, r *http.Request) error {
	a, err := d.config.Store.Approval(r.Context(), r.PathValue("id"))
	if err == nil {
		http.Redirect(w, r, runPath(a.RunID)+"#card-"+a.ID, http.StatusSeeOther)
	}
	return err
}

func (d *Dashboard) answerCard(r *http.Request) (reply, error) {
	return reply{}, card.Press(r.Context(), d.config.Store, d.config.Runs, card.Answer{
		ID: r.PathValue("id"), Choice: r.PostFormValue("choice"), Note: r.PostFormValue("note"),
		By: "dashboard", MayDecide: !d.config.ExtensionOnly,
	})
}

func (d *Dashboard) stopAll(r *http.Request) (reply, error) {
	return reply{Message: "Every run is stopped."}, d.config.Runs.StopAll(r.Context())
}
