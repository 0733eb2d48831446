package engine

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// action is one gesture on one target.
type action struct {
	gesture policy.Gesture
	// verb begins the card's summary, and values are what the gesture puts into the page.
	verb   string
	values []string
	target *browser.Target
	// typing is set when the gesture types text that is no stored secret.
	typing *browser.Typing
	// twice is true for a double click.
	twice bool
	// enter is true when the gesture works whatever Enter would.
	enter bool
	// also is a second element that the gesture works, such as where a drag ends.
	also *browser.Element
	// secret names the stored secret that the gesture types.
	secret string
	// files names what an upload attaches.
	files []string
	// dialog is the target, for an answer to one.
	dialog   *browser.Dialog
	dispatch func(browser.Commit) (browser.Effect, error)
}

// presses reports whether the gesture activates its target.
func (a action) presses() bool { return a.gesture == policy.Click || a.enter }

// perform takes an action through the guard: allow, ask, hand over or refuse.
func (op *operation) perform(a action) (reading, error) {
	// In a call of several steps, one step's approval must not reach into the next.
	if op.card != nil {
		if err := op.land(); err != nil || op.result.Status == StatusUnknown {
			return reading{}, cmp.Or(err, errUnknown)
		}
	}
	for {
		r, err := op.read(a)
		if err == nil && a.secret != "" {
			// The owner said yes to this when they stored it.
			err, r.class, r.reason = op.vetSecret(a, r), policy.Read, "it types a secret that the owner stored for this site"
		}
		if err == nil {
			err = op.vet(a, r)
		}
		if err != nil {
			return r, err
		}
		verdict := op.guard.policy().Decide(r.class)
		if c := op.confirming; op.confirms(a, r) {
			op.confirming = nil
			return r, op.dispatch(a, r, store.Intent{Durable: true}, c)
		}
		// Typing a name to confirm a deletion is part of confirming it.
		if c := op.confirming; c != nil && (a.gesture != policy.Type || !r.element.InDialog || c.reading.class != policy.Delete) {
			op.confirming = nil
		}
		if verdict == policy.Allow {
			return r, op.dispatch(a, r, store.Intent{}, nil)
		}
		if err := op.checkReady(a, r); err != nil {
			return r, err
		}
		if verdict == policy.HandOver {
			if err := op.handOver(op.actionCard(a, r)); err != nil {
				return r, err
			}
			continue
		}
		card, err := op.askOrGrant(op.actionCard(a, r), a.verb+" "+r.name())
		switch {
		case err != nil:
			return r, err
		case card.State == store.Approved:
			return r, op.dispatchApproved(a, r, card)
		case card.State != store.Expired:
			return r, op.declined(card)
		}
	}
}

func (op *operation) dispatchApproved(a action, r reading, card store.Approval) error {
	c := &confirmation{
		card: card, reading: r, files: a.files, withdrawals: op.guard.withdrawals(), firstRef: op.window.NextRef(),
		wary: op.edited, until: time.Now().Add(op.engine.config.ApprovalTTL),
	}
	err := op.dispatch(a, r, store.Intent{ApprovalID: card.ID}, c)
	if op.card == &c.card {
		op.confirming = c
		return err
	}
	// It was never spent, and must not be left to be.
	why := "the action could not be carried out"
	if refusal, ok := errors.AsType[*browser.Refusal](err); ok {
		why, err = refusal.Message, fail(CodeApprovalStale, "the page changed after it was shown to the person, so nothing was sent: %v", refusal)
		op.result.PageChanged = true
	}
	_ = op.store.Void(op.ctx, card.ID, store.Stale, op.Redact(why))
	return err
}

// dispatch carries an action out. With an approval, the page is read once more at the last moment.
func (op *operation) dispatch(a action, r reading, intent store.Intent, approved *confirmation) error {
	op.lastStep, op.lastTarget = a.verb+" "+r.name(), a.target
	effect, err := a.dispatch(func() error {
		if approved != nil {
			now, err := op.read(a)
			if err != nil {
				return err
			}
			if now.binding != r.binding {
				return &browser.Refusal{Kind: browser.Stale, Message: difference(r, now)}
			}
		}
		redo := op.guard.redoGrant()
		intent.Binding, intent.Durable = r.binding, intent.Durable || redo != ""
		if err := op.commit(intent, map[string]string{"action": op.lastStep, "class": string(r.class), "url": r.place.URL}); err != nil {
			return err
		}
		pressed := ""
		if a.presses() {
			pressed = r.element.Name
		}
		op.guard.noteInput(pressed, a.values...)
		if approved == nil {
			op.edited = op.edited || r.element.Href == "" || strings.HasSuffix(r.element.Href, "#")
			return nil
		}
		op.card = &approved.card
		c := &cover{
			approvalID: op.card.ID, class: policy.Stricter(policy.Class(op.card.Class), policy.Write),
			control: approved.reading.control, beside: policyFields(approved.reading.element.Values()), wary: approved.wary,
		}
		if r.control.Submits {
			c.control = r.control
		}
		if a.gesture != policy.Upload {
			c.files = approved.files
		}
		op.guard.beginCover(c)
		return nil
	})
	if err == nil {
		op.effect = effect
	}
	return err
}
