package gate

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chaperone/chaperone/internal/core"
	"github.com/chaperone/chaperone/internal/gate/wire"
)

// The owner's marks: what an answer on a card becomes, and how one is stored.

// markFor returns the entry that a choice would make of a held request. It is
// nil if that would not take effect, or would excuse more than the card shows.
func (g *Gate) markFor(h *held, choice Choice) *Entry {
	e := h.facts
	entry := Entry{Is: Reads, After: max(e.Cause, Viewing)}
	switch {
	case h.Class != core.Write, h.isKeystroke(), e.entry != nil && e.entry.Is == Writes, e.isMute() && !h.mute && h.prompted:
		return nil
	case h.mute:
		if choice != OnlyReads || !e.mayBe(Reads) || h.control == "" || g.carriesOtherEdits(h.Op, h.control) {
			return nil
		}
		return lookMark(wire.OriginOf(h.page), h.control)
	case choice == IsHousekeeping:
		entry.Is, entry.After, entry.Timer = Housekeeping, min(max(e.Cause, Unknown), Editing), true
		if h.prompted && e.Cause == Committing {
			// What a press that commits sends is the change itself, unless the owner knows it as housekeeping already.
			if !slices.ContainsFunc(g.entries, func(known Entry) bool { return known.Is == Housekeeping && known.describes(e) }) {
				return nil
			}
			entry.After, entry.Control = Committing, literal(e.Input.Control)
		}
	// A verb alone may mislead, as "execute" does for a query. With a second witness it does not.
	case h.Op.Verb == wire.Put || h.Op.Verb == wire.Patch, e.Cause == Committing && h.prompted && e.writingVerb().Raised(), e.Safe() && e.actingVerb().Raised():
		return nil
	case !h.prompted && e.Cause > Viewing && !e.Carries:
		entry.After, entry.Timer = Viewing, true
	case e.Cause == Committing || h.prompted && h.Op.Kind == wire.Message:
		entry.Control = literal(e.Input.Control)
	}
	entry.Site, entry.Method = h.Op.Origin, h.Op.Action()
	entry.Path, entry.Route = wire.WithoutIDs(literal(h.Op.Path), anyID), wire.WithoutIDs(literal(h.Op.Route), anyID)
	entry.Names, entry.Fields = literals(h.Op.OuterNames()), literals(h.Op.Outline())
	for _, hint := range h.Op.Hints() {
		if entry.Values == nil {
			entry.Values = map[string]string{}
		}
		entry.Values[hint.Name] = literal(hint.Value)
	}
	if entry.Validate() != nil || !e.mayBe(entry.Is) || !entry.holdsAfter(e.Context, h.prompted) || !entry.describes(e) {
		return nil
	}
	return &entry
}

func literals(texts []string) []string {
	patterns := make([]string, len(texts))
	for i, text := range texts {
		patterns[i] = literal(text)
	}
	return patterns
}

// lookMark says of a control on a server-driven page that it only looks.
func lookMark(origin, control string) *Entry {
	return &Entry{Is: Reads, Site: origin, After: Committing, Control: literal(control)}
}

// formMark returns the entry that "only reads" would make of the form that an input submits, or nil.
func (g *Gate) formMark(in Input) *Entry {
	facts := evidence{signs: readSigns(in.Form.Request()), Context: Context{Cause: in.Cause, Input: in}}
	return g.markFor(&held{Ruling: facts.rule(), facts: facts, prompted: true}, OnlyReads)
}

// Stored is an entry as the store keeps it.
func (e Entry) Stored() string {
	if e.Shape != "" {
		return e.Shape
	}
	text, _ := json.Marshal(e) // It holds only texts and flags.
	return string(text)
}

// ParseStored reads a stored entry. The first release stored a request's shape, and meant that it reads.
func ParseStored(text string) (Entry, error) {
	if !strings.HasPrefix(text, "{") {
		_, address, _ := strings.Cut(text, " ")
		address, _, _ = strings.Cut(address, " ")
		return Entry{Is: Reads, Site: wire.OriginOf(address), Shape: text}, nil
	}
	var e Entry
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		return e, err
	}
	return e, e.Validate()
}

var shapeParts = regexp.MustCompile(`^(\S+) (\S+)(?: ("(?:[^"\\]|\\.)*"))?`)

// Lapsed says why a mark of the first release no longer applies, or returns "".
func (e Entry) Lapsed() string {
	parts := shapeParts.FindStringSubmatch(e.Shape)
	if parts == nil {
		return ""
	}
	name, _ := strconv.Unquote(parts[3])
	method := strings.Replace(parts[1], "MESSAGE", wire.Post, 1)
	op := wire.Decode(wire.Request{Method: method, URL: parts[2], Kind: wire.Script}, time.Time{})
	if parts[1] == "MESSAGE" {
		op.Kind = wire.Message
	}
	op.Names = []wire.Name{{Text: name}}
	s := readSigns(op)
	switch {
	case strings.Contains(e.Shape, "%28body%29") && name == "":
		return "it was made for a body that was not decoded, so it would excuse any other such body"
	case s.protocolWrite().Raised() || s.writingVerb().Raised() || strings.HasPrefix(name, "mutation"):
		return "its request names a write, and its card did not offer to excuse that; answer the next card for it instead"
	}
	return ""
}

// String says in one line what an entry is about.
func (e Entry) String() string {
	if e.namesOnlyAControl() {
		return fmt.Sprintf("%s on %s", unescaped(e.Control), e.Site)
	}
	if e.Shape != "" {
		return e.Shape
	}
	parts := []string{e.Method, e.Site + e.Path, e.Route}
	if len(e.Names) > 0 {
		parts = append(parts, strconv.Quote(strings.Join(e.Names, " ")))
	}
	if len(e.Fields) > 0 {
		parts = append(parts, "("+strings.ReplaceAll(strings.Join(e.Fields, ", "), `\*`, "…")+")")
	}
	if e.Control != "" && e.Control != "*" {
		parts = append(parts, "after "+e.Control)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}
