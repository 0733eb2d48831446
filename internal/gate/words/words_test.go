package words

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
)

func TestTokensAndIdentifiers(t *testing.T) {
	if got := strings.Join(Tokens("Schließen, Ré\u00adserver №5 (削除) 9€"), " "); got != "schliessen , reserver # 5 削 除 9 $" {
		t.Errorf("got %s", got)
	}
	if got := strings.Join(Identifier("__CSRFToken do[saveURLs2] löschen"), " "); got != "csrf token do save urls loschen" {
		t.Errorf("got %s", got)
	}
}

func TestEveryLanguageHasEveryClassAndEveryEntryIsFound(t *testing.T) {
	files, _ := fs.Glob(lists, "lists/??.txt")
	if len(files) < 10 {
		t.Fatalf("only %d languages", len(files))
	}
	for _, file := range files {
		var all Tag
		eachEntry(file, func(section, entry string) {
			all |= sections[section]
			if found := Find(Tokens(entry)); len(found) != 1 || !found[0].Tag.Has(sections[section]) {
				t.Errorf("%s: %q of [%s] is found as %+v", file, entry, section, found)
			}
		})
		if want := Delete | Purchase | Post | Account | Write | Secret | Bypass | Yes | Cancel; all&want != want {
			t.Errorf("%s lacks a class", file)
		}
	}
}

func FuzzWords(f *testing.F) {
	f.Add("Don't deleteAll, 削除しない ﷺ")
	f.Fuzz(func(t *testing.T, text string) {
		for _, tokens := range [][]string{Tokens(text), Identifier(text)} {
			if slices.Contains(tokens, "") {
				t.Fatalf("an empty token in %q", tokens)
			}
			end := 0
			for _, m := range Find(tokens) {
				if m.Start < end || m.End <= m.Start || m.End > len(tokens) {
					t.Fatalf("match %+v in %q", m, tokens)
				}
				end = m.End
			}
		}
	})
}
