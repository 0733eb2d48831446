package policy

import (
	"slices"
	"strings"

	"github.com/chaperone/chaperone/policy/internal/words"
)

// recogniseRead says what kind of read the request is, if it is one. The
// caller has checked that it names no write.
func (p Parsed) recogniseRead(s signs, typed []string) (what string, ok bool) {
	switch {
	case p.body == partialBody:
		return "", false
	case p.graphQL.onlyQueries:
		return "a GraphQL query", true
	case oneOf(p.Method, "propfind", "report", "search", "query"):
		return "a reading method", true
	case p.preparesDownload(s):
		return "preparing a download", true
	}
	if p.Kind == Script && len(s.operations) == 1 && s.hasOnlyASearchTerm() {
		return "a search", true
	}
	// Where there is an operation, it says what happens, and the path does not.
	names := s.operations
	if len(names) == 0 {
		if p.Kind == Message {
			return "", false
		}
		if what, ok := p.readByFields(s); ok {
			return what, true
		}
		// /index.php is where everything goes, and /list/5 is one list.
		if s.endsInID || len(s.last) == 0 || slices.Equal(s.last, []string{"index"}) {
			return "", false
		}
		names = [][]string{s.last}
	}
	for _, name := range names {
		// Beside call=medialist, do=media only says which part of the site asks.
		area := strings.Join(name, "")
		if len(area) > 3 && slices.ContainsFunc(names, func(other []string) bool {
			rest, found := strings.CutPrefix(strings.Join(other, ""), area)
			return found && rest != ""
		}) {
			continue
		}
		if what = p.readNamed(name, s, typed); what == "" {
			return "", false
		}
	}
	return what, true
}

func (p Parsed) readNamed(name []string, s signs, typed []string) string {
	first, last := name[0], name[len(name)-1]
	// Operations are often one word, such as qsearch or medialist.
	endsIn := func(word string) bool { return len(s.operations) > 0 && strings.HasSuffix(last, word) }
	switch {
	case code.notListing.In(name) != "":
	case len(s.operations) > 0 && p.opensOrLeavesEditor(name, s):
		if first != "edit" || !carriesTyped(s.fields, typed) {
			return "opening or leaving an editor"
		}
	case code.preview[first] || code.preview[last]:
		return "a preview"
	case slices.ContainsFunc(s.fields, isDocument): // a wiki may have a page named "search"
	case code.search[first] || code.search[last] || endsIn("search"):
		// With a name of its own, a filter is being stored.
		if !oneOf(last, "filter", "query") || !s.hasValueIn(words.Names{"name": true, "title": true}) {
			return "a search"
		}
	case code.listingVerb[first] || code.listingNoun[last] || endsIn("list"):
		others := slices.DeleteFunc(slices.Clone(s.fields), func(f Field) bool { return isQueryField(f.Name) })
		// "list" alone may be the thing that an item is added to.
		isVerb := code.listingVerb[first] && (first != "list" || len(name) > 1)
		if !carriesTyped(others, typed) && (isVerb || !(signs{fields: others}).hasValueIn(code.contentField)) {
			return "a listing"
		}
	}
	return ""
}

// hasOnlyASearchTerm is true of call=linkwiz&q=rota: whatever the operation is called, it looks something up.
func (s signs) hasOnlyASearchTerm() bool {
	rest := slices.DeleteFunc(slices.Clone(s.fields), func(f Field) bool { return f.Incidental() || code.operationField.Whole(leaf(f.Name)) })
	return len(rest) == 1 && oneOf(rest[0].Name, "q", "term")
}

// isDocument leaves out "text", which is also what a search looks for.
func isDocument(f Field) bool {
	name := leaf(f.Name)
	return f.Value != "" && code.editorField.Whole(name) && !oneOf(strings.Join(name, ""), "text", "source")
}

func isQueryField(name string) bool {
	tokens := words.Identifier(name)
	return code.queryField.In(tokens) != "" || code.pagingField.Whole(leaf(name))
}

// readByFields knows a read whose address says nothing.
func (p Parsed) readByFields(s signs) (string, bool) {
	switch {
	case len(s.last) > 0 && s.last[len(s.last)-1] == "redirect" && s.hasOnly(code.redirectField):
		return "a redirect", true
	case (len(s.last) == 0 || oneOf(s.last[0], "index")) && s.hasOnly(code.queryField, code.pagingField) && s.hasValueIn(code.queryField):
		return "a search", true
	case !s.endsInID && s.hasOnly(code.queryField, code.pagingField) && s.hasValueIn(pageNumbers):
		return "a listing", true
	}
	return "", false
}

var pageNumbers = words.Names{"page": true, "offset": true, "cursor": true}

// opensOrLeavesEditor tells do=edit and do=cancel around a text editor from an
// edit that is stored and an order that is cancelled.
func (p Parsed) opensOrLeavesEditor(operation []string, s signs) bool {
	if p.Kind != Navigation && p.Kind != Frame {
		return false
	}
	switch strings.Join(operation, "") {
	case "edit":
		return s.hasOnly(code.locatorField, code.operationField)
	case "cancel", "canceledit":
		nearCommitment := slices.ContainsFunc(s.path, func(segment []string) bool { return code.commitment.In(segment) != "" })
		hasEditor := false
		for _, f := range s.fields {
			nearCommitment = nearCommitment || code.commitment.In(words.Identifier(f.Name)) != ""
			hasEditor = hasEditor || code.editorField.Whole(leaf(f.Name))
		}
		return hasEditor && !nearCommitment
	}
	return false
}

// preparesDownload is true of a bare POST to an address such as /archive/main.zip.
func (p Parsed) preparesDownload(s signs) bool {
	return p.Method == methodPost && code.downloadEnding[p.ending()] && s.hasOnly() && len(s.path) > 1 &&
		slices.ContainsFunc(s.path[:len(s.path)-1], code.download.Whole) &&
		!slices.ContainsFunc(s.path[:len(s.path)-1], func(segment []string) bool { return verbIn(segment, false).raised() })
}

func (s signs) hasValueIn(names words.Names) bool {
	return slices.ContainsFunc(s.fields, func(f Field) bool { return f.Value != "" && names.Whole(leaf(f.Name)) })
}

// hasOnly reports whether each field that says anything is in one of the lists.
func (s signs) hasOnly(lists ...words.Names) bool {
	return !slices.ContainsFunc(s.fields, func(f Field) bool {
		name := leaf(f.Name)
		outer, _, _ := strings.Cut(f.Name, "[")
		return f.Value != "" && !f.Incidental() &&
			!slices.ContainsFunc(lists, func(list words.Names) bool { return list.Whole(name) || list[outer] })
	})
}

// carriesTyped reports whether a value that the agent typed is in the fields.
// A very short one must be the whole value, or it would be found everywhere.
func carriesTyped(fields []Field, typed []string) bool {
	if len(typed) == 0 {
		return false
	}
	values := make([]string, 0, len(fields))
	for _, f := range fields {
		if !f.Incidental() {
			values = append(values, strings.ToLower(squeeze(f.Value)))
		}
	}
	return slices.ContainsFunc(typed, func(text string) bool {
		text = strings.ToLower(squeeze(text))
		return text != "" && slices.ContainsFunc(values, func(value string) bool {
			return value == text || len(text) >= 3 && strings.Contains(value, text)
		})
	})
}
