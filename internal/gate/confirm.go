package gate

import (
	"slices"
	"strings"
	"time"

	"github.com/chaperone/chaperone/internal/core"
	"github.com/chaperone/chaperone/internal/gate/wire"
)

// How far one yes reaches among inputs, and which inputs need one before they are sent.

// Consent is what the gate knows about an input that has not been sent yet.
type Consent struct {
	// Approval is an earlier yes that carries over: the input only answers the site's own "are you sure?", or sends approved files.
	Approval string
	// AskFirst is true if the page is server-driven, so that its message would tell a person nothing.
	AskFirst bool
	// Control is what the input works. For an option, that is its list.
	Control string
	// Unsent is what the agent has typed into that page, which such a message may carry.
	Unsent []wire.Field
	// Mark is what "only reads" would make of the input's card. It is nil if that would take no effect.
	Mark *Entry
}

// Consider looks at an input event that has not happened. It changes nothing.
func (g *Gate) Consider(e Event) Consent {
	in, t := *e.Input, g.tabs[e.Tab]
	if t == nil {
		t = newTab()
	}
	if c := t.confirmedBy(in, e); c != nil {
		return Consent{Approval: c.approval}
	}
	origin := wire.OriginOf(e.Page)
	if in.Form != nil && !g.serverDriven[origin] {
		return Consent{Mark: g.formMark(in)}
	}
	// Typing seldom sends anything. If it does, its message is held like any other.
	if !g.serverDriven[origin] || in.Cause <= Viewing || in.Is.Any(Types|InTerminal) || g.onlyLooks(origin, t.controlOf(in)) {
		return Consent{}
	}
	consent := Consent{AskFirst: true, Control: t.controlOf(in), Mark: lookMark(origin, t.controlOf(in))}
	for _, entered := range g.entered {
		if entered.tab == e.Tab && entered.edit {
			consent.Unsent = append(consent.Unsent, entered.Field)
		}
	}
	return consent
}

// confirmedBy finds the yes that an input carries over.
func (t *tab) confirmedBy(in Input, e Event) *cover {
	if t.document != e.Document || len(t.covers) == 0 {
		return nil
	}
	c := t.covers[len(t.covers)-1]
	if c.superseded || c.spent() && len(c.files) == 0 || e.At.After(c.asked.Until) || !c.class.Covers(in.Class) {
		return nil
	}
	// In a list that was in a dialog already, the next row's "Delete" confirms nothing.
	opened := in.Is.Any(InDialog) && !c.pressed.Is.Any(InDialog)
	confirms := false
	switch {
	case in.Is.Any(Accepts):
		// A prompt's answer is new text that nobody has seen, unless it is a name typed to confirm a deletion.
		confirms = len(in.Entered) == 0 || c.class == core.Delete
	case !in.Is.Any(Presses) || in.Is.Any(Ticks|Focuses):
	case len(c.files) > 0:
		confirms = !in.Is.Any(Leaves) && (in.Class == core.Read || sameBarFiles(c.asked.Beside, in.Form))
	case c.askedAgain:
		confirms = in.Is.Any(SaysYes) && !in.Is.Any(InRow) && in.Control != c.asked.Control && c.knowsRecordsOf(in.Form)
	case !in.Is.Any(Revealed) || c.pressed.Is.Any(SaysYes) && c.pressed.Control != c.asked.Control:
	case in.Class == c.asked.Class && in.Class != core.Read:
		// A list that is drawn afresh has new controls too, but they are like the one that was pressed.
		nextRow := c.asked.Is.Any(InRow) && (in.Control == c.asked.Control || in.Is.Any(InRow) && !in.Is.Any(SaysOnlyYes))
		confirms = opened || !nextRow && (in.Verb == c.asked.Verb || in.Is.Any(SaysOnlyYes))
	default:
		confirms = in.Is.Any(SaysYes) && (in.Is.Any(InDialog) || in.Class == core.Read)
	}
	if confirms {
		return c
	}
	return nil
}

// sameBarFiles reports whether a form would send nothing but its files and what an earlier card showed of it.
func sameBarFiles(was []wire.Field, is *Form) bool {
	others := func(fields []wire.Field, button string) []wire.Field {
		return slices.DeleteFunc(slices.Clone(fields), func(f wire.Field) bool { return f.File || f.Name == button && button != "" })
	}
	return is != nil && slices.Equal(others(was, is.Button), others(is.Fields, is.Button))
}

// knowsRecordsOf is true of a form that only confirms: it is no repeat, has nothing to fill in, and names no other record.
func (c *cover) knowsRecordsOf(form *Form) bool {
	if form == nil {
		return false
	}
	op := form.Request()
	ids := slices.DeleteFunc(strings.Split(op.Resource(), "/"), func(segment string) bool { return !wire.IsID(segment) })
	for _, f := range op.Values {
		const longestFlag = 3
		if isFlag := (f.Hidden || f.Label == "") && len(f.Value) <= longestFlag && (!wire.IsID(f.Value) || f.Value == "1" && knownAs(f) != "1"); !isFlag && f.Name != form.Button {
			ids = append(ids, knownAs(f))
		}
	}
	sameRecord := len(ids) > 0 || slices.Contains(c.paths, op.Origin+op.Resource())
	return sameRecord && op.Origin == c.first.Origin && op.Key() != c.first.Key() && !slices.ContainsFunc(ids, func(id string) bool { return !c.known[id] })
}

// openCover starts or carries on the yes that an input goes by, and closes the others to all but their own late request.
func (t *tab) openCover(in Input, e Event) {
	if c := t.coverOf(in.Approval); c != nil {
		c.pressed, c.pressedAt, c.settled = in, e.At, false
		c.learnInput(in)
		return
	}
	for _, c := range t.covers {
		// Looking around ends no yes, and typing a name to confirm a deletion is part of confirming it.
		looks := in.Cause <= Viewing && !in.Is.Any(Presses|Leaves) || in.Is.Any(Focuses)
		if typesName := in.Is.Any(Types) && in.Is.Any(InDialog) && c.class == core.Delete; !looks && !typesName {
			c.superseded = true
		}
	}
	t.covers = slices.DeleteFunc(t.covers, func(c *cover) bool { return c.superseded && (c.spent() || c.lapsed(e.At)) })
	if in.Approval == "" {
		return
	}
	c := newCover(in.Approval, in.Class)
	c.asked, c.pressed, c.pressedAt, c.files, c.wary = in, in, e.At, in.Files, len(t.loose) > 0
	for _, earlier := range t.loose {
		if earlier.Is.Any(Ticks) {
			c.ticks++
		}
	}
	c.learnInput(in)
	t.covers = append(t.covers, c)
}

func (c *cover) learnInput(in Input) {
	c.learn(slices.Concat(in.Entered, in.Beside))
	for _, name := range in.Files {
		c.known[name] = true
	}
}

func (c *cover) lapsed(now time.Time) bool { return !now.Before(c.pressedAt.Add(OwedFor)) }
