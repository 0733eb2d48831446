// Package words finds listed words and phrases in text. The lists are data
// files: one for each language, and one for the names that programs use.
// lists/README.md says what each section means.
package words

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/chaperone/chaperone/internal/core"
)

// Tag is a set of the sections that list a phrase.
type Tag uint64

// The sections of the languages' lists.
const (
	Delete Tag = 1 << iota
	Purchase
	Post
	Account
	Write
	Save
	Read
	Harmless
	Clear
	Cancel
	Change
	Set
	Commit
	Add
	View
	Stored
	Identity
	Contact
	Plan
	Money
	Message
	Commitment
	Look
	Opener
	Not
	And
	Yes
	Okay
	Warning
	Deleting
	Paying
	Posting
	Secret
	Bypass
	Challenge
	Draft
	Shows
	Browses
	Commits
	// Noun marks an entry written with ~: a verb that is just as often a noun.
	Noun
)

var sections = map[string]Tag{
	"delete": Delete, "purchase": Purchase, "post": Post, "account": Account, "write": Write, "save": Save,
	"read": Read, "harmless": Harmless, "clear": Clear, "cancel": Cancel, "change": Change, "set": Set,
	"commit": Commit, "add": Add, "view": View, "stored": Stored, "identity": Identity, "contact": Contact,
	"plan": Plan, "money": Money, "message": Message, "commitment": Commitment, "look": Look, "opener": Opener,
	"not": Not, "and": And, "yes": Yes, "okay": Okay, "warning": Warning, "deleting": Deleting, "paying": Paying,
	"posting": Posting, "secret": Secret, "bypass": Bypass, "challenge": Challenge, "draft": Draft,
	"shows": Shows, "browses": Browses, "commits": Commits,
}

// Has reports whether the two sets meet.
func (t Tag) Has(other Tag) bool { return t&other != 0 }

// Match is a listed phrase, at tokens[Start:End].
type Match struct {
	Tag        Tag
	Start, End int
	Text       string
	// Unspaced is true in Chinese and Japanese, where word order says less.
	Unspaced bool
}

//go:embed lists/*.txt
var lists embed.FS

const codeList = "lists/code.txt"

// phrases holds every entry, and with no tag each start of a longer one.
// All languages share it, since a page's stated language is often wrong.
var phrases = sync.OnceValue(func() map[string]Tag {
	all := map[string]Tag{}
	files, _ := fs.Glob(lists, "lists/??.txt")
	for _, file := range files {
		eachEntry(file, func(section, entry string) {
			tag, ok := sections[section]
			if !ok {
				panic(fmt.Sprintf("%s has the unknown section %q", file, section))
			}
			if strings.HasPrefix(entry, "~") {
				tag |= Noun
			}
			key := ""
			for _, token := range Tokens(entry) {
				all[key] |= 0
				key = join(key, token)
			}
			all[key] |= tag
		})
	}
	return all
})

func join(phrase, token string) string {
	if phrase == "" {
		return token
	}
	return phrase + " " + token
}

func eachEntry(file string, visit func(section, entry string)) {
	data, err := lists.ReadFile(file)
	if err != nil {
		panic(err)
	}
	section := ""
	for line := range strings.Lines(string(data)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		if header, ok := strings.CutPrefix(line, "["); ok {
			section, line, _ = strings.Cut(header, "]")
		}
		for entry := range strings.SplitSeq(line, ",") {
			if entry = strings.TrimSpace(entry); entry != "" {
				visit(section, entry)
			}
		}
	}
}

// Find returns the listed phrases in tokens, left to right. The longest wins,
// so that "post code" hides "post".
func Find(tokens []string) []Match {
	all := phrases()
	var matches []Match
	for start := 0; start < len(tokens); {
		best := Match{Start: start, End: start + 1}
		if tokens[start] == "," {
			best.Tag = And
		}
		key := ""
		for end := start; end < len(tokens); end++ {
			key = join(key, tokens[end])
			tag, ok := all[key]
			if !ok {
				break
			}
			if tag != 0 {
				best.Tag, best.End, best.Text = tag, end+1, key
			}
		}
		if first, _ := utf8.DecodeRuneInString(best.Text); isCJK(first) {
			best.Unspaced, best.Text = true, strings.ReplaceAll(best.Text, " ", "")
		}
		if best.Tag != 0 {
			matches = append(matches, best)
		}
		start = best.End
	}
	return matches
}

// Union returns all the tags of the matches.
func Union(matches []Match) (all Tag) {
	for _, m := range matches {
		all |= m.Tag
	}
	return all
}

// Names is one section of the list of names that programs use.
type Names map[string]bool

var code = sync.OnceValue(func() map[string]Names {
	all := map[string]Names{}
	eachEntry(codeList, func(section, entry string) {
		if all[section] == nil {
			all[section] = Names{}
		}
		all[section][entry] = true
	})
	return all
})

// Code returns a section of lists/code.txt. It panics if there is none.
func Code(section string) Names {
	names, ok := code()[section]
	if !ok {
		panic(fmt.Sprintf("%s has no section %q", codeList, section))
	}
	return names
}

// Whole reports whether the tokens, run together, are a listed name.
func (n Names) Whole(tokens []string) bool { return n[strings.Join(tokens, "")] }

// In returns the first listed name among the tokens, alone or run together
// with its neighbour (log, out), or "".
func (n Names) In(tokens []string) string {
	for i, token := range tokens {
		if i+1 < len(tokens) && n[token+tokens[i+1]] {
			return token + tokens[i+1]
		}
		if n[token] {
			return token
		}
	}
	return ""
}

// Class returns the class that a phrase with these tags gives to a button, or "".
func (t Tag) Class() (class core.Class) {
	for tag, named := range map[Tag]core.Class{Write: core.Write, Delete: core.Delete, Post: core.Post, Account: core.Account, Purchase: core.Purchase} {
		if t.Has(tag) {
			class = core.Stricter(class, named)
		}
	}
	return class
}
