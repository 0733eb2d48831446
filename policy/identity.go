package policy

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// How one request is told from another: loosely by its shape, exactly by its digest, and by what a card shows.

// Shape says what kind of request this is, without its values: method, origin,
// path, operation and field names. Ids in the path and list indexes are left out.
func (p Parsed) Shape() string {
	segments := strings.Split(p.Path, "/")
	for i, segment := range segments {
		if isID(segment) {
			segments[i] = "{id}"
		}
	}
	method := p.Method
	if p.Kind == Message {
		method = "MESSAGE"
	}
	shape := method + " " + p.origin + strings.ReplaceAll(strings.Join(segments, "/"), " ", "%20")
	if p.Operation != "" {
		shape += fmt.Sprintf(" %q", p.Operation)
	}
	var names []string
	for _, f := range p.Fields {
		if !code.cacheBuster[strings.ToLower(f.Name)] {
			names = append(names, shapeName(f.Name))
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 0 {
		shape += " (" + strings.Join(names, ", ") + ")"
	}
	const maxShape = 600
	if len(shape) > maxShape {
		return strings.ToValidUTF8(shape[:maxShape], "") + "… " + Digest(shape)[:32]
	}
	return shape
}

var unescapeBrackets = strings.NewReplacer("%5B", "[", "%5D", "]", "%24", "$")

// shapeName is escaped, so that one name cannot pass for two.
func shapeName(name string) string {
	parts := strings.Split(name, "[")
	for i, part := range parts[1:] {
		if index, rest, ok := strings.Cut(part, "]"); ok && isDigits(index) {
			parts[i+1] = "]" + rest
		}
	}
	return unescapeBrackets.Replace(url.QueryEscape(strings.Join(parts, "[")))
}

// isID is true of a number, a UUID or a hash.
func isID(segment string) bool {
	return isDigits(segment) || len(segment) >= 16 && strings.Trim(segment, "0123456789abcdefABCDEF-") == ""
}

// Digest identifies exactly this request: its method, URL and every field, with
// files by name. A page's view of a request and the network's have the same
// digest, though their multipart boundaries and line ends differ.
func (p Parsed) Digest() string {
	if p.body == jsonBody || p.body == partialBody {
		// Flat fields do not tell 1 from "1".
		return Digest(p.digestOf(p.Fields), string(p.Body))
	}
	return p.digestOf(p.Fields)
}

// ShownDigest identifies what a person approves when they approve this request:
// all of it but anti-forgery tokens and cache busters. A redone step matches it.
func (p Parsed) ShownDigest() string {
	return p.digestOf(slices.DeleteFunc(slices.Clone(p.Fields), Field.Incidental))
}

func (p Parsed) digestOf(fields []Field) string {
	parts := []string{p.Method, p.origin, p.Path}
	for _, f := range fields {
		parts = append(parts, f.Name, strings.ReplaceAll(f.Value, "\r\n", "\n"), fmt.Sprint(f.File))
	}
	return Digest(parts...)
}

// Shown returns the fields for a card, with tokens, secrets and card numbers
// masked. An empty value stays, since emptying a text may be the change.
func (p Parsed) Shown() []Field {
	const maxShown = 20_000
	// A sign-in form may call its fields just u and p.
	terse := slices.ContainsFunc(p.Fields, func(f Field) bool { return f.Name == "u" })
	shown := slices.Clone(p.Fields)
	for i := range shown {
		f := &shown[i]
		f.Hidden = f.Hidden || f.Incidental()
		f.Secret = f.Secret || !f.File && (isAntiForgery(f.Name) || isSecretName(f.Name) || terse && f.Name == "p")
		if f.Secret {
			f.Value = Mask
			continue
		}
		if f.Value = (*Redactor)(nil).String(f.Value); len(f.Value) > maxShown {
			f.Value = fmt.Sprintf("%s… (%d more bytes)", strings.ToValidUTF8(f.Value[:maxShown], ""), len(f.Value)-maxShown)
		}
	}
	return shown
}
