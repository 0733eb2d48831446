package gate

import (
	"slices"
	"strings"
	"time"

	"github.com/chaperone/chaperone/internal/core"
	"github.com/chaperone/chaperone/internal/gate/wire"
)

// Requests that wait for a person, and the cards that they are shown on.

// A page must not be able to fill memory or a card. A terminal sends one message for each key.
const (
	maxHeld     = 50
	maxHeldKeys = 1000
	maxStopped  = 10_000
	maxRepeats  = 3
	endsALine   = "\r\n\x03\x04\x1a"
)

// held is a request that waits.
type held struct {
	Ruling
	facts evidence
	tab   int
	// control is that of the latest input to its page.
	document, page, control string
	prompted, mute          bool
	// key and identity are those of its operation.
	key, identity string
	// card is the card that shows it, or 0.
	card int
	// chosen is what its card shows beside it.
	chosen []wire.Field
	// repeats are later sendings of the same thing. One of them may go in its place, and never beside it.
	repeats []Ruling
}

func (h *held) isKeystroke() bool {
	return h.Op.Kind == wire.Message && h.prompted && h.facts.Input.Is.Any(InTerminal)
}

// keys is what a message types.
func (h *held) keys() (text string) {
	if h.Op.Format == wire.Word || h.Op.Format == wire.Opaque {
		return strings.ReplaceAll(string(h.Op.Body), "\x00", "")
	}
	for _, f := range h.Op.Said() {
		if !slices.Contains(h.Op.OuterNames(), f.Value) {
			text += f.Value
		}
	}
	return text
}

// hold makes a request wait, unless the same has been turned down or waits already.
func (g *Gate) hold(t *tab, h *held, effects *Effects) Ruling {
	key, identity := h.Op.Key(), h.Op.Identity()
	h.key, h.identity = key, identity
	if !h.Own {
		t.unanswered = false
	}
	// Past the limit the rules alone decide, and a page that sends so much has met "too-many" long before.
	if len(g.stopped) < maxStopped && !h.isKeystroke() {
		g.stopped[identity] = true
	}
	if t.denied[key] || h.Own && g.refused[key] {
		return denied(h.Ruling, "denied-before", "the person has said no to the same")
	}
	if h.Own && core.Rank(h.Class) > core.Rank(core.Delete) {
		return denied(h.Ruling, "for-the-person", "the page sent it by itself, and it is of class "+string(h.Class))
	}
	if h.isKeystroke() {
		if h.Rule = RuleTerminalLine; len(g.held) >= maxHeldKeys {
			return dropped(h.Ruling, "too-many", "too many requests are waiting already")
		}
		g.held = append(g.held, h)
		return h.Ruling
	}
	if h.mute {
		h.Rule, h.Reason = RuleServerDriven, "its page sends every input in a message that says nothing, so only the control shows what will happen"
	}
	waiting := 0
	for i, other := range g.held {
		switch {
		case other.tab == h.tab && (other.identity == identity || other.card != 0 && isRenumbered(other.Op, h.Op)):
			if len(other.repeats) >= maxRepeats {
				effects.Rulings = append(effects.Rulings, dropped(other.repeats[0], "repeat", "the same request is waiting already"))
				other.repeats = other.repeats[1:]
			}
			// The agent's input may be what sent it this time, and then a call must wait for it.
			if other.repeats = append(other.repeats, h.Ruling); other.Own && !h.Own {
				other.Own, other.card, other.facts, other.prompted = false, 0, h.facts, h.prompted
			}
			return h.Ruling
		case h.Own && other.Own && other.card == 0 && other.key == key:
			// A page that saves its state again and again needs only the last to go.
			other.drop("superseded", "the page has sent a newer one", "", effects)
			g.held[i] = h
			return h.Ruling
		case other.Own == h.Own:
			waiting++
		}
	}
	if waiting >= maxHeld {
		return dropped(h.Ruling, "too-many", "too many requests are waiting already")
	}
	g.held = append(g.held, h)
	return h.Ruling
}

func (h *held) drop(rule, reason, approval string, effects *Effects) {
	for _, r := range append([]Ruling{h.Ruling}, h.repeats...) {
		r.Approval, r.Denied = approval, rule != "superseded"
		effects.Rulings = append(effects.Rulings, dropped(r, rule, reason))
	}
}

// isRenumbered is true of a message that is an earlier one again, under the socket's next number.
func isRenumbered(first, again wire.Operation) bool {
	isNumber := func(f wire.Field) bool {
		return (f.Name == "id" || cursorFields[strings.ToLower(f.Name)]) && wire.IsDigits(f.Value)
	}
	rest := func(op wire.Operation) []wire.Field { return slices.DeleteFunc(slices.Clone(op.Values), isNumber) }
	return first.Kind == wire.Message && first.Key() == again.Key() && slices.Equal(rest(first), rest(again))
}

