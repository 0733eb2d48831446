package chores

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chaperone/chaperone/store"
)

func TestSettingADefaultMakesNoNewRow(t *testing.T) {
	l := newLibrary(t)
	key := func(values map[string]string) string {
		j, err := l.prepare(t.Context(), "expense", Request{Rows: []byte("title,amount\na,1\n"), Values: values})
		must(t, err)
		return j.rows[0].Loose
	}
	equal(t, key(map[string]string{"project": "Home"}), key(nil))
	equal(t, key(map[string]string{"project": "Work"}) == key(nil), false)
}

func TestNoHeadingOfTheResultsPassesForAParameter(t *testing.T) {
	l := newLibrary(t)
	run, err := l.store.CreateRun(t.Context(), store.Run{State: store.RunSucceeded})
	must(t, err)
	source := strings.Replace(expense, "parameters: [", "parameters: [{name: Note, optional: true}, {name: row_in_file, optional: true}, ", 1)
	kept, err := json.Marshal(plan{Source: source, Columns: []string{"title"}})
	must(t, err)
	must(t, l.store.CreateBatch(t.Context(), store.Batch{RunID: run.ID, Recipe: "expense", Plan: kept}, nil, false))
	var file strings.Builder
	must(t, l.Results(t.Context(), run.ID, "csv", &file))
	if !strings.Contains(file.String(), "title,result,run note,run row in file") {
		t.Error(file.String())
	}
}
