package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/internal/marks"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// A call's part in the gate's work: it waits for approved writes, and puts the held ones to the person.

const (
	// answerLimit is how long a server may take over an approved write before its outcome is unknown.
	answerLimit = 45 * time.Second
	// leavingLimit is how long a request may take from its page to the network before it counts as not sent.
	leavingLimit = 5 * time.Second
	// maxCardsPerCall keeps a page that writes without end from holding a call for ever.
	maxCardsPerCall = 4
)

// settleWrites sees approved writes to their answers, and puts the held ones to the person.
func (op *operation) settleWrites() error {
	for range maxCardsPerCall {
		if err := op.land(); err != nil || op.result.Status == StatusUnknown {
			return err
		}
		held := op.guard.step(gate.Event{Ask: true}).Card
		if held == nil {
			return nil
		}
		op.look = &browser.Look{Changes: true}
		if err := op.decideHeld(held); errors.Is(err, errHandedOver) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return op.land()
}

// settleLateWrites is settleWrites for what earlier calls left. A no to that is news, and does not fail this call,
// unless it is a recipe's: there the write belongs to the step before.
func (op *operation) settleLateWrites() error {
	if err := op.reloadBarred(); err != nil {
		return err
	}
	err := op.settleWrites()
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == CodeNotAuthorized && op.Replay == nil {
		op.missed = true
		op.say("Since the last call: %s.", refusal.Message)
		return nil
	}
	return err
}

// land waits until the server has answered all that was approved, and the page has settled after that.
func (op *operation) land() error {
	ctx, cancel := op.window.WhileControlled(op.ctx)
	defer cancel()
	for {
		if op.window.Place().Dialog == nil {
			op.guard.awaitGate(ctx, leavingLimit, func(state *gate.Gate) bool { return !state.Leaving() })
		}
		lost, waited, err := op.guard.awaitAnswers(ctx, answerLimit)
		if err != nil {
			return err
		}
		if lost != "" {
			op.raiseUnknown(op.ctx, fmt.Sprintf("%s was sent, and no answer came.", lost))
			if op.unlanded = false; op.unattended {
				return nil
			}
			return op.awaitUnknown()
		}
		if !waited {
			break
		}
		if _, err := op.window.Settle(op.ctx); err != nil {
			return err
		}
	}
	if op.unlanded && op.card.Kind == store.KindAction && op.guard.hasSentNothing(op.card.ID) && !op.guard.holding() {
		op.guard.markUnsent(op.card.ID, "the page has sent nothing to the site for it")
		op.say("The page has sent nothing to the site for it yet.")
	}
	op.rest()
	return nil
}

// rest tells the gate that what the agent did has run its course.
func (op *operation) rest() {
	if op.window != nil && (op.unlanded || op.latest.acting) {
		op.unlanded, op.latest.acting = false, false
		place := op.window.Place()
		op.guard.step(gate.Event{Tab: place.Tab, Document: place.Document, Page: place.URL, Settled: true})
	}
}

// decideHeld puts one card to the person, and gives the gate the answer, whatever happens.
func (op *operation) decideHeld(held *gate.Card) error {
	card := op.requestCard(held)
	step := op.latest.stepIn(held.Tab)
	if step != "" {
		card.Summary += ", after: " + step
		card.Picture, card.Outline = op.savePicture(op.latest.target)
	}
	refuse := func(choice gate.Choice, approval, why string) error {
		op.guard.step(gate.Event{Decision: &gate.Decision{Card: held.ID, Choice: choice, Approval: approval, Why: why}})
		return op.reloadBarred()
	}
	for {
		switch verdict := op.guard.policy().Decide(held.Class); {
		case verdict == policy.Refuse:
			op.say("The page tried to send %s, which was refused: this run is read-only.", requestNames(held))
			return refuse(gate.Refused, "", "the run is read-only")
		case op.unattended:
			op.say("The page also tried to send %s, which no approval covered.", requestNames(held))
			return refuse(gate.Refused, "", "not covered by the approval")
		case verdict == policy.HandOver:
			if err := op.handOver(card); err != nil {
				return cmp.Or(refuse(gate.No, "", "not approved"), err)
			}
			continue
		}
		answer, err := op.askOrGrant(card, step)
		if err == nil && answer.State == store.Approved {
			err = op.commit(store.Intent{ApprovalID: answer.ID, Binding: answer.Binding}, answer.Requests)
		}
		switch {
		case err != nil:
			_ = refuse(gate.No, answer.ID, "not approved") // The next call reloads the page if this one cannot.
			return err
		case answer.State == store.Approved:
			return op.release(answer, held)
		case answer.State != store.Expired:
			op.say("The page tried to send %s.", requestNames(held))
			return cmp.Or(refuse(gate.No, answer.ID, "not approved"), op.declined(answer))
		}
	}
}

// reloadBarred reloads the pages that may still hold what the person said no to.
func (op *operation) reloadBarred() error {
	for _, tab := range look(op.guard, (*gate.Gate).Barred) {
		place, open := op.placeOf(tab)
		if !open || place.Lost != nil || op.ctx.Err() != nil {
			continue
		}
		// The page may have left by itself.
		if op.guard.step(gate.Event{Tab: tab, Document: place.Document, Page: place.URL}); !slices.Contains(look(op.guard, (*gate.Gate).Barred), tab) {
			continue
		}
		op.guard.step(gate.Event{Tab: tab, Document: place.Document, Page: place.URL, Reload: true})
		op.look, op.result.PageChanged = &browser.Look{}, true
		op.say("The page was reloaded, so that it cannot send that later. What was typed into it is gone; take a snapshot for new refs.")
		if err := op.window.Reload(op.ctx, tab); isRefusal(err) {
			op.say("But that failed: %v.", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (op *operation) placeOf(tab int) (browser.Place, bool) {
	tabs := op.window.Tabs()
	if i := slices.IndexFunc(tabs, func(p browser.Place) bool { return p.Tab == tab }); i >= 0 {
		return tabs[i], true
	}
	return browser.Place{}, false
}

// release carries out a yes that has been spent.
func (op *operation) release(card store.Approval, held *gate.Card) error {
	op.card, op.unlanded = &card, true
	done, err := op.approve(op.ctx, op.window, card, held)
	if len(done.Redo) > 0 {
		op.result.PageChanged = true
		op.found.Lapsed, op.found.Redo = true, op.ran || op.Replay != nil && op.Replay.Write
		op.say("The person approved %s, but the page had given up on it. Do that step again, with the same values.", requestNames(held))
	}
	var here []*browser.Request
	for _, one := range done.releases {
		if one.Tab != held.Tab {
			op.guard.send(op.ctx, one)
		} else if op.guard.pass(one).Verdict == browser.Pass {
			here = append(here, one.Request)
		}
	}
	if err != nil || len(here) == 0 {
		return err
	}
	op.say("The person approved the request.")
	effect, err := op.window.Release(op.ctx, here)
	op.report(effect)
	return err
}

var gateChoices = map[store.Choice]gate.Choice{store.ChoiceOnlyReads: gate.OnlyReads, store.ChoiceHousekeeping: gate.IsHousekeeping}

// approve gives the gate a yes, and stores the marks that it makes.
func (s *Session) approve(ctx context.Context, window *browser.Window, card store.Approval, held *gate.Card) (outcome, error) {
	decision := gate.Decision{Card: held.ID, Choice: cmp.Or(gateChoices[card.Decision.Choice], gate.Yes), Approval: card.ID, Until: time.Now().Add(s.engine.config.ApprovalTTL)}
	for id, r := range s.guard.requestsOf(held) {
		if !window.Waiting(ctx, r) {
			decision.Gone = append(decision.Gone, id)
		}
	}
	done := s.guard.step(gate.Event{Decision: &decision})
	if len(done.Redo) > 0 && decision.Choice == gate.Yes {
		s.guard.markUnsent(card.ID, "its page had given up on it, and has not made it again")
	}
	return done, s.saveMarks(ctx, done.Marks...)
}

// send lets a request go that no call waits for.
func (g *guard) send(ctx context.Context, one release) {
	if g.pass(one).Verdict != browser.Pass {
		return
	}
	if err := one.Send(ctx); err != nil && one.ruling.Approval != "" {
		g.reportUnsent(one.ruling, err.Error())
	}
}

func (s *Session) saveMarks(ctx context.Context, entries ...gate.Entry) error {
	for _, entry := range entries {
		// A secret is not stored, so such a mark lasts for this run.
		if !s.guard.Conceals(entry.Stored()) {
			if err := marks.Save(ctx, s.store, entry); err != nil {
				return err
			}
		}
	}
	return nil
}
