package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chaperone/chaperone/internal/core"
	"github.com/chaperone/chaperone/internal/gate/wire"
	"github.com/chaperone/chaperone/internal/gate/words"
)

// Context is what is known of a request besides its bytes.
type Context struct {
	Cause Cause
	// Input is what the request answers, if anything.
	Input Input
	// Dirty is true while the page may hold something of the agent's that it has not sent.
	Dirty bool
	// Carries is true if it holds a value of the agent's, and Denied if a person said no to sending that value.
	Carries, Denied bool
	// Stopped is true if the very same request waits for a person, or was not approved.
	Stopped bool
	// Repeats is true if the very same request has been approved and sent.
	Repeats bool
	// SelfSent is true if the page also sent this operation by itself, while it was clean.
	SelfSent bool
	// Companion is true if it goes to a site's sign-in provider, or comes from there.
	Companion bool
}

type evidence struct {
	signs
	Context
	// entry is the mark or the profile's entry that applies, if any.
	entry *Entry
}

// A rule applies if its test holds. The first that applies decides.
type rule struct {
	name   string
	action Action
	reason string
	test   func(evidence) bool
}

const (
	// RuleControl names the question that comes before input, because of what its control or its form says.
	RuleControl = "control"
	// RuleServerDriven names the question that comes before input to a server-driven page, in place of one about its message.
	RuleServerDriven = "server-driven"
	// RuleTerminalLine names the question about all the keys of one line.
	RuleTerminalLine = "terminal-line"
	ruleApprovedFile = "approved-file"
	rulePlainGET     = "plain-get"
)

var rules = []rule{
	{"handshake", Pass, "it only opens a connection, or asks what is allowed", func(e evidence) bool {
		return e.Kind == wire.Socket || e.Kind != wire.Message && e.Verb == wire.Options
	}},
	{"report", Drop, "it is a link's ping or a browser's report", func(e evidence) bool {
		return e.Kind == wire.Beacon && slices.Contains([]string{"text/ping", "application/csp-report", "application/reports+json"}, e.ContentType)
	}},
	{"unreadable", Hold, "what it sends is damaged, too large, or hidden by the browser", func(e evidence) bool { return e.Format == wire.Broken }},
	{"sign-in", Pass, "it is a sign-in through a companion host", func(e evidence) bool { return e.Companion && !e.Carries && e.isSignIn() }},

	{"known-read", Pass, "a profile or the owner says that it only reads", isKnownAs(Reads)},
	{"known-housekeeping", Pass, "a profile or the owner says that it is housekeeping", isKnownAs(Housekeeping)},
	{"known-noise", Drop, "a profile says that the page does without it", isKnownAs(Noise)},
	{"known-write", Hold, "a profile says that it writes", isKnownAs(Writes)},

	{"protocol-write", Hold, "its method or its language says that it writes", func(e evidence) bool { return e.protocolWrite().Raised() }},
	{rulePlainGET, Pass, "it is a plain GET", evidence.isPlainGET},
	{"graphql-query", Pass, "it is a GraphQL query", func(e evidence) bool { return e.GraphQL.OnlyQueries && e.SQL <= wire.Selects }},
	{"denied-value", Hold, "it sends a value that the person has said no to", func(e evidence) bool { return e.Denied }},
	{"stopped-before", Hold, "the same request has been held, and not approved", func(e evidence) bool { return e.Stopped }},
	{"sent-before", Hold, "the same request has been approved and sent once already", func(e evidence) bool { return e.Repeats }},
	{"after-commit", Hold, "it follows input that commits", func(e evidence) bool { return e.Cause == Committing }},
	{"reading-button", Pass, "the button that sent it only searches or previews", evidence.isFromReadingButton},
	{"writing-verb", Hold, "its verb writes", func(e evidence) bool { return e.writingVerb().Raised() || e.Safe() && e.actingVerb().Raised() }},
	{"plain-select", Pass, "it is a plain SELECT", func(e evidence) bool { return e.SQL == wire.Selects && !e.hasContent() }},
	{"named-read", Pass, "it is named as a read", func(e evidence) bool { return e.SQL == wire.NoSQL && (e.namedRead() || e.keepsAlive() && !e.Carries) }},
	{"two-signs", Pass, "its cause, its address and the page's habits show a read", evidence.hasTwoSigns},
	{"page-alone", Pass, "the page sent it by itself, as it would for the person", evidence.isThePagesAlone},
	{"agents-value", Hold, "it sends what the agent typed", func(e evidence) bool { return e.Carries }},
	{"unexplained", Hold, "it may write, and nothing shows that it only reads", func(evidence) bool { return true }},
}

