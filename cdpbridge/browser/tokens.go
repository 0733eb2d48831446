package browser

import "unicode"

// countTokens estimates what a line costs a model, erring high. It follows how
// byte-pair tokenizers split text; make bench holds it against a real one.
func countTokens(text string) int {
	const token = 12
	cost, run := token, 0
	previous := ' '
	for _, r := range text {
		switch {
		case r == ' ':
			if previous == ' ' {
				cost++
			}
		case r > 0xFFFF:
			cost += 3 * token
		case r > 0x7FF:
			cost += token + token/4
		case r > unicode.MaxASCII:
			cost += token / 2
		case unicode.IsDigit(r):
			if !unicode.IsDigit(previous) {
				run = 0
			}
			if run%3 == 0 {
				cost += token
			}
			if previous == ' ' {
				cost += token
			}
			run++
		case unicode.IsLetter(r):
			if !unicode.IsLetter(previous) || (unicode.IsUpper(r) && unicode.IsLower(previous)) {
				cost, run = cost+token, 0
			} else if run++; unicode.IsUpper(r) || run > 11 {
				cost += token / 2
			} else if run > 4 {
				cost += token / 4
			}
		default:
			cost += token * 5 / 6
		}
		previous = r
	}
	return (cost + token - 1) / token
}
