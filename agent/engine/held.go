package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

const (
	// answerLimit is how long a server may take over an approved write before its outcome is unknown.
	answerLimit = 45 * time.Second
	// maxCardsPerCall keeps a page that writes without end from holding a call for ever.
	maxCardsPerCall = 4
)

// settleWrites sees approved writes to their answers, and puts the held ones to the person.
func (op *operation) settleWrites() error {
	for range maxCardsPerCall {
		if err := op.land(); err != nil || op.result.Status == StatusUnknown {
			return err
		}
		held := op.guard.takeHeld()
		if len(held) == 0 {
			return nil
		}
		op.look = &browser.Look{Changes: true}
		if err := op.decideHeld(held); err != nil {
			op.guard.deny(held, op.asked, "not approved")
			if errors.Is(err, errHandedOver) {
				return nil
			}
			return err
		}
	}
	return op.land()
}

// land ends the cover of an approved action, once the server has answered all that it sent.
func (op *operation) land() error {
	ctx, cancel := op.window.WhileControlled(op.ctx)
	defer cancel()
	for {
		lost, waited, err := op.guard.awaitAnswers(ctx, answerLimit)
		if err != nil {
			return err
		}
		if lost != "" {
			op.guard.endCover()
			op.raiseUnknown(op.ctx, fmt.Sprintf("%s was sent, and no answer came.", lost))
			if op.unattended {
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
	if op.guard.coverUsed() {
		op.confirming, op.edited = nil, false
	}
	op.guard.endCover()
	return nil
}

// decideHeld puts the requests that one step caused on one card.
func (op *operation) decideHeld(held []heldRequest) error {
	card := op.requestCard(held)
	class := policy.Class(card.Class)
	for {
		verdict := op.guard.policy().Decide(class)
		switch {
		case verdict == policy.Refuse:
			op.guard.deny(held, "", "the run is read-only")
			op.say("The page tried to send %s, which was refused: this run is read-only.", requestNames(held))
			return nil
		case op.unattended:
			op.guard.deny(held, "", "not covered by the approval")
			op.say("The page also tried to send %s, which no approval covered.", requestNames(held))
			return nil
		case verdict == policy.HandOver:
			if err := op.handOver(card); err != nil {
				return err
			}
			continue
		}
		answer, err := op.askOrGrant(card, op.lastStep)
		op.asked = answer.ID
		switch {
		case err != nil:
			return err
		case answer.State == store.Approved:
			return op.release(answer, held)
		case answer.State != store.Expired:
			op.say("The page tried to send %s.", requestNames(held))
			return op.declined(answer)
		}
	}
}

func requestNames(held []heldRequest) string {
	name := held[0].Method + " " + clip(held[0].parsed.Path, 200)
	if held[0].Kind == browser.Message {
		name = "a message on its socket"
	}
	if len(held) > 1 {
		name += fmt.Sprintf(" and %d more", len(held)-1)
	}
	return name
}

func (op *operation) requestCard(held []heldRequest) store.Approval {
	card := store.Approval{Kind: store.KindRequest, URL: held[0].PageURL}
	class := policy.Write
	if op.confirming != nil {
		class = policy.Stricter(class, op.confirming.reading.class)
	}
	var exact, shown []string
	for _, h := range held {
		if stricter := policy.Stricter(class, h.ruling.Class); stricter != class || card.Reason == "" {
			class, card.Reason = stricter, h.ruling.Reason
		}
		fields := h.parsed.Shown()
		for i, field := range fields {
			// A short value under such a name, as in pin=true, is more often no secret.
			if value := h.parsed.Fields[i].Value; field.Secret && len(value) >= 8 {
				op.guard.Secret(value)
			}
		}
		// The binding's digest is stored unsalted, so it holds nothing that the card hides.
		exact, shown = append(exact, h.parsed.Digest()), append(shown, h.Method, hostOf(h.URL), op.Redact(h.parsed.Path))
		for _, field := range fields {
			if !field.Hidden {
				shown = append(shown, field.Name, op.Redact(field.Value))
			}
		}
		card.Requests = append(card.Requests, store.HeldRequest{
			Method: h.Method, URL: clip(op.Redact(h.URL), 2000), Shape: op.Redact(h.parsed.Shape()), Fields: op.shownFields(fields),
		})
	}
	card.Class = string(class)
	card.Summary = fmt.Sprintf("Send %s to %s", requestNames(held), hostOf(held[0].URL))
	if op.lastStep != "" {
		card.Summary += ", after: " + op.lastStep
	}
	place := browser.Place{Tab: held[0].Tab, Document: held[0].Document, URL: held[0].PageURL}
	card.Binding = op.binding(place, policy.Digest(exact...), policy.Digest(shown...))
	card.Duplicate, _ = op.store.WasSent(op.ctx, op.scope.RunID, card.Binding.Digest)
	card.Duplicate = card.Duplicate || slices.ContainsFunc(held, op.guard.repeats)
	card.Picture, card.Outline = op.savePicture(op.lastTarget)
	return card
}

// release spends an approval on the requests that it showed.
func (op *operation) release(card store.Approval, held []heldRequest) error {
	var waiting []*browser.Request
	var grants []grant
	for _, h := range held {
		one := grant{approvalID: card.ID, digest: h.parsed.Digest(), until: card.ExpiresAt.Add(workLimit)}
		if op.window.Waiting(op.ctx, h.Request) {
			waiting = append(waiting, h.Request)
			grants = append(grants, one)
		}
	}
	for _, h := range held {
		// A page that gave up and tried again has made one request, not two.
		shown := h.parsed.ShownDigest()
		retried := slices.ContainsFunc(held, func(other heldRequest) bool {
			return slices.Contains(waiting, other.Request) && other.parsed.Shape() == h.parsed.Shape()
		})
		if !retried && !slices.ContainsFunc(grants, func(one grant) bool { return one.shown == shown }) {
			grants = append(grants, grant{approvalID: card.ID, shown: shown, until: time.Now().Add(op.engine.config.ApprovalTTL)})
		}
	}
	if err := op.commit(store.Intent{ApprovalID: card.ID, Binding: card.Binding}, card.Requests); err != nil {
		return err
	}
	op.card = &card
	if card.Decision.Choice == store.ChoiceOnlyReads {
		if err := op.markRead(held); err != nil {
			return err
		}
	}
	if len(grants) > len(waiting) {
		op.result.PageChanged = true
		op.found.Lapsed, op.found.Redo = true, op.ran || op.Replay != nil && op.Replay.Write
		op.say("The person approved %s, but the page had given up on it. Do that step again, with the same values.", requestNames(held))
	}
	op.guard.beginCover(&cover{approvalID: card.ID, class: policy.Class(card.Class), own: "only what was granted"}, grants...)
	if len(waiting) == 0 {
		return nil
	}
	op.say("The person approved the request.")
	effect, err := op.window.Release(op.ctx, waiting)
	op.report(effect)
	return err
}

func (op *operation) markRead(held []heldRequest) error {
	for _, h := range held {
		op.guard.markRead(h.parsed.Shape())
		site, err := policy.SiteOf(h.URL)
		if err != nil || op.guard.Conceals(h.parsed.Shape()) {
			continue // A socket's address names no site, and a secret is not stored: the mark lasts for this run.
		}
		if err := op.store.AddSiteRule(op.ctx, store.SiteRule{Site: site.String(), Kind: store.RuleReads, Value: h.parsed.Shape()}); err != nil {
			return err
		}
	}
	return nil
}
