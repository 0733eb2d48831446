package card

import (
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/store"
)

// MarkChoices are the answers that approve a card and stop the asking for its like. Each Name is a store.Choice.
func MarkChoices(a store.Approval) (choices []Choice) {
	for _, mark := range a.Marks() {
		label, hint := "This only reads", "Sends it, and stops asking about this request on this site, with other values too. "+
			"Other field names, a mutation or SQL that writes still ask."
		switch {
		case mark == store.ChoiceHousekeeping:
			label, hint = "This is housekeeping", "Sends it, and stops asking about this request on this site. "+
				"Only for state that serves the interface: layout, presence, locks, recovery drafts, read marks."
		case marksAControl(a):
			label, hint = "This control only looks", "Goes ahead, and stops asking about this control on this site. "+
				"The page's messages do not say what they do, so only you can tell."
		case a.Kind == store.KindAction:
			hint = "Goes ahead, and stops asking about this form's request on this site, with other values too. " +
				"Other field names, a mutation or SQL that writes still ask."
		}
		choices = append(choices, deciding(string(mark), label, "", "quiet", store.Decision{Approve: true, Choice: mark}).hinted(hint))
	}
	return choices
}

// marksAControl is true on a server-driven page, whose messages are known only by the control that sent them.
func marksAControl(a store.Approval) bool { return a.Rule == gate.RuleServerDriven }
