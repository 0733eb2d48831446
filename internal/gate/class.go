package gate

import (
	"slices"
	"strings"

	"github.com/chaperone/chaperone/internal/core"
	"github.com/chaperone/chaperone/internal/gate/wire"
	"github.com/chaperone/chaperone/internal/gate/words"
)

// class is what a request does if it is a write, with the word that shows it.
func (e evidence) class() core.Finding {
	s := e.signs
	found := s.protocolWrite()
	raise := func(f core.Finding) { found.Raise(f.Class, f.Word) }
	if s.Safe() {
		raise(s.actingVerb())
	}
	raise(s.writingVerb())
	// /account/delete and /password/change, but not /account/notes/delete.
	if n := len(s.path); n > 1 && found.Raised() && len(s.last) == 1 && nounIn(s.path[n-2]).Class == core.Account {
		found.Raise(core.Account, strings.Join(s.path[n-2], "")+" "+found.Word)
	}
	raise(s.secretsSent())
	made := s.thingMade()
	// With nothing to say and nobody pressing, a POST to /messages fetches them.
	idle := made.Class == core.Post && e.Cause <= Viewing && !e.Carries && !e.hasContent()
	// A form for comments may do other things, with its text left empty.
	blank := slices.ContainsFunc(s.Values, func(f wire.Field) bool { return f.Value == "" && textFields.Whole(wire.Leaf(f.Name)) }) &&
		!slices.ContainsFunc(s.Values, func(f wire.Field) bool { return f.Value != "" && (f.File || textFields.Whole(wire.Leaf(f.Name))) })
	idle = idle || made.Class == core.Post && blank && !e.Carries
	if !idle && (found.Class != core.Delete || made.Class == core.Account) {
		raise(made)
	}
	if found.Class == core.Post && (e.Input.Is.Any(SavesDraft) || s.saysDraft()) {
		return core.Finding{Class: core.Write, Word: "draft"}
	}
	return found
}

// secretsSent finds a card's number, or a new password.
func (s signs) secretsSent() (found core.Finding) {
	passwords := 0
	for _, f := range s.Values {
		if f.Value == "" && !f.Secret {
			continue
		}
		tokens := words.Identifier(f.Name)
		if cardFields.In(append(tokens, words.Identifier(f.Label)...)) != "" {
			found.Raise(core.Purchase, f.Name)
		}
		if passwordFields.In(tokens) != "" {
			if passwords++; passwords > 1 || slices.Contains(tokens, "new") {
				found.Raise(core.Account, f.Name)
			}
		}
	}
	return found
}

// thingMade takes the class from what the address adds to, as in /orders. That
// names no write by itself, since many APIs list orders by POST.
func (s signs) thingMade() (found core.Finding) {
	n := len(s.path)
	if s.endsInID || n == 0 || s.Safe() {
		return found
	}
	noun := nounIn(s.last)
	if n > 1 && len(s.last) == 1 && creatingVerbs[s.last[0]] && !noun.Raised() {
		noun = nounIn(s.path[n-2]) // /orders/new
	}
	// An operation's name says more than the address that all operations share.
	creates := slices.ContainsFunc(s.names, func(name wordedName) bool { return creatingVerbs.In(name.words) != "" })
	if len(s.names) == 0 || creates || noun.Class == core.Account {
		found = noun
	}
	if n > 1 && contacts.Whole(s.last) && accountAreas.Whole(s.path[n-2]) {
		found.Raise(core.Account, strings.Join(s.last, " "))
	}
	return found
}

func (s signs) saysDraft() bool {
	isDraft := func(text string) bool { return strings.Contains(strings.ToLower(text), "draft") }
	return slices.ContainsFunc(s.names, func(name wordedName) bool { return isDraft(name.Text) && strongVerbIn(name.words).Class != core.Post }) ||
		slices.ContainsFunc(s.Values, func(f wire.Field) bool {
			switch strings.Join(wire.Leaf(f.Name), "") {
			case "draft", "isdraft":
				return f.Value != "" && !isOff(f.Value)
			case "status", "state", "poststatus":
				return strings.EqualFold(f.Value, "draft")
			}
			return false
		})
}
