package policy

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/chaperone/chaperone/policy/internal/words"
)

// Kind is what sent a request.
type Kind string

// The kinds of a request.
const (
	// Navigation loads a tab's document; each redirect hop is one.
	Navigation Kind = "navigation"
	Frame      Kind = "frame"
	// Script is fetch, XMLHttpRequest or EventSource.
	Script Kind = "script"
	Beacon Kind = "beacon"
	Asset  Kind = "asset"
	// Socket is a WebSocket's handshake, and Message one message on it, in Body.
	Socket  Kind = "socket"
	Message Kind = "message"
)

// Request is a request as the browser would send it.
type Request struct {
	Method, URL, ContentType string
	Body                     []byte
	Kind                     Kind
}

// Parsed is a request with its fields read out. Make one with Parse.
type Parsed struct {
	Request
	Path string
	// Operation is a GraphQL operation, or the value of a field such as action, do or call.
	Operation string
	// Fields are those of the query, then those of the body, in order and unmasked.
	Fields []Field

	origin  string
	inQuery int // how many of Fields
	body    bodyFormat
	graphQL graphQLCall
}

// These are not net/http's, which a package without I/O should not import.
const (
	methodOptions = "OPTIONS"
	methodPost    = "POST"
	methodPut     = "PUT"
	methodPatch   = "PATCH"
	methodDelete  = "DELETE"
)

func isSafeMethod(method string) bool {
	return method == "GET" || oneOf(method, "", "get", "head", "options")
}

// Parse reads a request's query and body. It never fails: a body that it cannot
// read becomes one field.
func Parse(r Request) Parsed {
	r.Method = cmp.Or(strings.ToUpper(r.Method), "GET")
	p := Parsed{Request: r}
	t, err := parseTarget(r.URL, true)
	if err == nil {
		p.origin = t.origin()
	} else {
		address, _, _ := strings.Cut(r.URL, "#")
		t.path, t.query, _ = strings.Cut(address, "?")
	}
	p.Path = t.path
	p.Fields = parseQuery(t.query)
	p.inQuery = len(p.Fields)
	if len(r.Body) > 0 {
		var fields []Field
		fields, p.body = parseBody(r)
		p.Fields = append(p.Fields, fields...)
	}
	if len(p.Fields) > 0 {
		p.graphQL = findGraphQL(p.Fields)
		p.Operation = strings.Join(p.operations(), " ")
	}
	return p
}

// request is what submitting the form with that button would send.
func (f Form) request(button string) Parsed {
	p := Parse(Request{Method: f.Method, URL: f.Action, Kind: Navigation})
	if p.Method == "DIALOG" {
		p.Method = "GET" // it closes the dialog, and sends nothing
	}
	p.Fields = append(p.Fields, f.Fields...)
	if button != "" && !slices.ContainsFunc(f.Fields, func(f Field) bool { return f.Name == button }) {
		p.Fields = append(p.Fields, Field{Name: button})
	}
	p.Operation = strings.Join(p.operations(), " ")
	return p
}

const maxOperation = 200

// operations returns each thing that the request says it does.
func (p Parsed) operations() []string {
	all := slices.Clone(p.graphQL.names)
	add := func(operation string) {
		if operation != "" && !slices.Contains(all, operation) {
			all = append(all, operation)
		}
	}
	for i, f := range p.Fields {
		// An editor posts to its own address, ?do=edit, and its buttons override that.
		if i < p.inQuery && f.Value == "edit" && slices.ContainsFunc(p.Fields[p.inQuery:], func(button Field) bool {
			return strings.HasPrefix(button.Name, f.Name+"[") && operationInName(button.Name) != ""
		}) {
			continue
		}
		if len(p.graphQL.names) == 0 || !isGraphQLField(f.Name) {
			add(p.operationIn(f))
		}
	}
	return all
}

// operationInName reads a button named like do[save].
func operationInName(name string) string {
	outer, inner, _ := strings.Cut(name, "[")
	if inner = strings.Trim(inner, "[]"); code.operationField[outer] && !isDigits(inner) {
		return inner
	}
	return ""
}

func (p Parsed) operationIn(f Field) string {
	value := f.Value[:min(len(f.Value), maxOperation)]
	if operation := operationInName(f.Name); operation != "" {
		return operation
	}
	name := leaf(f.Name)
	switch {
	case f.File:
	case p.Kind == Message && p.body == opaqueBody && f.Name == opaqueName:
		if end := strings.IndexFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' }); end >= 0 {
			return value[:end]
		}
		return value
	// "task" and "command" may hold a person's sentence, which is no operation.
	case code.operationField.Whole(name) && strings.Count(value, " ") < 3:
		return value
	case p.Kind == Message && (oneOf(f.Name, "type", "event") || oneOf(f.Name, "[0]", "[3]") && !isDigits(value) && value != "null"):
		return value
	}
	return ""
}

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

func squeeze(s string) string { return strings.Join(strings.Fields(s), " ") }

// segments returns the words of each part of the path that is not an id, and
// whether an id comes last.
func (p Parsed) segments() (all [][]string, endsInID bool) {
	for segment := range strings.SplitSeq(p.Path, "/") {
		segment, _, _ = strings.Cut(unescape(segment, false), ";")
		if dot := strings.LastIndexByte(segment, '.'); dot > 0 && code.scriptEnding[strings.ToLower(segment[dot+1:])] {
			segment = segment[:dot]
		}
		if segment == "" {
			continue
		}
		tokens := words.Identifier(segment)
		if endsInID = isID(segment) || len(tokens) == 0; !endsInID {
			all = append(all, tokens)
		}
	}
	return all, endsInID
}

// ending is the extension of the path's last part.
func (p Parsed) ending() string {
	dot := strings.LastIndexAny(p.Path, "./")
	if dot < 0 || p.Path[dot] != '.' {
		return ""
	}
	return strings.ToLower(p.Path[dot+1:])
}
