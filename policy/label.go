package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/policy/internal/words"
)

// maxText bounds how much of a page's text is read for one decision.
const maxText = 2000

// finding is a class, with the word that showed it.
type finding struct {
	class Class
	word  string
}

func (f *finding) raise(class Class, word string) {
	if class.rank() > f.class.rank() {
		*f = finding{class, word}
	}
}

func (f finding) raised() bool { return f.class.rank() > Read.rank() }

// label is a control's name or a sentence, with the listed phrases in it.
type label struct {
	tokens  []string
	matches []words.Match
	tags    words.Tag
}

func readLabel(text string) label {
	return labelOf(words.Tokens(text[:min(len(text), maxText)]))
}

func labelOf(tokens []string) label {
	matches := words.Find(tokens)
	return label{tokens, matches, words.Union(matches)}
}

func (l label) wordCount() (n int) {
	for _, token := range l.tokens {
		if token != "," {
			n++
		}
	}
	return n
}

// clause is a part of a label between commas or words like "and".
type clause struct {
	start   int
	matches []words.Match
	tags    words.Tag
}

func (l label) clauses() []clause {
	clauses := []clause{{}}
	for _, m := range l.matches {
		if m.Tag.Has(words.And) {
			clauses = append(clauses, clause{start: m.End})
			continue
		}
		last := &clauses[len(clauses)-1]
		last.matches = append(last.matches, m)
		last.tags |= m.Tag
	}
	return clauses
}

func (c clause) word(tag words.Tag) string {
	var found []string
	for _, m := range c.matches {
		if m.Tag.Has(tag) && len(found) < 3 {
			found = append(found, m.Text)
		}
	}
	return strings.Join(found, " ")
}

// pair reports whether two different phrases of the clause have the two tags.
func (c clause) pair(verb, object words.Tag) bool {
	for i, v := range c.matches {
		for j, o := range c.matches {
			if i != j && v.Tag.Has(verb) && o.Tag.Has(object) {
				return true
			}
		}
	}
	return false
}

// asked cuts the clause to what it asks for: nothing of "how to pay" or "do
// not send", and the first word of "delete without saving".
func (c clause) asked() clause {
	if len(c.matches) > 0 && c.matches[0].Start == c.start && c.matches[0].Tag.Has(words.Opener) {
		// In "Download löschen" the first word is the object.
		object := len(c.matches) == 2 && c.matches[0].Tag.Has(words.Read) && !c.matches[0].Tag.Has(words.Look)
		if !object || !c.matches[1].Tag.Has(words.Delete) || c.matches[1].Start != c.matches[0].End {
			return clause{}
		}
	}
	i := slices.IndexFunc(c.matches, func(m words.Match) bool { return m.Tag.Has(words.Not) })
	if i < 0 {
		return c
	}
	// Japanese puts the negation after its verb: 削除しない, 保存せずに削除.
	if m := c.matches[i]; m.Unspaced && i > 0 && c.matches[i-1].End == m.Start && !isHan(m.Text) {
		return clause{c.start, c.matches[i+1:], words.Union(c.matches[i+1:])}
	}
	// What is negated is the next phrase alone: "ohne Anmeldung kaufen" still buys.
	kept := slices.Clone(c.matches[:i])
	for j, m := range c.matches[i+1:] {
		if j > 0 || m.Start > c.matches[i].End {
			kept = append(kept, m)
		}
	}
	return clause{c.start, kept, words.Union(kept)}
}

var isHan = regexp.MustCompile(`^\p{Han}+$`).MatchString

var verbClasses = []struct {
	tag   words.Tag
	class Class
}{{words.Write, Write}, {words.Delete, Delete}, {words.Post, Post}, {words.Account, Account}, {words.Purchase, Purchase}}

