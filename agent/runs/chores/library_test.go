package chores

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/chaperone/chaperone/agent/recipe"
	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/store"
)

const expense = `version: 1
name: expense
sites: [example.com]
parameters: [{name: title}, {name: amount, kind: number}, {name: project, default: Home}]
steps:
  - {do: open, url: "https://example.com/{{project}}"}
  - {do: type, target: {role: textbox, name: Title}, text: "{{title}} {{amount}}"}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func refusedWith(t *testing.T, err error, text string) {
	t.Helper()
	if _, ok := errors.AsType[*runs.Error](err); !ok || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a refusal with %q", err, text)
	}
}

// newLibrary has the recipe expense, and no browser.
func newLibrary(t *testing.T) *Library {
	dir := t.TempDir()
	db, err := store.Open(filepath.Join(dir, "test.db"))
	must(t, err)
	manager, err := runs.New(t.Context(), runs.Config{Store: db})
	must(t, err)
	l, err := New(t.Context(), Config{Store: db, Runs: manager, Dir: filepath.Join(dir, "recipes")})
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(l.Close(), manager.Close(), db.Close())) })
	_, err = l.Put(t.Context(), "", []byte(expense), []string{"https://EXAMPLE.com/", "other.example"}, false)
	must(t, err)
	return l
}

func (l *Library) byHand(t *testing.T, name, source string) {
	must(t, os.WriteFile(filepath.Join(string(l.dir), name), []byte(source), 0o600))
}

func TestNamesStayInTheFolder(t *testing.T) {
	l := newLibrary(t)
	for _, name := range []string{"../up", "a/b", `a\b`, ".hidden", "NUL", "com1.x", "a:b", strings.Repeat("𝒜", 64), "expense", "Expense"} {
		_, err := l.Put(t.Context(), name, []byte(expense), nil, name == "Expense")
		refusedWith(t, err, "name")
	}
	l.byHand(t, "../outside.yaml", expense)
	if _, err := l.Get(t.Context(), "../outside"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a file outside the folder: %v", err)
	}
	copied, err := l.Put(t.Context(), "2026", []byte(expense), nil, false)
	must(t, err)
	equal(t, copied.Source, strings.Replace(expense, "name: expense", `name: "2026"`, 1))
	left, err := os.ReadDir(string(l.dir))
	must(t, err)
	equal(t, len(left), 2)
}

func TestABrokenFileIsListedAndKept(t *testing.T) {
	l, broken := newLibrary(t), strings.Replace(expense, "do: type", "doo: type", 1)
	l.byHand(t, "draft.yaml", broken)
	l.byHand(t, "other.yml", expense)
	_, err := l.Put(t.Context(), "draft", []byte(expense), nil, false)
	refusedWith(t, err, "already")
	_, err = l.Put(t.Context(), "expense", []byte(broken), nil, true)
	refusedWith(t, err, "line 7")
	refusedWith(t, l.Check(t.Context(), "draft", Request{}), "line 7")
	entries, err := l.List(t.Context())
	must(t, err)
	if len(entries) != 3 || !strings.Contains(entries[0].Error, "line 7") || entries[1].Error != "" || !strings.Contains(entries[2].Error, "rename") {
		t.Errorf("%+v", entries)
	}
	draft, err := l.Get(t.Context(), "draft")
	must(t, err)
	equal(t, draft.Source, broken)
}

func TestOnlyTheOwnerAcceptsASite(t *testing.T) {
	l, r := newLibrary(t), Request{Values: map[string]string{"title": "a", "amount": "1"}}
	must(t, l.Check(t.Context(), "expense", r))
	l.byHand(t, "copy.yaml", expense)
	refusedWith(t, l.Check(t.Context(), "copy", r), "--allow example.com")
	// It was named at the import, but was not the recipe's then.
	l.byHand(t, "expense.yaml", strings.Replace(expense, "[example.com]", "[example.com, other.example]", 1))
	refusedWith(t, l.Check(t.Context(), "expense", r), "add --allow other.example")
	must(t, l.Delete(t.Context(), "expense"))
	l.byHand(t, "expense.yaml", expense)
	refusedWith(t, l.Check(t.Context(), "expense", r), "--allow example.com")
	r.Allow = []string{"example.com"}
	must(t, l.Check(t.Context(), "expense", r))
}

func TestEverythingIsCheckedBeforeARunExists(t *testing.T) {
	l := newLibrary(t)
	rows := func(text string) Request { return Request{Rows: []byte(text), RowsName: "/in/march.csv"} }
	for says, r := range map[string]Request{
		"add --set title=":                  {},
		`no parameter "titel"`:              {Values: map[string]string{"titel": "a"}},
		"nothing to watch":                  {Baseline: []byte("{}")},
		"march.csv cannot be run: row 3":    rows("title,amount\na,1\nb,x\n"),
		"column A (title): title needs":     rows("title,amount\n,1\nb,2\n"),
		"no column amount":                  rows("title\na\n"),
		"no column project; it has":         rows("title,amount,projcet\na,1,Work\n"),
		"looks like a card number":          rows("title,amount\n4242 4242 4242 4242,1\n"),
		"more than 5 MiB":                   rows(strings.Repeat("a", MaxRowsBytes+1)),
		"it is empty":                       rows(""),
		"both set and a column of the file": {Rows: []byte("title,amount\na,1\n"), Values: map[string]string{"title": "b"}},
	} {
		_, err := l.Start(t.Context(), "owner", "expense", r)
		refusedWith(t, err, says)
	}
	all, err := l.store.Runs(t.Context(), store.RunFilter{})
	must(t, err)
	equal(t, len(all), 0)
}

func TestARecipeDoesNotPickItsOwnUploads(t *testing.T) {
	l := newLibrary(t)
	own := filepath.Join(string(l.dir), "expense.yaml")
	l.byHand(t, "expense.yaml", "version: 1\nname: expense\nsites: [example.com]\nparameters: [{name: scan, kind: file, default: "+own+"}]\n"+
		`steps: [{do: upload, values: ["{{scan}}"]}]`)
	refusedWith(t, l.Check(t.Context(), "expense", Request{}), "--set scan=")
	j, err := l.prepare(t.Context(), "expense", Request{Rows: []byte("scan\nexpense.yaml\n"), RowsDir: string(l.dir)})
	must(t, err)
	equal(t, j.spec.Files, []string{own})
}

func TestAMendWaitsAndLapsesWithAnEdit(t *testing.T) {
	l := newLibrary(t)
	keep := func() {
		r, err := recipe.Parse([]byte(expense))
		must(t, err)
		kept := keptMend{RunID: "run_1", For: r.Digest(), Mended: r}
		r.Steps[1].Target.Name = "Subject"
		kept.Mends = []recipe.Mend{{Path: "2", After: r.Steps[1]}}
		must(t, l.keepMend(t.Context(), kept))
	}
	keep()
	_, err := l.AcceptMend(t.Context(), "expense", "run_0")
	refusedWith(t, err, "run_1 has mended")
	must(t, l.RejectMend(t.Context(), "expense"))
	refusedWith(t, l.RejectMend(t.Context(), "expense"), "no mend waits")
	keep()
	l.byHand(t, "expense.yaml", strings.Replace(expense, "Home", "Work", 1))
	_, err = l.AcceptMend(t.Context(), "expense", "")
	refusedWith(t, err, "no mend waits")
}

func TestDifferences(t *testing.T) {
	const before = `{"values":{"price":"12"},"tables":{"jobs":{"rows":[["a","1"],["b","2"]]}}}`
	equal(t, Differences([]byte(before), []byte(`{"values":{"price":"12"},"tables":{"jobs":{"rows":[["b","2"],["a","1"]]}}}`)), "")
	equal(t, Differences([]byte(before), []byte(`{"values":{"price":"9"},"tables":{"jobs":{"rows":[["a","1"],["a","1"]]}}}`)),
		`price was "12" and is now "9"; jobs has gained 1 row ("a, 1"); jobs has lost 1 row ("b, 2")`)
}
