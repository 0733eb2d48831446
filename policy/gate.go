package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/policy/internal/words"
)

// Traffic is what the engine knows about the tab that sent a request.
type Traffic struct {
	// AfterInput is true once the agent has sent input to the page.
	AfterInput bool
	// Typed holds the values that the agent has entered.
	Typed []string
	// Addressed holds the values that the agent put into the page's address. A
	// read may carry them, but a request that does is not the page's own.
	Addressed []string
	// Pressed is the name of the control that the step in progress activated, if
	// any. After "Save draft", a draft is what was meant, and is not dropped.
	Pressed string
	// SelfSent reports whether the page sent this shape before any input. It may be nil.
	SelfSent func(shape string) bool
	// MarkedRead reports whether the owner said that this shape only reads. It may be nil.
	MarkedRead func(shape string) bool
}

// Action is what the write gate does with a request. The zero value holds it.
type Action int

// The actions.
const (
	Hold Action = iota
	Pass
	// Drop fails the request, lists it, and asks nothing.
	Drop
)

func (a Action) String() string { return nameOf(int(a), "hold", "pass", "drop") }

// Ruling is the write gate's answer.
type Ruling struct {
	Action Action
	Class  Class
	Reason string
}

func pass(reason string) Ruling { return Ruling{Action: Pass, Class: Read, Reason: reason} }

// JudgeRequest is the write gate, but for cover by approvals, which the engine
// holds. It takes a request whose host Destinations.Reach let through.
func JudgeRequest(p Parsed, t Traffic) Ruling {
	switch {
	case p.Kind == Socket:
		return pass("it opens a socket, whose messages are judged one by one")
	case p.Kind == Message:
	case p.Method == methodOptions || isSafeMethod(p.Method) && len(p.Fields) == 0 && code.staticEnding[p.ending()]:
		return pass(plainGET)
	case isSafeMethod(p.Method):
		return p.judgeGET(t)
	}
	return p.judgeWrite(t)
}

const plainGET = "a plain GET"

func (p Parsed) judgeGET(t Traffic) Ruling {
	s := p.getSigns()
	if s.namesWrite {
		return s.hold("")
	}
	if !slices.ContainsFunc(p.Fields, func(f Field) bool { return f.Value != "" && isAntiForgery(f.Name) }) {
		return pass(plainGET)
	}
	// With a token it is judged like a POST: any verb counts.
	if s = p.signs(); !s.namesWrite {
		if what, ok := p.recogniseRead(s, t.Typed); ok {
			return pass(what)
		}
		if code.staticEnding[p.ending()] || slices.ContainsFunc(s.operations, opensSignIn) {
			return pass(plainGET)
		}
		if reason, ok := p.excuse(s, t, p.carries(t.Typed) || p.carries(t.Addressed)); ok {
			return pass(reason)
		}
	}
	return s.hold("it is a GET with an anti-forgery token, which sites put on links that change something")
}

func opensSignIn(operation []string) bool {
	return oneOf(strings.Join(operation, ""), "login", "signin")
}

func (p Parsed) judgeWrite(t Traffic) Ruling {
	s := p.signs()
	typed := p.carries(t.Typed)
	if p.Kind == Message && p.isSocketUpkeep(s, typed) {
		return pass("it keeps a socket going")
	}
	if p.Kind == Script || p.Kind == Beacon || p.Kind == Asset {
		if p.isEditorUpkeep(s) && !readLabel(t.Pressed).tags.Has(words.Draft) {
			return Ruling{Action: Drop, Class: Write, Reason: "an editor's recovery draft or lock"}
		}
		if p.isTelemetry(s, typed) {
			return Ruling{Action: Drop, Class: Write, Reason: "telemetry"}
		}
	}
	if !s.namesWrite {
		if what, ok := p.recogniseRead(s, t.Typed); ok {
			return pass(what)
		}
		if reason, ok := p.excuse(s, t, typed || p.carries(t.Addressed)); ok {
			return pass(reason)
		}
	}
	if typed {
		return s.hold("it sends what the agent typed")
	}
	return s.hold("it may write, and nothing shows that it only reads")
}

// excuse finds a reason to pass a request that names no write.
func (p Parsed) excuse(s signs, t Traffic, typed bool) (reason string, ok bool) {
	if p.body == partialBody {
		return "", false
	}
	shape := p.Shape()
	switch {
	case t.MarkedRead != nil && t.MarkedRead(shape):
		return "the owner marked it as a read", true
	// That a page posts to /payments by itself does not make it harmless.
	case typed || s.raised() || p.Kind == Navigation || p.Kind == Frame:
		return "", false
	case !t.AfterInput && (p.Kind == Script || p.Kind == Message):
		return "the page sent it by itself", true
	case t.SelfSent != nil && t.SelfSent(shape):
		return "the page sent the same by itself, before any input", true
	}
	return "", false
}

// carries looks for typed values in the fields and the path.
func (p Parsed) carries(typed []string) bool {
	if len(typed) == 0 {
		return false
	}
	if carriesTyped(p.Fields, typed) {
		return true
	}
	for segment := range strings.SplitSeq(p.Path, "/") {
		segment = unescape(segment, false)
		if segment != "" && slices.ContainsFunc(typed, func(text string) bool { return strings.EqualFold(segment, strings.TrimSpace(text)) }) {
			return true
		}
	}
	return false
}

func (s signs) hold(otherwise string) Ruling {
	ruling := Ruling{Action: Hold, Class: Stricter(s.class, Write), Reason: otherwise}
	if s.raised() {
		ruling.Reason = fmt.Sprintf("the request says %.60q", s.word)
	}
	return ruling
}