// waits reports whether the same request is held now.
func (g *Gate) waits(op wire.Operation) bool {
	identity := op.Identity()
	return slices.ContainsFunc(g.held, func(h *held) bool { return h.identity == identity })
}

// Holding reports whether an Ask would bring a card.
func (g *Gate) Holding() bool { return len(g.askable()) > 0 }

// askable returns the held requests of one tab that a call must wait for.
func (g *Gate) askable() (batch []*held) {
	lineEnd := map[int]int{}
	for i, h := range g.held {
		if h.isKeystroke() && strings.ContainsAny(h.keys(), endsALine) {
			lineEnd[h.tab] = i + 1
		}
	}
	for i, h := range g.held {
		// Keys wait, unsent and unasked, for the end of their line.
		if !h.Own && h.card == 0 && (!h.isKeystroke() || i < lineEnd[h.tab]) && (batch == nil || batch[0].tab == h.tab) {
			batch = append(batch, h)
		}
	}
	return batch
}

func (g *Gate) nextCard() *Card {
	if batch := g.askable(); len(batch) > 0 {
		return g.show(batch)
	}
	return nil
}

// changedOwnCard returns a new card for the pages' own requests, if the one that is shown no longer has them all.
// It is a new card, so that a yes to the old one cannot reach what was added.
func (g *Gate) changedOwnCard() *Card {
	var batch []*held
	shown, grew := map[string]bool{}, false
	for _, h := range g.held {
		if key := h.key; h.Own && !shown[key] {
			batch, shown[key], grew = append(batch, h), true, grew || h.card == 0 || h.card != g.ownCard
		}
	}
	switch {
	case len(batch) == 0 && g.ownCard != 0:
		g.ownCard = 0
		return &Card{Own: true}
	case !grew:
		return nil
	}
	card := g.show(batch)
	card.Own, g.ownCard = true, card.ID
	return card
}

func (g *Gate) show(batch []*held) *Card {
	g.cards++
	card := &Card{ID: g.cards, Tab: batch[0].tab, Document: batch[0].document, Page: batch[0].page, Offers: []Choice{}}
	for _, h := range batch {
		h.card = card.ID
		card.Held = append(card.Held, h.Ruling)
		if core.Rank(h.Class) > core.Rank(card.Class) {
			card.Class, card.Rule, card.Reason = h.Class, h.Rule, h.Reason
		}
		if chosen := g.tabs[h.tab].chosen; !h.Own && len(chosen) > 1 && slices.ContainsFunc(chosen, func(one wire.Field) bool {
			return slices.ContainsFunc(h.Op.Values, func(f wire.Field) bool { return f.Value == one.Value })
		}) {
			h.chosen, card.Chosen = slices.Clone(chosen), slices.Clone(chosen)
		}
		if h.isKeystroke() {
			card.Line += h.keys()
		} else {
			card.Repeat = card.Repeat || g.sent[h.identity]
		}
	}
	// What an approved "Delete" sets off is no lesser thing for needing its own card.
	if t := g.tabs[card.Tab]; len(t.covers) > 0 && !batch[0].Own {
		if c := t.covers[len(t.covers)-1]; !c.spent() && !c.superseded && !c.askedAgain {
			card.Class = core.Stricter(card.Class, c.class)
		}
	}
	for _, choice := range []Choice{OnlyReads, IsHousekeeping} {
		if card.Class == core.Write && !slices.ContainsFunc(batch, func(h *held) bool { return g.markFor(h, choice) == nil }) {
			card.Offers = append(card.Offers, choice)
		}
	}
	return card
}

// Waiting lists the requests of a card, with their pages' repeats of them.
func (g *Gate) Waiting(card int) (ids []int) {
	for _, h := range g.held {
		if h.card == card {
			ids = append(ids, h.ID)
			for _, repeat := range h.repeats {
				ids = append(ids, repeat.ID)
			}
		}
	}
	return ids
}

// take removes and returns the held requests that pass a test.
func (g *Gate) take(test func(*held) bool) (taken []*held) {
	g.held = slices.DeleteFunc(g.held, func(h *held) bool {
		if test(h) {
			taken = append(taken, h)
			return true
		}
		return false
	})
	return taken
}

func (g *Gate) decide(d Decision, now time.Time, effects *Effects) {
	batch := g.take(func(h *held) bool { return h.card == d.Card && d.Card != 0 })
	if d.Card == g.ownCard {
		g.ownCard = 0
	}
	switch d.Choice {
	case Yes:
		g.approve(batch, d, now, effects)
	case OnlyReads, IsHousekeeping:
		g.mark(batch, d, now, effects)
	default:
		g.deny(batch, d, effects)
	}
}

