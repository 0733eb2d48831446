package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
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
	// asked is the last request card that it showed.
	asked  string
	effect browser.Effect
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
}

// record is what is stored as an operation's result.
type record struct {
	Result
	Effect  string          `json:"effect,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
	Error   *Error          `json:"error,omitempty"`
	Cut     bool            `json:"cut,omitempty"`
	NextRef int             `json:"next_ref,omitempty"`
	Did     *Trace          `json:"trace,omitempty"`
}

func (r record) outcome() (Result, error) {
	if r.Error != nil {
		return Result{Trace: r.Trace, Found: r.Found}, r.Error
	}
	return r.Result, nil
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
	if err := op.settleWrites(); err != nil || op.result.Status == StatusUnknown {
		return err
	}
	op.start = op.window.Place()
	if err = body(op); errors.Is(err, errHandedOver) || errors.Is(err, errUnknown) {
		return nil
	}
	if _, refused := errors.AsType[*browser.Refusal](err); err == nil || refused {
		err = cmp.Or(op.settleWrites(), err)
	}
	return err
}

func (op *operation) say(format string, args ...any) {
	op.lines = append(op.lines, fmt.Sprintf(format, args...))
}

// conclude observes, redacts and stores the outcome. Nothing is returned that was not stored.
func (op *operation) conclude(caller context.Context, failure error) (record, error) {
	ctx := context.WithoutCancel(caller)
	unanswered := op.guard.endCover()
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
		op.say("%s", kept.Error.Error())
		kept.Error.Message = op.Redact(strings.Join(append(op.lines[:len(op.lines)-1:len(op.lines)-1], kept.Error.Message), " "))
	}
	kept.Did = op.finishTrace(op.result.Status == StatusError)
	if op.Replay != nil {
		op.result.Trace, op.result.Found = kept.Did, redacted(&op.found, op.redactJSON)
	}
	effect := op.Redact(strings.Join(op.lines, " "))
	op.remember(effect)
	op.result.Text = strings.TrimSpace(effect + "\n" + op.page)
	op.result.URL = op.Redact(op.result.URL)
	kept.Result, kept.Effect, kept.Data, kept.Cut = op.result, effect, op.redactJSON(op.data), op.cut

	step := store.Step{Text: effect, Status: string(kept.Status), URL: kept.URL, OperationID: op.stored.ID, Args: op.redactJSON(op.Args)}
	if c := op.confirming; c != nil && op.card == &c.card {
		c.appeared = op.page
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
	_, refused := errors.AsType[*browser.Refusal](failure)
	return failure != nil && !refused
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

func (s *Session) redactJSON(data json.RawMessage) json.RawMessage {
	if len(data) == 0 {
		return nil
	}
	return s.guard.secrets.JSON(s.engine.config.Redactor.JSON(data))
}

// withoutText drops whatever a call would type.
func withoutText(args json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(args, &fields) != nil {
		return nil
	}
	for _, name := range []string{"text", "fields", "key", "promptText", "arguments"} {
		if fields[name] != nil {
			fields[name] = json.RawMessage(`"…"`)
		}
	}
	encoded, _ := json.Marshal(fields) // It was JSON a moment ago.
	return encoded
}

func clip(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length], "") + "…"
}
