package engine

import (
	"context"
	"errors"
	"time"

	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// Cards that no call raises: for a write that comes while the model thinks, and for what pages send by themselves.

// gathering is how long requests that come together are given to get onto one card.
const gathering = 150 * time.Millisecond

// thePageItself stands in a card's subject where no control is to blame.
const thePageItself = "(the page itself)"

// between is what happens between calls. The session's lock guards it.
type between struct {
	watching bool
	// calls counts those under way, which raise their own cards.
	calls int
	// attended is false after a call whose caller must raise the next card itself: a recipe's step, or an act.
	attended bool
	// bounded is true of a session for one operation, in which nobody is asked.
	bounded bool
	late    *lateWrite
}

// lateWrite is the engine's own operation for a late write. The next call waits for it, and reports it.
type lateWrite struct {
	done chan struct{}
	kept record
}

// startWatchers must be called under the session's lock.
func (s *Session) startWatchers() {
	if !s.watching {
		s.watching = true
		s.watchers.Go(s.watchLateWrites)
		s.watchers.Go(s.watchOwnRequests)
	}
}

// enter waits until a late write has been decided.
func (s *Session) enter(ctx context.Context, r request) (leave func(), err error) {
	s.mu.Lock()
	s.calls++
	s.bounded = s.bounded || r.unattended || r.impatient
	s.attended = r.Replay == nil && !s.bounded
	late := s.late
	s.mu.Unlock()
	leave = func() {
		s.mu.Lock()
		s.calls--
		s.mu.Unlock()
		if s.guard.holding() {
			wake(s.guard.held)
		}
	}
	if late != nil {
		select {
		case <-late.done:
		case <-ctx.Done():
			leave()
			return nil, ctx.Err()
		}
	}
	return leave, nil
}

// gather waits a moment for more requests. It is false once the session has ended.
func (s *Session) gather() bool {
	select {
	case <-time.After(gathering):
		return true
	case <-s.life.Done():
		return false
	}
}

func (s *Session) watchLateWrites() {
	for {
		select {
		case <-s.guard.held:
		case <-s.life.Done():
			return
		}
		if !s.gather() {
			return
		}
		late := &lateWrite{done: make(chan struct{})}
		s.mu.Lock()
		earlier := s.late
		idle := s.calls == 0 && s.attended && s.guard.holding()
		if idle {
			s.late = late
		}
		s.mu.Unlock()
		if !idle {
			continue
		}
		kept, err := s.operateAndRecord(s.life, request{Call: Call{Tool: "late write"}, unmetered: true, betweenCalls: true}, func(op *operation) error {
			op.look = nil
			return nil
		})
		if err != nil && s.life.Err() == nil {
			s.engine.config.Logger.Warn("asking about a late write", "run", s.scope.RunID, "cause", s.Redact(err.Error()))
		}
		if late.kept = kept; earlier != nil {
			late.kept.Effect, late.kept.Stop, late.kept.Missed = earlier.kept.Effect+" "+kept.Effect, earlier.kept.Stop || kept.Stop, earlier.kept.Missed || kept.Missed
		}
		close(late.done)
	}
}

// catchUp puts what became of a late write into this call's reply.
func (op *operation) catchUp() {
	if op.betweenCalls {
		return
	}
	op.mu.Lock()
	late := op.late
	op.late = nil
	op.mu.Unlock()
	if late != nil && late.kept.Effect != "" {
		op.say("%s", late.kept.Effect)
		op.result.Stop, op.result.PageChanged, op.missed = late.kept.Stop, true, late.kept.Missed
	}
}

// ownCard is the card for what pages send by themselves, while it is shown.
type ownCard struct {
	held   *gate.Card
	id     string
	cancel context.CancelFunc
	// answer gets the card once it is no longer pending.
	answer chan store.Approval
}

// watchOwnRequests keeps one card for all that pages send by themselves. It holds no turn, so it blocks no call.
func (s *Session) watchOwnRequests() {
	shown := ownCard{cancel: func() {}}
	defer func() { shown.cancel() }()
	for {
		select {
		case <-s.life.Done():
			return
		case answer := <-shown.answer:
			shown.cancel()
			shown = s.decideOwn(shown.held, answer)
		case <-s.guard.heldOwn:
			if !s.gather() {
				return
			}
			if answer, err := s.store.Approval(s.life, shown.id); err == nil && answer.State != store.Pending {
				// The answer comes first, since a mark may cover what has come since.
				shown.cancel()
				shown = s.decideOwn(shown.held, answer)
			}
			if held := s.guard.step(gate.Event{Tick: true}).Card; held != nil {
				s.takeDown(shown, len(held.Held) > 0)
				shown = s.showOwn(held)
			}
		}
	}
}

func (s *Session) takeDown(shown ownCard, replaced bool) {
	why := "its requests no longer wait"
	if replaced {
		why = "the page has sent more, and a new card shows it all"
	}
	if shown.id != "" {
		_ = s.store.Void(s.life, shown.id, store.Revoked, why) // A conflict means that it was withdrawn already.
	}
	shown.cancel()
}

func (s *Session) showOwn(held *gate.Card) ownCard {
	none := ownCard{cancel: func() {}}
	if len(held.Held) == 0 {
		return none
	}
	s.mu.Lock()
	unattended := s.bounded
	s.mu.Unlock()
	if s.guard.policy().ReadOnly || unattended {
		s.guard.step(gate.Event{Decision: &gate.Decision{Card: held.ID, Choice: gate.Refused, Why: "the page sent it by itself, and nobody is asked in this run"}})
		return none
	}
	card := s.requestCard(held)
	card.Summary += ", which the page does by itself"
	card.Subject.Control, card.ExpiresAt = thePageItself, time.Now().Add(s.engine.config.ApprovalTTL)
	if site, err := policy.SiteOf(card.URL); err == nil && held.Class == policy.Write && !s.guard.policy().AskAlways {
		card.Subject.Site = site.String()
	}
	card, err := s.createCard(s.life, card)
	if err != nil {
		s.guard.step(gate.Event{Decision: &gate.Decision{Card: held.ID, Choice: gate.Refused, Why: "its card could not be stored"}})
		return none
	}
	ctx, cancel := context.WithCancel(s.life)
	shown := ownCard{held: held, id: card.ID, cancel: cancel, answer: make(chan store.Approval, 1)}
	if card.State != store.Pending {
		shown.answer <- card
		return shown
	}
	s.guard.say("The page tries to send %s by itself. That waits for the person, and you can go on.", requestNames(held))
	// Closing does not wait for this, since an Approver may not heed its context.
	go func() {
		answer, err := s.await(ctx, card)
		if err != nil && !errors.Is(err, context.Canceled) {
			s.engine.config.Logger.Warn("waiting for a decision", "run", s.scope.RunID, "cause", err)
		}
		shown.answer <- answer
	}()
	return shown
}

// decideOwn carries out the answer, and returns the card that is shown after it.
func (s *Session) decideOwn(held *gate.Card, answer store.Approval) ownCard {
	defer wake(s.guard.heldOwn)
	window := s.currentWindow()
	switch {
	case answer.State == store.Expired && len(s.guard.requestsOf(held)) > 0:
		return s.showOwn(held)
	case answer.State != store.Approved || window == nil || s.store.Spend(s.life, answer.ID, answer.Binding) != nil:
		s.guard.step(gate.Event{Decision: &gate.Decision{Card: held.ID, Choice: gate.No, Approval: answer.ID, Why: "not approved"}})
	default:
		done, err := s.approve(s.life, window, answer, held)
		if err != nil {
			s.engine.config.Logger.Warn("storing a mark", "run", s.scope.RunID, "cause", err)
		}
		for _, one := range done.releases {
			s.guard.send(s.life, one)
		}
	}
	return ownCard{cancel: func() {}}
}
