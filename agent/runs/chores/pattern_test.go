package chores

import (
	"testing"

	"github.com/chaperone/chaperone/agent/recipe"
	"github.com/chaperone/chaperone/store"
)

func TestAPatternPutsAnotherRowIntoTheCard(t *testing.T) {
	r, err := recipe.Parse([]byte(`version: 1
name: order
sites: [example.com]
parameters: [{name: item}, {name: count}, {name: price}, {name: memo, optional: true}, {name: kind}, {name: rush, kind: boolean}]
steps:
  - {do: open, url: "https://example.com/{{item}}"}
  - {do: type, target: {role: textbox, name: Each}, text: "{{price}}"}
  - {do: type, target: {role: textbox, name: How many}, text: "{{count}}"}
  - {do: type, target: {role: textbox, name: Remark}, text: "{{memo}}"}
  - {do: choose, target: {role: combobox, name: Sort}, values: ["{{kind}}"]}
  - {do: tick, target: {role: checkbox, name: Urgent}, text: "{{rush}}"}
`))
	must(t, err)
	card := store.Approval{URL: "https://example.com/example", Requests: []store.HeldRequest{{URL: "https://example.com/example/order?v=1"}}, Fields: []store.Field{
		{Name: "page", Value: "1", Hidden: true}, {Name: "other", Value: ""},
		{Label: "How many", Value: "1"}, {Label: "Each", Value: "1"}, {Label: "Remark"},
		{Label: "Sort", Value: "Tools (3)", Options: []store.ListOption{{Label: "Tools", Value: "3"}, {Label: "Food", Value: "7"}}},
		{Name: "subject", Value: "One example, no examples"}, {Label: "Urgent", Value: "on"},
	}}
	own := map[string]string{"item": "example", "count": "1", "price": "1", "memo": "", "kind": "Tools", "rush": "true"}
	p := patternOf(card, r, []string{"item", "count", "price", "memo", "kind", "rush"}, own)
	equal(t, p.card(own), card)

	other := p.card(map[string]string{"item": "a b", "count": "2", "price": "9", "memo": "soon", "kind": "food", "rush": "false"})
	shown := []string{other.URL, other.Requests[0].URL}
	for _, field := range other.Fields {
		shown = append(shown, field.Value)
	}
	equal(t, shown, []string{"https://example.com/a%20b", "https://example.com/a%20b/order?v=1", "1", "", "2", "9", "soon", "Food (7)", "One a b, no examples"})
}
