package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

const (
	maxShownFields = 200
	maxShownValue  = 20_000
	// noExpiry is the wait for a card that stands until the person answers it.
	noExpiry = 365 * 24 * time.Hour
)

// shownFields prepares fields for a card.
func (s *Session) shownFields(fields []policy.Field) []store.Field {
	var shown []store.Field
	for _, field := range fields[:min(len(fields), maxShownFields)] {
		value := clip(s.Redact(field.Value), maxShownValue)
		if field.Secret {
			value = "[secret]"
		}
		shown = append(shown, store.Field{Name: s.Redact(clip(field.Name, 200)), Label: s.Redact(field.Label), Value: value, Hidden: field.Hidden, Incidental: field.Incidental()})
	}
	if len(fields) > maxShownFields {
		shown = append(shown, store.Field{Name: "…", Value: "There are more fields than a card shows."})
	}
	return shown
}

func (s *Session) createCard(ctx context.Context, card store.Approval) (store.Approval, error) {
	card.ID, card.RunID = "", s.scope.RunID
	card.Summary, card.URL, card.Reason = s.Redact(card.Summary), s.Redact(card.URL), s.Redact(card.Reason)
	card.Explanation = clip(s.Redact(card.Explanation), 1000)
	return s.store.CreateApproval(ctx, card)
}

// put shows a card, and returns it once it is no longer pending. If the caller gives up, the card is withdrawn.
func (s *Session) put(ctx context.Context, card store.Approval) (store.Approval, error) {
	card, err := s.createCard(ctx, card)
	if err != nil || card.State != store.Pending {
		return card, err
	}
	decided, err := s.await(ctx, card)
	if err != nil {
		why := "the call that asked was cancelled"
		if errors.Is(context.Cause(ctx), browser.ErrLost) {
			err, why = context.Cause(ctx), context.Cause(ctx).Error()
		}
		// A conflict means that it was withdrawn already.
		_ = s.store.Void(context.WithoutCancel(ctx), card.ID, store.Revoked, why)
	}
	return decided, err
}

func (s *Session) await(ctx context.Context, card store.Approval) (store.Approval, error) {
	if s.scope.OnWait != nil && card.Subject.Control != thePageItself {
		s.scope.OnWait(true)
		defer s.scope.OnWait(false)
	}
	if s.scope.Approver != nil {
		decision, err := s.askApprover(ctx, card)
		if err != nil {
			return card, err
		}
		// A conflict means that it expired meanwhile, which the next line reports.
		if _, err := s.store.Decide(ctx, card.ID, decision); err != nil && !errors.Is(err, store.ErrConflict) {
			return card, err
		}
	}
	return s.store.AwaitDecision(ctx, card.ID)
}

// askApprover puts one card at a time, since a program's approver need not be safe for concurrent use.
func (s *Session) askApprover(ctx context.Context, card store.Approval) (store.Decision, error) {
	select {
	case s.approving <- struct{}{}:
		defer func() { <-s.approving }()
		return s.scope.Approver(ctx, card)
	case <-ctx.Done():
		return store.Decision{}, ctx.Err()
	}
}

// pauseClock stops the operation's time limit and extends its lease, while a person decides.
func (op *operation) pauseClock(wait time.Duration) (resume func(), err error) {
	op.clock.Stop()
	return func() { op.clock.Reset(workLimit) }, storeError(op.store.Renew(op.ctx, op.stored.ID, op.stored.Fence, wait+2*workLimit))
}

// ask puts one of the operation's cards to the person. Time running out never approves.
func (op *operation) ask(card store.Approval) (store.Approval, error) {
	ttl := op.engine.config.ApprovalTTL
	wait := ttl
	card.OperationID, card.Explanation = op.stored.ID, op.Explanation
	ctx := op.ctx
	if card.Kind == store.KindHandover {
		wait = noExpiry
	} else {
		card.ExpiresAt = time.Now().Add(ttl)
		var cancel context.CancelFunc
		ctx, cancel = op.window.WhileControlled(ctx)
		defer cancel()
	}
	resume, err := op.pauseClock(wait)
	defer resume()
	if err != nil {
		return card, err
	}
	return op.put(ctx, card)
}

// askOrGrant is ask for an action or a request, which a grant may approve if it is of the write class.
func (op *operation) askOrGrant(card store.Approval, control string) (store.Approval, error) {
	card.Subject.RecipeStep = op.From
	justMended := op.From.Recipe != "" && op.From.Step == ""
	if site, err := policy.SiteOf(card.URL); err == nil && card.Class == string(policy.Write) && !justMended && !op.guard.policy().AskAlways {
		card.Subject.Site, card.Subject.Control = site.String(), op.Redact(control)
	}
	return op.ask(card)
}

// declined reports an answer other than yes.
func (op *operation) declined(card store.Approval) error {
	op.result.PageChanged = true
	unsent := "nothing was sent"
	if op.guard.tallied()+op.trace.Late > 0 {
		unsent = "it was not sent, though what was approved before it was"
	}
	if card.State != store.Denied {
		return fail(CodeApprovalStale, "the approval is %s (%s), so %s", card.State, cmp.Or(card.Changed, "no reason given"), unsent)
	}
	text := "the person denied this, so " + unsent + "; do not try it another way"
	if note := card.Decision.Note; note != "" {
		text += ". Their note: " + note
	}
	return fail(CodeNotAuthorized, "%s", text)
}

// errHandedOver ends a step that the person did themselves.
var errHandedOver = errors.New("handed over")

// handOver parks the run until the person has done the step, or has permitted its class.
// It returns nil only in the second case, and the step must then be asked about.
func (op *operation) handOver(card store.Approval) error {
	card.Kind = store.KindHandover
	setHandingOver := func(on bool) {
		op.mu.Lock()
		defer op.mu.Unlock()
		op.handingOver = on
	}
	setHandingOver(true)
	card, err := op.ask(card)
	setHandingOver(false)
	if err != nil {
		return err
	}
	lent := op.window.Place().Lost != nil
	if err := op.Reclaim(op.ctx); err != nil {
		return err
	}
	if op.currentWindow() != op.window {
		return fail(CodeSessionUnknown, "the tab was closed while the person had it")
	}
	class := policy.Class(card.Class)
	permitted := card.Decision.Choice == store.ChoicePermit && (policy.Confirm{Permit: []policy.Class{class}}).Validate() == nil
	switch {
	case permitted:
		if op.guard.permit(class); !lent {
			return nil
		}
		op.say("The person has permitted steps of class %s; try it again.", class)
	case card.Decision.Approve:
		op.say("This step (%s) is for the person, who says that it is done. Check the page, and go on. %s", class, card.Decision.Note)
	default:
		return op.declined(card)
	}
	op.guard.withdraw("the step was handed to the person")
	op.look, op.result.PageChanged = &browser.Look{}, true
	return errHandedOver
}

// commit stores the intent, and spends the approval if there is one. Only then may anything be dispatched.
func (op *operation) commit(intent store.Intent, detail any) error {
	encoded, err := json.Marshal(detail)
	if err != nil {
		return err
	}
	intent.OperationID, intent.Fence, intent.Detail = op.stored.ID, op.stored.Fence, op.redactJSON(encoded)
	return storeError(op.store.Commit(op.ctx, intent))
}

func (s *Session) binding(place browser.Place, revision, digest string) store.Binding {
	return store.Binding{
		Actor: s.scope.Actor, RunID: s.scope.RunID, Tab: place.Tab, Document: place.Document,
		URL: s.Redact(place.URL), Revision: policy.Digest(s.guard.salt, place.URL, revision), Digest: digest,
	}
}
