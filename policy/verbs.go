package policy

import (
	"slices"
	"strings"

	"github.com/chaperone/chaperone/policy/internal/words"
)

// verbIn finds the strictest verb of writing in a name. Verbs that are often
// nouns, such as "share" or "archive", count only withWeak.
func verbIn(tokens []string, withWeak bool) (found finding) {
	lists := []struct {
		names words.Names
		class Class
	}{{code.write, Write}, {code.delete, Delete}, {code.post, Post}, {code.account, Account}, {code.purchase, Purchase}}
	var weak finding
	for i := 0; i < len(tokens); i++ {
		candidates := []string{tokens[i], gluedVerb(tokens[i])}
		if i+1 < len(tokens) {
			candidates = append([]string{tokens[i] + tokens[i+1]}, candidates...)
		}
	candidates:
		for n, word := range candidates {
			for _, list := range lists {
				if !list.names[word] {
					continue
				}
				if !code.weak[word] {
					found.raise(list.class, word)
				} else if withWeak {
					weak.raise(list.class, word)
				}
				if n == 0 && len(candidates) == 3 {
					i++
				}
				break candidates
			}
		}
	}
	// In deleteReply the weak verb is the object.
	if found.class != Delete {
		found.raise(weak.class, weak.word)
	}
	return found
}

// gluedVerb finds the verb in "deletefile" and "mediaupload", but none in "deleted" or "updatedat".
func gluedVerb(token string) string {
	if len(token) < 7 {
		return ""
	}
	for verb := range code.glued {
		if rest, ok := strings.CutPrefix(token, verb); ok && len(rest) >= 3 && rest[0] != 'd' && !strings.HasPrefix(rest, "ed") && rest != "ing" && rest != "ers" {
			return verb
		}
	}
	for verb := range code.glued {
		if rest, ok := strings.CutSuffix(token, verb); ok && len(rest) >= 2 && rest != "last" && rest != "un" {
			return verb
		}
	}
	return ""
}

// actionIn judges an operation or the end of a path, which may be in any language.
func actionIn(tokens []string) finding {
	// getUpdate and listTrash read, whatever follows, unless they go on to a second deed.
	if len(tokens) > 1 && code.listingVerb[tokens[0]] && !slices.Contains(tokens, "and") && !slices.Contains(tokens, "or") {
		return verbIn(tokens, false)
	}
	found := verbIn(tokens, true)
	if !found.raised() {
		for _, m := range words.Find(tokens) {
			for _, verb := range verbClasses {
				if m.Tag.Has(verb.tag) && !m.Tag.Has(words.Noun) {
					found.raise(verb.class, m.Text)
				}
			}
			if m.Tag.Has(words.Save) && !isASCII(m.Text) {
				found.raise(Write, m.Text)
			}
		}
	}
	if found.class == Write && code.creates.In(tokens) != "" {
		f := nounIn(tokens[len(tokens)-1:])
		found.raise(f.class, f.word)
	}
	if word := code.accountNoun.In(tokens); word != "" && found.raised() {
		found.raise(Account, found.word+" "+word)
	}
	if word := code.contact.In(tokens); word != "" && oneOf(found.word, "update", "change", "set") {
		found.raise(Account, found.word+" "+word)
	}
	return found
}

func nounIn(tokens []string) finding {
	word := strings.Join(tokens, "")
	switch {
	case code.purchaseNoun[word]:
		return finding{Purchase, word}
	case code.accountNoun[word]:
		return finding{Account, word}
	case code.postNoun[word]:
		return finding{Post, word}
	}
	return finding{}
}
