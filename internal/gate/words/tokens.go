package words

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Tokens cuts text into lower-case words without accents. Chinese and Japanese
// have no spaces, so each of their characters is a token. Punctuation that
// parts clauses becomes ",", a currency sign "$", and a number sign "#".
func Tokens(text string) []string {
	var (
		tokens []string
		word   strings.Builder
	)
	flush := func() {
		if word.Len() > 0 {
			tokens = append(tokens, word.String())
			word.Reset()
		}
	}
	for _, r := range norm.NFKC.String(strings.ReplaceAll(text, "№", "#")) {
		switch {
		case unicode.In(r, unicode.Cf, unicode.Mn): // invisible, so it must not split a word
		case isCJK(r):
			flush()
			tokens = append(tokens, string(r))
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			word.WriteString(fold(r))
		default:
			flush()
			if mark := markOf(r); mark != "" {
				tokens = append(tokens, mark)
			}
		}
	}
	flush()
	return tokens
}

func markOf(r rune) string {
	switch {
	case strings.ContainsRune(",;:.!?&+/|、。\n", r):
		return ","
	case unicode.Is(unicode.Sc, r):
		return "$"
	case r == '#' || r == '🗑':
		return string(r)
	}
	return ""
}

func isCJK(r rune) bool {
	return r >= 0x2E80 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana))
}

func fold(r rune) string {
	switch r = unicode.ToLower(r); {
	case r < 0x80 || r == 'й':
		return string(r)
	case r == 'ß':
		return "ss"
	case r == 'œ':
		return "oe"
	}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(string(r)))
}

// Identifier cuts a name from code, such as deleteUser2 or do[save], into lower-case words.
func Identifier(name string) []string {
	var tokens []string
	start, ascii := -1, true
	var previous rune
	cut := func(end int) {
		if start >= 0 && ascii {
			tokens = append(tokens, strings.ToLower(name[start:end]))
		} else if start >= 0 {
			tokens = append(tokens, Tokens(name[start:end])...)
		}
		start, ascii = -1, true
	}
	for i, r := range name {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && (unicode.IsLower(previous) || startsWord(name[i:])) {
			cut(i)
		}
		if unicode.IsLetter(r) {
			if start < 0 {
				start = i
			}
			ascii = ascii && r < 0x80
		}
		previous = r
	}
	cut(len(name))
	return tokens
}

// startsWord finds the T in CSRFToken, but not the L in URLs.
func startsWord(s string) bool {
	return len(s) > 2 && unicode.IsLower(rune(s[1])) && unicode.IsLower(rune(s[2]))
}

// IsASCII is true of text without accents or other scripts.
func IsASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}
