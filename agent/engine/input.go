package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// The agent's input as the gate hears of it, and the writes that a page may still owe for it.

// latestInput is the agent's last input, which a held request's card points to.
type latestInput struct {
	tab    int
	step   string
	target *browser.Target
	// acting is true until the gate has been told that the page has settled.
	acting bool
	// card is the last approval that an action went by, which may carry over to a confirmation.
	card store.Approval
	// firstRef is the lowest ref that is new since the input. A dialog that was
	// open once before keeps its old refs, so appeared holds what the input brought into view.
	firstRef int
	appeared string
}

// stepIn names the input if it was in that tab.
func (l latestInput) stepIn(tab int) string {
	if l.tab != tab {
		return ""
	}
	return l.step
}

func (l latestInput) revealed(ref int) bool {
	return l.step != "" && ref >= l.firstRef || slices.ContainsFunc([]string{" ", "]"}, func(end string) bool {
		return strings.Contains(l.appeared, fmt.Sprintf("[e%d%s", ref, end))
	})
}

// give tells the gate of an input that is about to be sent.
func (op *operation) give(in gate.Input, step string, target *browser.Target) {
	place := op.window.Place()
	if op.revealed != "" {
		in.Entered, op.revealed = []policy.Field{{Value: op.revealed, Secret: true}}, ""
	}
	op.guard.step(gate.Event{Tab: place.Tab, Document: place.Document, Page: place.URL, Input: &in})
	// Typing a name into a dialog does not make its button any less new.
	if !in.Is.Any(gate.InDialog) || !in.Is.Any(gate.Types|gate.Focuses) {
		op.latest.firstRef, op.latest.appeared = op.window.NextRef(), ""
	}
	op.latest.tab, op.latest.step, op.latest.target, op.latest.acting = place.Tab, step, target, true
}

// awaitOwed gives a page the time to send what it still owes, as behind an "Undo" toast, and puts that to the person.
// It waits for the timers that input has set. At the end it also waits for a write that is only likely.
func (op *operation) awaitOwed(tab int, atTheEnd bool) error {
	owed := func() gate.Debt {
		return look(op.guard, func(state *gate.Gate) gate.Debt { return state.Owed(tab, time.Now()) })
	}
	place, open := op.placeOf(tab)
	if reachable := open && place.Lost == nil && place.Dialog == nil; !reachable {
		return nil
	}
	// A page that has been left owes nothing.
	op.guard.step(gate.Event{Tab: tab, Document: place.Document, Page: place.URL})
	debt := owed()
	if debt.Until.IsZero() {
		return nil
	}
	if err := op.window.AwaitTimers(op.ctx, tab, time.Until(debt.Until)); err != nil && !errors.Is(err, browser.ErrDialog) {
		return err
	}
	// The page may have queued it for a timer of its own.
	for atTheEnd && owed().Likely && op.ctx.Err() == nil {
		due, err := op.window.TimersDue(op.ctx, tab, time.Until(debt.Until))
		if errors.Is(err, browser.ErrDialog) || err == nil && due < 0 {
			break
		}
		if err != nil {
			return err
		}
		op.guard.awaitGate(op.ctx, due+gathering, func(state *gate.Gate) bool { return !state.Owed(tab, time.Now()).Likely })
	}
	if err := op.settleWrites(); err != nil || op.result.Status != StatusUnknown {
		return err
	}
	return errUnknown
}

// Finish is for the end of a task: it waits for the writes that the run's pages may still owe, for at most
// 12 seconds after the last input, and puts them to the person. It returns what the model has yet to
// hear of, if a write was not sent or its outcome is unknown.
func (s *Session) Finish(ctx context.Context) (news string, err error) {
	window := s.currentWindow()
	if window == nil || !s.owesAnything(window) {
		return "", nil
	}
	failed := false
	result, err := s.operate(ctx, request{Call: Call{Tool: "finish"}, unmetered: true}, func(op *operation) error {
		for _, place := range op.window.Tabs() {
			if err := op.awaitOwed(place.Tab, true); err != nil {
				return err
			}
		}
		late := op.guard.takeTally()
		op.trace.Late, op.trace.Answers = late.sent, late.answers
		op.look, failed = nil, op.missed || op.found.Lapsed
		return nil
	})
	if refusal, ok := errors.AsType[*Error](err); ok && (refusal.Code == CodeNotAuthorized || refusal.Code == CodeApprovalStale) {
		return refusal.Message, nil
	}
	if err != nil || !failed && result.Status == StatusOK {
		return "", err
	}
	return result.Text, nil
}

func (s *Session) owesAnything(window *browser.Window) bool {
	s.mu.Lock()
	late := s.late != nil
	s.mu.Unlock()
	tabs := window.Tabs()
	return late || s.guard.inFlight() || look(s.guard, func(state *gate.Gate) bool {
		return state.Holding() || slices.ContainsFunc(tabs, func(p browser.Place) bool { return !state.Owed(p.Tab, time.Now()).Until.IsZero() })
	})
}
