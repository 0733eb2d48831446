package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/internal/gate/wire"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// What the card for held requests shows.

func requestNames(held *gate.Card) string {
	if held.Line != "" {
		return fmt.Sprintf("the line %q", clip(strings.TrimRight(held.Line, "\r\n"), 200))
	}
	name := nameOf(held.Held[0].Op)
	if len(held.Held) > 1 {
		name += fmt.Sprintf(" and %d more", len(held.Held)-1)
	}
	return name
}

func (s *Session) requestCard(held *gate.Card) store.Approval {
	requests, first := s.guard.requestsOf(held), held.Held[0]
	card := store.Approval{Kind: store.KindRequest, Class: string(held.Class), Rule: held.Rule, Reason: held.Reason, Offers: []store.Choice{}}
	for _, choice := range held.Offers {
		card.Offers = append(card.Offers, store.Choice(choice))
	}
	var exact, shown []string
	for _, h := range held.Held {
		fields := s.shownRequest(h.Op, requests[h.ID])
		// The binding's digest is stored unsalted, so it holds nothing that the card hides.
		exact, shown = append(exact, h.Op.Digest()), append(shown, h.Op.Method, hostOf(h.Op.URL), s.Redact(h.Op.Path))
		for _, field := range fields {
			if !field.Hidden {
				shown = append(shown, field.Name, field.Value)
			}
		}
		card.Requests = append(card.Requests, store.HeldRequest{Method: h.Op.Verb, URL: clip(s.Redact(h.Op.URL), 2000), Shape: s.Redact(h.Op.Shape()), Fields: fields})
	}
	for _, chosen := range held.Chosen {
		card.Fields = append(card.Fields, s.shownFields([]policy.Field{{Label: "Chosen", Value: store.ListOption{Label: chosen.Label, Value: chosen.Value}.String()}})...)
	}
	if held.Line != "" {
		// One row for each key would hide the line.
		card.Requests, card.Fields = card.Requests[:1], s.shownFields([]policy.Field{{Label: "Typed into the terminal", Value: visibleKeys.Replace(held.Line)}})
		card.Requests[0].Fields = slices.DeleteFunc(card.Requests[0].Fields, func(f store.Field) bool { return f.Value != "" && strings.HasPrefix(held.Line, f.Value) })
	}
	card.Summary = fmt.Sprintf("Send %s to %s", requestNames(held), hostOf(first.Op.URL))
	card.URL = held.Page
	card.Binding = s.binding(browser.Place{Tab: held.Tab, Document: held.Document, URL: held.Page}, policy.Digest(exact...), policy.Digest(shown...))
	card.Duplicate, _ = s.store.WasSent(s.life, s.scope.RunID, card.Binding.Digest)
	card.Duplicate = card.Duplicate || held.Repeat
	return card
}

var visibleKeys = strings.NewReplacer("\r", "⏎", "\n", "⏎", "\t", "⇥", "\x7f", "⌫", "\x1b", "⎋", "\x03", "^C", "\x04", "^D", "\x1a", "^Z")

// shownRequest masks the fields that are secret by their name, and those that hold what a secret field of the page does.
func (s *Session) shownRequest(op wire.Operation, r *browser.Request) []store.Field {
	fields := slices.Clone(op.Fields)
	var secrets []browser.Field
	if r != nil {
		secrets = r.Secrets()
	}
	for i, f := range fields {
		fields[i].Secret = slices.ContainsFunc(secrets, func(secret browser.Field) bool {
			return f.Value != "" && (f.Value == secret.Value || f.Name == secret.Name)
		})
	}
	masked := policy.Parsed{Fields: fields}.Shown()
	for i, f := range masked {
		// A short value under such a name, as in pin=true, is more often no secret.
		if f.Secret && len(fields[i].Value) >= 8 {
			s.guard.Secret(fields[i].Value)
		}
	}
	shown := s.shownFields(masked)
	for i := range min(len(shown), len(fields), maxShownFields) {
		if op.Volatile(fields[i]) {
			shown[i].Hidden, shown[i].Incidental = true, true
		}
	}
	return shown
}
