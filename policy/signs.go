package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/policy/internal/words"
)

// signs is what a request's own names say about it.
type signs struct {
	// finding is the class that it has if it is a write.
	finding
	// namesWrite is true when a verb, the method or a file says that it writes. Nothing excuses that.
	namesWrite bool
	// operations and path are cut into words; last is the path's last part that is not an id.
	operations, path [][]string
	last             []string
	endsInID         bool
	// fields are the request's, with JSON inside a value read out too.
	fields []Field
}

// noteWrite records a finding that names a write.
func (s *signs) noteWrite(f finding) {
	if f.raised() {
		s.namesWrite = true
		s.raise(f.class, f.word)
	}
}

var sqlWrite = regexp.MustCompile(`(?i)(?:^|;)\s*(?:(delete\s+from|drop\s+(?:table|database|schema|index|view|user)|truncate\s+table)|insert\s+into|update\s+\S+\s+set|(?:alter|create)\s+(?:table|database|user)|grant\s+\w+\s+on)\b`)

// signs reads a request that may carry a write by its method, or a socket message.
func (p Parsed) signs() signs {
	s := p.bareSigns()
	switch p.Method {
	case methodDelete:
		s.noteWrite(finding{Delete, p.Method})
	case methodPut, methodPatch:
		s.noteWrite(finding{Write, p.Method})
	}
	if p.graphQL.mutates {
		s.noteWrite(finding{Write, "mutation"})
	}
	// A socket's path was chosen once, for all its messages.
	if p.Kind != Message {
		s.readPath(p)
	}
	for _, operation := range s.operations {
		if !p.opensOrLeavesEditor(operation, s) {
			s.noteWrite(actionIn(operation))
		}
	}
	for _, f := range s.fields {
		if !p.graphQL.onlyQueries || !isGraphQLField(f.Name) {
			s.readField(f)
		}
	}
	s.readNouns(p)
	return s
}

func (p Parsed) bareSigns() signs {
	s := signs{finding: finding{class: Read}, fields: p.Fields}
	if s.path, s.endsInID = p.segments(); len(s.path) > 0 {
		s.last = s.path[len(s.path)-1]
	}
	for _, f := range p.Fields {
		if strings.HasPrefix(f.Value, `{"`) || strings.HasPrefix(f.Value, `[{`) {
			if inner, ok := flattenJSON([]byte(f.Value)); ok && !isGraphQLField(f.Name) && !code.editorField.Whole(leaf(f.Name)) && len(s.fields) < maxFields {
				s.fields = append(slices.Clip(s.fields), inner...)
			}
		}
	}
	p.Fields = s.fields
	for _, operation := range p.operations() {
		// A query's name is free text: DeleteDialogQuery deletes nothing.
		if !strings.HasPrefix(operation, "mutation") && slices.Contains(p.graphQL.names, operation) {
			continue
		}
		if tokens := words.Identifier(operation); len(tokens) > 0 {
			s.operations = append(s.operations, tokens)
		}
	}
	return s
}

func (s *signs) readPath(p Parsed) {
	if p.preparesDownload(*s) {
		return
	}
	for i, segment := range s.path {
		if i == len(s.path)-1 {
			s.noteWrite(actionIn(segment))
		} else if f := verbIn(segment, false); len(segment) <= 2 {
			s.noteWrite(f) // a longer one is a title
		}
	}
	// /account/delete and /password/change, but not /account/notes/delete.
	if n := len(s.path); n > 1 && s.namesWrite && len(s.last) == 1 && nounIn(s.path[n-2]).class == Account {
		s.raise(Account, strings.Join(s.path[n-2], "")+" "+s.word)
	}
}

func (s *signs) readField(f Field) {
	name := leaf(f.Name)
	switch {
	case f.File:
		if f.Value != "" {
			s.noteWrite(finding{Write, "file"})
		}
	case f.Incidental() || operationInName(f.Name) != "":
	case code.hintField.Whole(name):
		if len(f.Value) <= 40 {
			s.noteWrite(verbIn(words.Identifier(f.Value), false))
		}
	case oneOf(strings.Join(name, ""), "query", "sql", "statement", "q", "body") && sqlWrite.MatchString(f.Value):
		if sqlWrite.FindStringSubmatch(f.Value)[1] != "" {
			s.noteWrite(finding{Delete, "SQL"})
		}
		s.noteWrite(finding{Write, "SQL"})
	case f.Value != "false" && f.Value != "null" && f.Value != "[]":
		// A flag such as send_copy or remove_avatar rides on many forms, so only
		// a bare verb sets the class.
		outer, _, _ := strings.Cut(strings.ReplaceAll(f.Name, "[", "."), ".")
		for _, tokens := range [][]string{name, words.Identifier(outer)} {
			found := verbIn(tokens, false)
			if found.raised() && (len(tokens) > 2 || len(tokens) == 2 && found.class != Delete) {
				found.class = Write
			}
			if len(tokens) > 0 && !oneOf(tokens[0], "last", "can", "is", "has", "show", "include", "allow") && !oneOf(tokens[len(tokens)-1], "time", "date", "at", "by") {
				s.noteWrite(found)
			}
		}
	}
}

