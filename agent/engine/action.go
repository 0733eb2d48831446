package engine

import (
	"cmp"
	"errors"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/internal/gate"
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
	// key is the key that the gesture presses, as in Control+s.
	key string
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
	if op.unlanded {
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
		if r.input.Is.Any(gate.Leaves) {
			if err := op.awaitOwed(r.place.Tab, false); err != nil {
				return r, err
			}
		}
		if id := r.consent.Approval; id != "" && id == op.latest.card.ID {
			return r, op.dispatch(a, r, store.Intent{Durable: true}, new(op.latest.card))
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
	r.input.Class = policy.Stricter(r.input.Class, policy.Class(card.Class))
	r.input.Until = time.Now().Add(op.engine.config.ApprovalTTL)
	err := op.dispatch(a, r, store.Intent{ApprovalID: card.ID}, &card)
	if op.card == &card {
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
func (op *operation) dispatch(a action, r reading, intent store.Intent, approved *store.Approval) error {
	step := a.verb + " " + r.name()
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
		intent.Binding, intent.Durable = r.binding, intent.Durable || op.guard.mayRedo()
		if err := op.commit(intent, map[string]string{"action": step, "class": string(r.class), "url": r.place.URL}); err != nil {
			return err
		}
		if approved != nil {
			op.card, op.unlanded, op.latest.card = approved, true, *approved
			r.input.Approval = approved.ID
		}
		if approved != nil && approved.Decision.Choice == store.ChoiceOnlyReads && r.consent.Mark != nil {
			op.guard.step(gate.Event{Mark: r.consent.Mark})
			if err := op.saveMarks(op.ctx, *r.consent.Mark); err != nil {
				return err
			}
		}
		op.give(r.input, step, a.target)
		return nil
	})
	if err == nil {
		op.effect = effect
	}
	return err
}
