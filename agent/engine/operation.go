package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/chaperone/chaperone/cdpbridge"
	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

const (
	// workLimit bounds an operation's time in the browser, between waits for a person.
	workLimit = 2 * time.Minute
	// maxStoredText bounds the page text kept with one operation.
	maxStoredText = 64 << 10
)

var errTooSlow = fmt.Errorf("the browser did not finish within %s", workLimit)

// request is a call, and how the engine treats it.
type request struct {
	Call
	// destination is an address to check before anything is reserved.
	destination string
	// unmetered is the engine's own look, which spends no budget and leaves no step.
	unmetered bool
	// unattended rejects what would need a further approval.
	unattended bool
	// impatient refuses when the actor has no free slot, where a run's call waits for one.
	impatient bool
	// ownView keeps the text that the body read, where a tool would end with a view of the page.
	ownView bool
	// betweenCalls is the engine's own operation, for a request that was held while no call ran.
	betweenCalls bool
	// final closes the session as the operation's last step.
	final bool
}

// operation is one request on its way through the engine.
type operation struct {
	*Session
	request
	ctx    context.Context
	clock  *time.Timer
	stored store.Operation
	window *browser.Window
	start  browser.Place

	// card is the last approval that it spent, or went by.
	card *store.Approval
	// unlanded is true from an approved dispatch until its page has settled and its writes are answered.
	unlanded bool
	effect   browser.Effect
	// revealed is the stored secret that the next input types.
	revealed string
	// missed is true if the person said no to a write that an earlier call left.
	missed bool
	// secret is true when the call's text was meant for a secret field.
	secret bool
	// changed is true when the page was seen to react.
	changed bool
	lines   []string
	// look is the view to end with, if any.
	look   *browser.Look
	result Result
	page   string
	data   json.RawMessage
	cut    bool

	trace Trace
	found Found
	// ran is true once the tool was started, when the gate had been closed withdrawals times; completed if it did not fail.
	ran, completed bool
	withdrawals    int
	// tabsBefore is how many tabs the run had when the tool was started.
	tabsBefore int
}

// Call uses a tool. It blocks while a person decides.
func (s *Session) Call(ctx context.Context, call Call) (Result, error) {
	tool, args, err := parseCall(call)
	if err != nil {
		return Result{}, s.refuse(ctx, request{Call: Call{Tool: s.Redact(clip(call.Tool, 80))}}, err)
	}
	return s.operate(ctx, request{Call: call, destination: args.URL}, func(op *operation) error {
		// A tool that acts meets the guardrails once its target is known.
		if !tool.Acts {
			if err := op.consultGuardrails(Proposal{URL: cmp.Or(args.URL, op.start.URL), Class: policy.Read}); err != nil {
				return err
			}
		}
		return op.traced(func() error { return tool.run(op, args) })
	})
}

// refuse leaves a step for a call that never became an operation.
func (s *Session) refuse(ctx context.Context, r request, refusal error) error {
	if typed, ok := errors.AsType[*Error](refusal); ok {
		typed.Message = s.Redact(typed.Message)
	}
	step := store.Step{Text: refusal.Error(), Status: string(StatusError), Args: s.redactJSON(r.Args)}
	return cmp.Or(s.addStep(ctx, r, step), refusal)
}

func (s *Session) operate(ctx context.Context, r request, body func(*operation) error) (Result, error) {
	kept, err := s.operateAndRecord(ctx, r, body)
	if err != nil {
		return Result{Trace: kept.Trace}, err
	}
	return kept.outcome()
}

// operateAndRecord is the one path to the browser.
func (s *Session) operateAndRecord(ctx context.Context, r request, body func(*operation) error) (record, error) {
	s.mu.Lock()
	closed, profile := s.closed, s.scope.BrowserID
	s.mu.Unlock()
	if closed {
		return record{}, errClosed
	}
	if !r.betweenCalls {
		leave, err := s.enter(ctx, r)
		if err != nil {
			return record{}, err
		}
		defer leave()
	}
	b, err := s.engine.qualified(ctx, profile)
	if err != nil {
		return record{}, err
	}
	if r.destination != "" {
		if err := s.guard.checkPage(r.destination); err != nil {
			return record{}, s.refuse(ctx, r, fail(CodeNotAuthorized, "%v", err))
		}
	}
	stored, finished, err := s.reserve(ctx, r)
	if err != nil {
		return record{}, err
	}
	if finished == nil {
		return s.engine.attach(ctx, stored.ID)
	}
	defer finished()

	op := &operation{Session: s, request: r, stored: stored, result: Result{OperationID: stored.ID, Status: StatusOK}}
	release, err := s.takeTurn(ctx)
	if err != nil {
		return record{}, errors.Join(err, s.store.Finish(context.WithoutCancel(ctx), stored.ID, stored.Fence, store.OpCancelled, string(StatusError), nil))
	}
	defer release()
	var cancel context.CancelCauseFunc
	op.ctx, cancel = context.WithCancelCause(ctx)
	defer cancel(nil)
	op.clock = time.AfterFunc(workLimit, func() { cancel(errTooSlow) })
	defer op.clock.Stop()
	return op.conclude(ctx, op.work(b, body))
}

func (op *operation) work(b *cdpbridge.Browser, body func(*operation) error) (err error) {
	op.catchUp()
	if err := op.awaitUnknown(); err != nil || op.result.Stop {
		return err
	}
	if op.window, err = op.openWindow(op.ctx, b); err != nil {
		return err
	}
	if op.start = op.window.Place(); op.start.Lost != nil {
		return op.start.Lost
	}
	// A write may have been held since the last call: a late autosave, say.
	if err := op.settleLateWrites(); err != nil || op.result.Status == StatusUnknown {
		return err
	}
	op.start = op.window.Place()
	if err = body(op); errors.Is(err, errHandedOver) || errors.Is(err, errUnknown) {
		return nil
	}
	if err == nil || isRefusal(err) {
		err = cmp.Or(op.settleWrites(), err)
	}
	return err
}

// isRefusal reports whether the page turned a step down, which leaves the session sound.
func isRefusal(err error) bool {
	_, refused := errors.AsType[*browser.Refusal](err)
	return refused
}

func (op *operation) say(format string, args ...any) {
	op.lines = append(op.lines, fmt.Sprintf(format, args...))
}