// readNouns sets the class from what is written to. That names no write by
// itself, since many APIs list /orders by POST.
func (s *signs) readNouns(p Parsed) {
	passwords := 0
	for _, f := range s.fields {
		tokens := words.Identifier(f.Name)
		if code.cardField.In(append(tokens, words.Identifier(f.Label)...)) != "" && (f.Value != "" || f.Secret) {
			s.raise(Purchase, f.Name)
		}
		if code.passwordField.In(tokens) != "" && (f.Value != "" || f.Secret) {
			if passwords++; passwords > 1 || slices.Contains(tokens, "new") {
				s.raise(Account, f.Name)
			}
		}
	}
	if p.Kind == Message || s.endsInID || s.class == Delete && nounIn(s.last).class != Account {
		return
	}
	n := len(s.path)
	noun := nounIn(s.last)
	if n > 1 && len(s.last) == 1 && code.creates[s.last[0]] && !noun.raised() {
		noun = nounIn(s.path[n-2]) // /orders/new
	}
	// An operation says more than the address that all operations share.
	if len(s.operations) == 0 || noun.class == Account || slices.ContainsFunc(s.operations, func(op []string) bool { return code.creates.In(op) != "" }) {
		s.raise(noun.class, noun.word)
	}
	if n > 1 && code.contact.Whole(s.last) && code.accountArea.Whole(s.path[n-2]) {
		s.raise(Account, strings.Join(s.last, " "))
	}
}

// getSigns reads a GET. Most verbs in one only open a form, so fewer count.
func (p Parsed) getSigns() signs {
	s := p.bareSigns()
	if p.graphQL.mutates {
		s.noteWrite(finding{Write, "mutation"})
	}
	acts := func(tokens []string, lists ...words.Names) {
		for _, list := range lists {
			if word := list.In(tokens); word != "" {
				s.noteWrite(finding{Write, word})
				s.noteWrite(actionIn(tokens))
			}
		}
		if f := actionIn(tokens); f.class == Delete && !code.weak[f.word] {
			s.noteWrite(f)
		}
	}
	for _, operation := range s.operations {
		if !code.listingVerb[operation[0]] && !oneOf(operation[0], "confirm", "view") {
			acts(operation, code.acts, code.actsAsOperation)
		}
	}
	values := 0
	for _, f := range s.fields {
		name := leaf(f.Name)
		if f.Value != "false" && code.acts.Whole(name) && !code.weak.Whole(name) {
			acts(name, code.acts)
		}
		if f.Value != "" && !code.pagingField.Whole(name) && !strings.HasPrefix(f.Name, "utm_") && !f.Incidental() {
			values++
		}
	}
	if code.staticEnding[p.ending()] || len(s.last) == 0 || values == 0 && p.isManualPage(s) {
		return s
	}
	// /delete and /delete_item?id=5 act; /docs/delete-a-branch is an article.
	if len(s.last) == 1 || code.acts.Whole(s.last) || len(s.last) == 2 && (values > 0 || s.endsInID) {
		acts(s.last, code.acts)
	}
	// /transfer?to=x&amount=5 has all it needs; /pay?invoice=5 shows a page.
	if f := verbIn(s.last, true); len(s.last) == 1 && values > 1 && oneOf(f.word, "send", "transfer", "pay", "buy", "save", "update", "set", "vote") {
		s.noteWrite(f)
	}
	return s
}

// isManualPage is true of a page about a command, such as /docs/cli/publish.
// In an app for documents, /docs/7/publish and /docs/plan/delete are deeds.
func (p Parsed) isManualPage(s signs) bool {
	_, host, _ := strings.Cut(p.origin, "://")
	subdomain, _, _ := strings.Cut(host, ".")
	return p.Kind == Navigation && len(p.Fields) == 0 && !slices.ContainsFunc(strings.Split(p.Path, "/"), isID) &&
		(slices.ContainsFunc(s.path[:len(s.path)-1], code.manual.Whole) ||
			(subdomain == "docs" || slices.Equal(s.path[0], []string{"docs"})) && actionIn(s.last).class != Delete && !oneOf(strings.Join(s.last, ""), "logout", "signout", "logoff"))
}
