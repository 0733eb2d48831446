package policy

import (
	"slices"
	"strings"

	"github.com/chaperone/chaperone/policy/internal/words"
)

// What may explain a request, so that the engine need not ask about it apart: a form, a control or a sign-in.

// IsOf reports whether this is the form's own request: it goes to the form's
// action, or a script sent the form's values. It is not, if it gives one of the
// form's fields another value. The request's class is for the caller to check.
func (p Parsed) IsOf(f Form) bool {
	form := f.request("")
	sent := map[string][]string{}
	var values []string
	for _, field := range p.Fields {
		sent[field.Name] = append(sent[field.Name], squeeze(field.Value))
		values = append(values, squeeze(field.Value))
	}

	var filled, shared, visible, carried int
	for _, field := range form.Fields {
		value := squeeze(field.Value)
		if field.Incidental() || field.Name == "" && value == "" {
			continue
		}
		got, named := sent[field.Name]
		if filled++; named {
			shared++
		}
		if value == "" || value == "on" || field.Secret || field.File {
			continue
		}
		same := slices.Contains(got, value)
		if named && !same {
			return false
		}
		if !field.Hidden {
			// A short value under another name is as likely a coincidence.
			if visible++; same || len(value) > 3 && slices.Contains(values, value) {
				carried++
			}
		}
	}

	byScript := p.Kind != Navigation && p.Kind != Frame
	if p.origin == form.origin && p.Path == form.Path && (p.Method == form.Method || byScript && !isSafeMethod(p.Method)) {
		if !byScript || filled == 0 || shared > 0 {
			return true
		}
	}
	return byScript && carried > 0 && 2*carried >= visible
}

// Echoes reports whether a request speaks of a control: its markup names the
// request's path, or a word of its label starts one of the request's own names.
func (p Parsed) Echoes(c Control) bool {
	if len(p.Path) > 1 && slices.ContainsFunc(strings.Fields(c.Hints+" "+c.Href), func(hint string) bool {
		hint, _, _ = strings.Cut(hint, "?")
		return strings.HasSuffix(hint, p.Path)
	}) {
		return true
	}
	s := p.bareSigns()
	names := slices.Concat(s.last, slices.Concat(s.operations...))
	for _, f := range s.fields {
		names = append(names, leaf(f.Name)...)
		if len(f.Value) <= 20 {
			names = append(names, words.Identifier(f.Value)...)
		}
	}
	// Only the verb counts: "Close issue" does not explain a request about the labels.
	verb := words.Tokens(readLabel(c.Name).class().word)
	return len(verb) > 0 && len(verb[0]) >= 3 && slices.ContainsFunc(names, func(name string) bool {
		return strings.HasPrefix(name, strings.TrimSuffix(verb[0], "e"))
	})
}

// IsSignIn reports whether this is a message of SAML, OpenID Connect, OAuth or WS-Federation.
func (p Parsed) IsSignIn() bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(p.Fields, func(f Field) bool { return slices.Contains(names, f.Name) })
	}
	// A coupon has a code too, and any write could carry one of these fields along.
	return p.Method == methodPost && !p.signs().namesWrite &&
		(has("SAMLRequest", "SAMLResponse", "id_token", "grant_type", "response_type", "wresult") || has("code") && has("state") && p.Kind != Script)
}