// Rule puts one request to the table, as if an input had prompted it.
func Rule(op wire.Operation, c Context, known ...Entry) Ruling {
	e := evidence{signs: readSigns(op), Context: c}
	e.entry = (&Gate{entries: known}).entryFor(newTab(), e, true, false)
	return e.rule()
}

func (e evidence) rule() Ruling {
	first := rules[slices.IndexFunc(rules, func(r rule) bool { return r.test(e) })]
	ruling := Ruling{Op: e.Operation, Action: first.action, Class: core.Read, Rule: first.name, Reason: first.reason}
	if first.action == Pass {
		return ruling
	}
	found := e.class()
	if e.entry != nil && e.entry.Is == Writes {
		found = core.Finding{Class: cmp.Or(e.entry.Class, found.Class)}
	}
	ruling.Class, ruling.Word = core.Stricter(found.Class, core.Write), found.Word
	if found.Word != "" && first.action == Hold {
		ruling.Reason += fmt.Sprintf("; the request says %.60q", found.Word)
	}
	return ruling
}

func isKnownAs(nature Nature) func(evidence) bool {
	return func(e evidence) bool { return e.entry != nil && e.entry.Is == nature && e.mayBe(nature) }
}

// mayBe says what no mark and no profile can make of a request.
func (e evidence) mayBe(nature Nature) bool {
	switch {
	case nature == Writes, nature == Noise && e.Denied:
		return true
	case e.Denied, !e.Format.Readable() && nature != Noise, e.SQL > wire.Selects:
		return false
	}
	return nature != Reads || !e.GraphQL.Mutates
}

func (e evidence) isPlainGET() bool {
	if !e.Safe() || e.Stopped || e.actingVerb().Raised() {
		return false
	}
	// A link to /save shows a form. A script that fetches it after "Save", with values, saves.
	if e.Cause == Committing && e.Kind == wire.Script && len(e.Values) > 0 && !staticEndings[e.ending] && (strongVerbIn(e.last).Raised() && !e.inFile || e.Carries && e.writingVerb().Raised()) {
		return false
	}
	// Sites put a token on the links that change something, and on any form.
	return !e.hasToken() || e.Cause == Viewing && e.Input.Form != nil && !e.writingVerb().Raised()
}

// isFromReadingButton lets the pressed button name a form's operation, whatever its address says.
func (e evidence) isFromReadingButton() bool {
	form := e.Input.Form
	if e.Cause != Viewing || !e.Input.Is.Any(Shows) || form == nil || form.Button == "" || e.SQL > wire.Selects {
		return false
	}
	pressed := slices.IndexFunc(e.Fields, func(f wire.Field) bool { return f.Name == form.Button })
	return pressed >= 0 && !deedIn(words.Identifier(form.Button)).Raised() && !strongVerbIn(words.Identifier(e.Fields[pressed].Value)).Raised() &&
		!e.pressedVerb().Raised() && !slices.ContainsFunc(e.names, func(name wordedName) bool { return strongVerbIn(name.words).Raised() }) &&
		e.writingVerb().Class != core.Delete && IsOf(e.Operation, *form)
}

// hasContent tells a query that is run from one that is saved under a title.
func (e evidence) hasContent() bool {
	return slices.ContainsFunc(e.Values, func(f wire.Field) bool { return f.Value != "" && contentFields.Whole(wire.Leaf(f.Name)) })
}

func (e evidence) hasTwoSigns() bool {
	count := 0
	for _, sign := range []bool{e.Cause <= Viewing || e.Cause == Editing && e.Input.Is.Any(Shows), e.suggestsRead(), e.SelfSent && e.Format.Readable()} {
		if sign {
			count++
		}
	}
	return count >= 2 && e.SQL <= wire.Selects
}

// isThePagesAlone leaves out a form that submits itself, and anything that names a purchase, a post or an account.
func (e evidence) isThePagesAlone() bool {
	return e.Cause == None && !e.Dirty && !e.Carries && !e.LoadsDocument() && e.Kind != wire.Asset && !e.class().Raised()
}
