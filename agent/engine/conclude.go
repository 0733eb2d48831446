package engine

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/chaperone/chaperone/cdpbridge"
	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/store"
)

// How an operation ends: observed, redacted and stored.

// record is what is stored as an operation's result.
type record struct {
	Result
	Effect  string          `json:"effect,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
	Error   *Error          `json:"error,omitempty"`
	Cut     bool            `json:"cut,omitempty"`
	NextRef int             `json:"next_ref,omitempty"`
	// Missed is for the call after a late write, and is not stored.
	Missed bool   `json:"-"`
	Did    *Trace `json:"trace,omitempty"`
}

func (r record) outcome() (Result, error) {
	if r.Error != nil {
		return Result{Trace: r.Trace, Found: r.Found}, r.Error
	}
	return r.Result, nil
}

// conclude observes, redacts and stores the outcome. Nothing is returned that was not stored.
func (op *operation) conclude(caller context.Context, failure error) (record, error) {
	ctx := context.WithoutCancel(caller)
	unanswered := op.guard.inFlight() || op.unlanded && op.guard.hasSentNothing(op.card.ID)
	op.rest()
	state := store.OpClosed
	if unanswered && op.result.Status != StatusUnknown && op.cutShort(failure) {
		op.raiseUnknown(ctx, "Chaperone lost sight of the tab before the site answered.")
	}
	kept := record{Error: op.explain(failure)}
	if op.window != nil {
		if kept.Error == nil && op.ctx.Err() == nil {
			kept.Error = op.explain(op.observe())
		}
		kept.NextRef = op.window.NextRef()
	}
	if op.result.Status == StatusUnknown {
		state, kept.Error = store.OpUnknown, nil
	} else if kept.Error != nil || caller.Err() != nil {
		op.result.Status = StatusError
		if op.card == nil {
			state = store.OpCancelled
		}
	}
	if kept.Error != nil {
		// What was sent before the failure must not be lost with it.
		op.lines = append(op.guard.takeNotes(), op.lines...)
		op.say("%s", kept.Error.Error())
		kept.Error.Message = op.Redact(strings.Join(append(op.lines[:len(op.lines)-1:len(op.lines)-1], kept.Error.Message), " "))
	}
	// A late write counts as the next call's.
	if kept.Missed = op.missed || op.found.Lapsed; !op.betweenCalls {
		kept.Did = op.finishTrace(op.result.Status == StatusError)
	}
	if op.Replay != nil {
		op.result.Trace, op.result.Found = kept.Did, redacted(&op.found, op.redactJSON)
	}
	effect := op.Redact(strings.Join(op.lines, " "))
	op.remember(effect)
	op.result.Text = strings.TrimSpace(effect + "\n" + op.page)
	op.result.URL = op.Redact(op.result.URL)
	kept.Result, kept.Effect, kept.Data, kept.Cut = op.result, effect, op.redactJSON(op.data), op.cut

	step := store.Step{Text: effect, Status: string(kept.Status), URL: kept.URL, OperationID: op.stored.ID, Args: op.redactJSON(op.Args)}
	if op.trace.Dispatched {
		op.latest.appeared = op.page
	}
	// A call that failed may not have got far enough to learn that its field is a secret one.
	if op.secret || kept.Status == StatusError {
		step.Args = op.stored.Args
	}
	if op.scope.Pictures && op.look != nil && effect != "" && kept.Error == nil {
		step.Picture, _ = op.savePicture(nil)
	}
	if op.final && state != store.OpUnknown {
		state = op.cleanUp(ctx, &kept, state)
	}
	if err := errors.Join(op.finish(ctx, kept, state), op.addStep(ctx, op.request, step)); err != nil {
		return record{Result: Result{Trace: kept.Trace}}, err
	}
	if caller.Err() != nil && state != store.OpUnknown {
		return record{Result: Result{Trace: kept.Trace}}, caller.Err()
	}
	return kept, nil
}

// cutShort reports whether a failure may have come between a dispatch and its answer.
func (op *operation) cutShort(failure error) bool {
	if typed, ok := errors.AsType[*Error](failure); ok {
		return typed.Code == CodeSessionUnknown
	}
	return failure != nil && !isRefusal(failure)
}

// cleanUp closes the session of a bounded operation, and never calls an unconfirmed cleanup a success.
func (op *operation) cleanUp(ctx context.Context, kept *record, state store.OperationState) store.OperationState {
	status, stored := kept.Status, make(chan struct{})
	defer close(stored)
	if err := op.finish(ctx, *kept, store.OpClosing); err != nil {
		op.engine.config.Logger.Warn("storing an outcome", "cause", err)
	}
	err := op.close(ctx, func() {
		<-stored
		if err := op.store.Finish(ctx, op.stored.ID, op.stored.Fence, store.OpClosed, string(status), nil); err != nil {
			op.engine.config.Logger.Warn("storing a late cleanup", "cause", err)
		}
	})
	if err == nil {
		return state
	}
	kept.Status = StatusCleanupPending
	return store.OpCleanupPending
}

func (op *operation) finish(ctx context.Context, kept record, state store.OperationState) error {
	if !op.final {
		kept.Text = clip(kept.Text, maxStoredText)
	}
	encoded, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	return storeError(op.store.Finish(ctx, op.stored.ID, op.stored.Fence, state, string(kept.Status), encoded))
}

// explain turns a failure into a typed error, or into a result that says what went wrong.
func (op *operation) explain(failure error) *Error {
	if failure == nil {
		return nil
	}
	if typed, ok := errors.AsType[*Error](failure); ok {
		return new(*typed)
	}
	refusal, _ := errors.AsType[*browser.Refusal](failure)
	switch {
	case errors.Is(failure, browser.ErrLost), errors.Is(failure, cdpbridge.ErrDisconnected):
		return fail(CodeSessionUnknown, "%v", failure)
	case refusal != nil && refusal.Kind == browser.OffLimits:
		return fail(CodeNotAuthorized, "%v; navigate to an allowed one", failure)
	case op.ctx.Err() != nil:
		failure = context.Cause(op.ctx)
	case refusal != nil && refusal.Kind == browser.Stale:
		op.look, op.result.PageChanged = &browser.Look{Changes: true}, true
		op.found.Again = op.Replay != nil
	}
	if op.result.Status != StatusUnknown {
		op.result.Status = StatusError
	}
	op.found.Problem = strings.TrimSuffix(clip(failure.Error(), 2000), ".")
	op.say("Failed: %s.", op.found.Problem)
	return nil
}

func (s *Session) addStep(ctx context.Context, r request, step store.Step) error {
	if r.unmetered {
		return nil
	}
	step.RunID, step.Kind, step.Tool = s.scope.RunID, store.StepTool, r.Tool
	_, err := s.store.AddStep(ctx, step)
	return err
}