// class is what a button with this label says it does.
func (l label) class() finding {
	found := finding{class: Read}
	for _, c := range l.clauses() {
		f := c.asked().class(l.tags, false)
		found.raise(f.class, f.word)
	}
	// A price turns "send", "subscribe" and "confirm" into spending.
	if found.class != Delete && l.hasPrice() && !l.tags.Has(words.Cancel|words.Opener) &&
		(found.class == Post || found.class == Write || l.tags.Has(words.Commit|words.Yes)) {
		found.raise(Purchase, strings.TrimSpace(found.word+" with a price"))
	}
	return found
}

var currencyWords = []string{"$", "usd", "eur", "gbp", "chf", "руб", "円", "元"}

func (l label) hasPrice() bool {
	return slices.ContainsFunc(l.tokens, isDigits) &&
		slices.ContainsFunc(l.tokens, func(t string) bool { return slices.Contains(currencyWords, t) })
}

// class judges one clause; all holds the tags of its whole label. In a
// sentence a verb need not come first.
func (c clause) class(all words.Tag, sentence bool) finding {
	found := finding{class: Read}
	both := func(class Class, verb, object words.Tag) {
		if c.pair(verb, object) {
			found.raise(class, c.word(verb|object))
		}
	}
	both(Delete, words.Clear, words.Stored)
	both(Write, words.Cancel, words.Commitment)
	both(Account, words.Cancel|words.Delete|words.Change, words.Plan)
	both(Account, words.Change|words.Set|words.Delete, words.Identity)
	both(Account, words.Change, words.Contact)

	undoes := c.tags.Has(words.Cancel | words.Delete)
	if !undoes {
		both(Purchase, words.Commit, words.Money|words.Plan)
		both(Post, words.Commit|words.Add, words.Message)
	}
	for i, m := range c.matches {
		switch {
		case m.Tag.Has(words.Noun) && (c.tags.Has(words.Look) || m.Start != c.start && !m.Unspaced && !sentence):
			continue
		case m.Tag.Has(words.Noun) && undoes && !m.Tag.Has(words.Delete):
			continue // "delete comment" posts nothing
		case m.Tag.Has(words.Delete) && c.tags.Has(words.View) && !all.Has(words.Stored) && len(c.matches) <= 3:
			continue // "remove filter"
		case i > 0 && c.matches[i-1].Tag.Has(words.Cancel) && c.matches[i-1].End == m.Start && !sentence:
			continue // "undo send"
		}
		for _, verb := range verbClasses {
			if m.Tag.Has(verb.tag) {
				found.raise(verb.class, m.Text)
			}
		}
	}
	return found
}

var sentenceEnd = regexp.MustCompile(`[^.!?。！？\n]+[.!?。！？]?`)

// promptClass is what saying yes to this text would do. With mayBeNotice, text
// that neither asks nor warns is taken as a report of what has happened.
func promptClass(text string, mayBeNotice bool) finding {
	text = text[:min(len(text), maxText)]
	asked, told := finding{class: Read}, finding{class: Read}
	warns := false
	for _, sentence := range sentenceEnd.FindAllString(text, -1) {
		l := readLabel(sentence)
		if slices.Contains(l.tokens, "cookies") || slices.Contains(l.tokens, "cookie") {
			continue // a consent banner speaks of sharing and sending, and does neither
		}
		whole := clause{matches: l.matches, tags: l.tags}
		f := whole.class(l.tags, true)
		// Nouns abound in a sentence, so a word of deleting settles it.
		if l.tags.Has(words.Deleting) && !l.tags.Has(words.Delete) {
			f = finding{Delete, whole.word(words.Deleting)}
		}
		if l.tags.Has(words.Paying) {
			f.raise(Purchase, whole.word(words.Paying))
		}
		if l.tags.Has(words.Posting) && !f.raised() {
			f.raise(Post, whole.word(words.Posting))
		}
		question := strings.ContainsAny(sentence, "?？")
		warns = warns || question || l.tags.Has(words.Warning)
		if question || f.class == Purchase && l.tags.Has(words.Paying) {
			asked.raise(f.class, f.word)
		} else if !told.raised() {
			told = f
		}
	}
	switch {
	case mayBeNotice && !warns:
		return finding{class: Read}
	case asked.raised():
		return asked
	}
	return told
}
