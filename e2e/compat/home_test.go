//go:build long

package compat

import (
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3" // the driver

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/internal/enginetest"
)

// TestAReleasedHomeIsWholeAndStillWorks opens what fillHome left.
func TestAReleasedHomeIsWholeAndStillWorks(t *testing.T) {
	eachRelease(t, func(t *testing.T, folder string) {
		o := openHome(t, folder)
		// First, since the other checks add to the home.
		t.Run("every record reads as it did", func(t *testing.T) { recordsAreWhole(o.in(t), folder) })
		for _, c := range []struct {
			name  string
			check func(office)
		}{
			{"grants approve", grantsApprove},
			{"a mark lets its read pass", aMarkLetsItsReadPass},
			{"the mark for a query is listed", theMarkForAQueryIsListed},
			{"a recipe replays under its grant", aRecipeReplays},
			{"a schedule runs", aScheduleRuns},
			{"sent rows are not sent again", sentRowsAreNotSentAgain},
			{"settings apply", settingsApply},
		} {
			t.Run(c.name, func(t *testing.T) { c.check(o.in(t)) })
		}
	})
}

func openHome(t *testing.T, folder string) office {
	o := newOffice(t, "")
	must(t, os.Remove(filepath.Join(o.Home, "config.toml")))
	must(t, os.CopyFS(o.Home, os.DirFS(filepath.Join(folder, homeFolder))))
	database, err := sql.Open("sqlite3", filepath.Join(o.Home, "chaperone.db"))
	must(t, err)
	_, err = database.Exec(read(t, folder, databaseFile))
	must(t, err)
	must(t, database.Close())
	o.Serve()
	return o
}

func recordsAreWhole(o office, folder string) {
	answers := at[object](decode(o.t, read(o.t, folder, answersFile)))
	for _, path := range slices.Sorted(maps.Keys(answers)) {
		report(o.t, losses(path, answers[path], o.api(path)))
	}
	for _, run := range at[[]any](answers, "/runs") {
		id := at[string](run, "id")
		enginetest.Has(o.t, o.dashboard("/runs/"+id), id)
	}
	pictures, _ := filepath.Glob(filepath.Join(folder, homeFolder, "runs/*/*.jpg"))
	if len(pictures) == 0 {
		o.t.Error("the record has no picture")
	}
	for _, picture := range pictures {
		path := "/runs/" + filepath.Base(filepath.Dir(picture)) + "/pictures/" + filepath.Base(picture)
		if o.dashboard(path) != read(o.t, picture) {
			o.t.Errorf("%s is another picture", path)
		}
	}
}

// losses returns where today's JSON differs from the released, other than by a new key.
func losses(path string, released, today any) (found []string) {
	switch released := released.(type) {
	case object:
		for _, key := range slices.Sorted(maps.Keys(released)) {
			found = append(found, losses(path+"."+key, released[key], at[any](today, key))...)
		}
	case []any:
		items := at[[]any](today)
		if len(items) != len(released) {
			return []string{fmt.Sprintf("%s had %d items, and has %d", path, len(released), len(items))}
		}
		for i := range released {
			found = append(found, losses(fmt.Sprintf("%s[%d]", path, i), released[i], items[i])...)
		}
	default:
		if released != today {
			return []string{fmt.Sprintf("%s was %#v, and is %#v", path, released, today)}
		}
	}
	return found
}

func TestOnlyANewKeyIsNoLoss(t *testing.T) {
	for today, want := range map[string]int{`[{"a": 1, "b": 2}]`: 0, `[{"a": "1"}]`: 1, `[{"b": 1}]`: 1, `[]`: 1, `{}`: 1} {
		if got := losses("", decode(t, `[{"a": 1}]`), decode(t, today)); len(got) != want {
			t.Errorf("%s: got %q, want %d", today, got, want)
		}
	}
}

func grantsApprove(o office) {
	o.sends(func() string { return o.saveNote("eggs") }, "/notes note=eggs")
	o.sends(func() string { return o.press("/tally", "Go", "4") }, "/api/tally count=4")
}

func aMarkLetsItsReadPass(o office) {
	enginetest.Has(o.t, o.dashboard("/settings"), "/api/lookup2")
	o.sends(func() string { return o.press("/stock", "Refresh", "tea") }, "/api/lookup2 item=tea")
	o.sends(func() string { return o.press("/stock", "Refresh", "rice") }, "/api/lookup2 item=rice")
	// Its unmarked twin asks, so it was the mark that let it pass.
	o.sends(func() string { return o.answer(o.press("/other", "Refresh", "tea"), "deny") })
}

// The release marked POST /api/console, whose card showed sql_query=SELECT 1.
func theMarkForAQueryIsListed(o office) {
	enginetest.Has(o.t, o.dashboard("/settings"), "/api/console", "sql_query")
}

func aRecipeReplays(o office) {
	o.sends(func() string { return o.replay("note", client.RecipeRun{Values: map[string]string{"note": "salt"}}) }, "/notes note=salt")
}

func aScheduleRuns(o office) {
	o.sends(func() string {
		schedules, err := o.Client.Schedules(o.t.Context())
		if err != nil || len(schedules) != 1 {
			o.t.Fatalf("%d schedules are listed: %v", len(schedules), err)
		}
		run, err := o.Client.RunSchedule(o.t.Context(), schedules[0].ID)
		must(o.t, err)
		return run.ID
	}, "/notes note=bread")
}

// 7 is 007 as a spreadsheet saves it, which only the looser of a row's two digests knows.
func sentRowsAreNotSentAgain(o office) {
	o.sends(func() string { return o.tickAll(o.rows("7", "pens", "ink")) }, "/entries title=pens")
}

func settingsApply(o office) {
	conversations := o.model.Conversations()
	if len(conversations) == 0 || !strings.Contains(conversations[0].Text(), ownersPrompt) {
		o.t.Error("the model was not given the system_prompt of config.toml")
	}
}
