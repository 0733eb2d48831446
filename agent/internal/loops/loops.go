// Package loops notices a model that goes round in circles. Turns count as the
// same only if their results are too, so paging through a list is never a loop.
package loops

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
)

const longestCycle = 4

// Every snapshot has new refs, which are no sign of progress.
var ref = regexp.MustCompile(`\be\d+\b`)

// Detector watches the turns of one run.
type Detector struct {
	// Limit is how many identical turns bring a warning.
	Limit int

	turn []byte
	seen [][sha256.Size]byte
}

// Call adds a call to the current turn.
func (d *Detector) Call(tool, args, result string, pageChanged bool) {
	// On one page, different refs are different controls, however alike.
	if pageChanged {
		args = ref.ReplaceAllString(args, "e")
	}
	d.turn = fmt.Appendf(d.turn, "%q%q%q", tool, args, ref.ReplaceAllString(result, "e"))
}

// EndTurn returns a warning for the model, or "".
func (d *Detector) EndTurn() string {
	d.seen, d.turn = append(d.seen, sha256.Sum256(d.turn)), nil
	if d.repeats(1, d.Limit) {
		return fmt.Sprintf("Warning: the same call has had the same result %d times in a row. Try another way, or answer with what stops you.", d.Limit)
	}
	for period := 2; period <= longestCycle; period++ {
		if d.repeats(period, 2) && !d.repeats(1, period) {
			return fmt.Sprintf("Warning: your last %d turns repeat the %[1]d before them, with the same results. Try another way, or answer with what stops you.", period)
		}
	}
	return ""
}

func (d *Detector) repeats(period, times int) bool {
	if len(d.seen) < period*times {
		return false
	}
	recent := d.seen[len(d.seen)-period*times:]
	return slices.Equal(recent[period:], recent[:len(recent)-period])
}
