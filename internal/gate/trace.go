package gate

import "fmt"

// TraceLine is one line of a recorded trace: an event, and what the gate made of it.
type TraceLine struct {
	Event
	Effects []string `json:"effects,omitempty"`
}

// Summary says what became of which request, without the reasons, which may be reworded.
func (e Effects) Summary() (lines []string) {
	for _, r := range e.Rulings {
		outcome := [...]string{Hold: "held", Pass: "passed", Drop: "dropped"}[r.Action]
		if r.Action == Pass && r.Approval != "" {
			outcome = "approved"
		}
		lines = append(lines, fmt.Sprint(outcome, " ", r.ID))
	}
	if e.Card != nil {
		lines = append(lines, fmt.Sprintf("card %d of class %s with %d", e.Card.ID, e.Card.Class, len(e.Card.Held)))
	}
	for _, r := range e.Unsent {
		lines = append(lines, fmt.Sprint("unsent ", r.ID))
	}
	for _, r := range e.Redo {
		lines = append(lines, fmt.Sprint("redo ", r.ID))
	}
	return lines
}