func (g *Gate) approve(batch []*held, d Decision, now time.Time, effects *Effects) {
	class := core.Write
	for _, h := range batch {
		class = core.Stricter(class, h.Class)
	}
	for _, h := range batch {
		h.Approval, h.Class = d.Approval, class
		if g.release(h, d, now, effects) {
			if t := g.tabs[h.tab]; !h.Own {
				c := t.coverFor(d.Approval, class, now)
				c.choices = append(c.choices, h.chosen...)
				g.letOut(t, c, h.Op)
			}
			continue
		}
		// A page that gave up and tried again has made one request, not two.
		retried := slices.ContainsFunc(batch, func(other *held) bool { return other.key == h.key && !slices.Contains(d.Gone, other.ID) })
		if !retried {
			h.Action = Pass
			g.tickets = append(g.tickets, ticket{Ruling: h.Ruling, tab: h.tab, until: d.Until})
			effects.Redo = append(effects.Redo, h.Ruling)
		}
	}
}

// release sends a held request, or its newest repeat if its page has given up on it. It reports whether there was one.
func (g *Gate) release(h *held, d Decision, now time.Time, effects *Effects) (released bool) {
	slices.Reverse(h.repeats)
	delete(g.stopped, h.identity)
	for _, one := range append([]Ruling{h.Ruling}, h.repeats...) {
		r := h.Ruling
		r.ID, r.Op, r.Action, r.Leaves = one.ID, one.Op, Pass, one.Op.Kind == wire.Message
		switch {
		case slices.Contains(d.Gone, r.ID):
			r = dropped(r, "given-up", "its page had given up on it")
		case released, r.Op.Identity() != h.identity: // A renumbered one is not what the card showed.
			r = dropped(r, "repeat", "it repeats a request that was decided")
		case !r.Leaves:
			g.tickets = append(g.tickets, ticket{Ruling: r, tab: h.tab, digest: r.Op.Digest(), until: now.Add(ticketLife)})
		}
		released = released || r.Action == Pass
		effects.Rulings = append(effects.Rulings, r)
	}
	return released
}

// mark remembers what the owner said of a card's requests, and lets out all that waits and is covered by it.
func (g *Gate) mark(batch []*held, d Decision, now time.Time, effects *Effects) {
	for _, h := range batch {
		if entry := g.markFor(h, d.Choice); entry != nil {
			g.learn(*entry)
			effects.Marks = append(effects.Marks, *entry)
		}
	}
	g.held = append(batch, g.held...)
	for _, h := range g.take(func(h *held) bool {
		if h.card == d.Card {
			h.card = 0
		}
		h.facts.entry = g.entryFor(g.tabs[h.tab], h.facts, h.prompted, h.mute)
		return (h.card == 0 || h.Own) && h.facts.rule().Action == Pass
	}) {
		ruling := h.facts.rule()
		h.Rule, h.Reason, h.Class = ruling.Rule, ruling.Reason, ruling.Class
		g.notePass(g.tabs[h.tab], h.facts, ruling, h.mute)
		if !g.release(h, d, now, effects) && !h.Own {
			effects.Redo = append(effects.Redo, h.Ruling)
		}
	}
}

func (g *Gate) deny(batch []*held, d Decision, effects *Effects) {
	for _, h := range batch {
		h.drop("denied", d.Why, d.Approval, effects)
		if h.Own {
			g.refused[h.key] = true
			continue
		}
		t := g.tabs[h.tab]
		t.denied[h.key], t.covers = true, nil
		g.entered.deny(h.Op)
		// A form that was not submitted, a line that was not typed and a GET that was refused leave nothing behind.
		mayHoldIt := !h.Op.LoadsDocument() && !h.isKeystroke() && (h.facts.Cause > Viewing || !h.Op.Safe())
		t.barred = t.barred || mayHoldIt && d.Choice != Refused && t.document == h.document
	}
	// What the same page sent meanwhile may be the same change by another road.
	for _, h := range g.take(func(h *held) bool {
		return h.card == 0 && (h.Own && g.refused[h.key] || !h.Own && g.tabs[h.tab].barred)
	}) {
		h.drop("denied", d.Why, d.Approval, effects)
	}
	g.tickets = slices.DeleteFunc(g.tickets, func(t ticket) bool { return g.tabs[t.tab].barred && t.digest != "" })
}

func (g *Gate) withdraw(why string, effects *Effects) {
	for _, h := range g.take(func(*held) bool { return true }) {
		h.drop("withdrawn", why, "", effects)
		g.tabs[h.tab].denied[h.key] = !h.Own
	}
	for _, t := range g.tickets {
		if t.Approval != "" && !t.overdue {
			effects.Unsent = append(effects.Unsent, t.Ruling)
		}
	}
	g.tickets = nil
	for _, t := range g.tabs {
		// A person who takes the page over sees what it holds, and a reload would undo their work.
		t.covers, t.unanswered, t.barred = nil, false, false
	}
}
