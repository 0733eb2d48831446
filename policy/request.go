package policy

import (
	"cmp"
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
