package engine

import (
	"context"
	"errors"
	"time"

	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// An outcome that was lost, which only a person can settle.

// raiseUnknown stores that an outcome was lost, and asks the person what happened.
func (op *operation) raiseUnknown(ctx context.Context, why string) {
	op.result.Status, op.result.PageChanged = StatusUnknown, true
	op.say("The outcome is unknown: %s", why)
	op.guard.withdraw("the outcome of an earlier write is unknown")
	op.guard.abandonFlights()
	card := store.Approval{Class: string(policy.Write), Summary: op.Tool, URL: op.lastURL}
	if op.card != nil {
		card = *op.card
	}
	card.Kind, card.OperationID, card.ExpiresAt, card.Duplicate = store.KindUnknownOutcome, op.stored.ID, time.Time{}, false
	card.Subject = store.Subject{RecipeStep: op.From}
	card.Reason = why + " It may or may not have happened. Check the site."
	card, err := op.createCard(ctx, card)
	if err != nil {
		// With no card to wait for, the only safe course is to end the run.
		op.result.Stop = true
		op.engine.config.Logger.Error("asking about an unknown outcome", "run", op.scope.RunID, "cause", err)
	}
	if !op.scope.SetAsideUnknown {
		op.unknown = card.ID
	}
}

// awaitUnknown lets nothing go on until a person has said what became of a lost outcome.
func (op *operation) awaitUnknown() error {
	if op.unknown == "" {
		return nil
	}
	resume, err := op.pauseClock(noExpiry)
	defer resume()
	if err != nil {
		return err
	}
	card, err := op.store.Approval(op.ctx, op.unknown)
	if err == nil && card.State == store.Pending {
		card, err = op.await(op.ctx, card)
	}
	if err != nil {
		return err
	}
	op.unknown = ""
	switch card.Decision.Choice {
	case store.ChoiceHappened:
		op.say("The person checked: %q did happen. Do not do it again.", card.Summary)
	case store.ChoiceNotHappened:
		op.say("The person checked: %q did not happen. Doing it again needs a new approval.", card.Summary)
	default:
		op.result.Stop = true
		op.say("The person chose to stop the run.")
	}
	return nil
}

// errUnknown ends a call of several steps, one of which lost its outcome.
var errUnknown = errors.New("the outcome is unknown")
