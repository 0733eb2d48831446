//go:build long

package compat

import (
	"database/sql"
	"fmt"
	"image"
	"image/jpeg"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3" // the driver

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/internal/testkit/enginetest"
)

type homeCheck struct {
	name  string
	check func(office)
}

var checksOfEveryHome = []homeCheck{
	{"grants approve", grantsApprove},
	{"a mark lets its read pass", aMarkLetsItsReadPass},
	{"the card with a password is kept", theCardWithAPasswordIsKept},
	{"its password is gone", thePasswordIsGone},
	{"a recipe replays under its grant", aRecipeReplays},
	{"a schedule runs", aScheduleRuns},
	{"sent rows are not sent again", sentRowsAreNotSentAgain},
	{"settings apply", settingsApply},
}

// checksOfOneHome are of what only that release stored.
var checksOfOneHome = map[string][]homeCheck{
	// It asked about a plain SELECT, and sent a workbook's numbers as their formats showed them.
	"8a858c4": {
		{"the mark for a query is listed", theMarkForAQueryIsListed},
		{"the mark for a query lets only a SELECT pass", theMarkForAQueryLetsOnlyASelectPass},
		{"a row that was sent rounded is not sent again", aRowThatWasSentRoundedIsNotSentAgain},
	},
}

// TestAReleasedHomeIsWholeAndStillWorks opens what fillHome left.
func TestAReleasedHomeIsWholeAndStillWorks(t *testing.T) {
	eachRelease(t, func(t *testing.T, folder string) {
		o := openHome(t, folder)
		// First, since the other checks add to the home.
		t.Run("every record reads as it did", func(t *testing.T) { recordsAreWhole(o.in(t), folder) })
		for _, c := range slices.Concat(checksOfEveryHome, checksOfOneHome[filepath.Base(folder)]) {
			t.Run(c.name, func(t *testing.T) { c.check(o.in(t)) })
		}
	})
}

func openHome(t *testing.T, folder string) office {
	o := newOffice(t, "")
	must(t, os.Remove(filepath.Join(o.Home, "config.toml")))
	must(t, os.CopyFS(o.Home, os.DirFS(filepath.Join(folder, homeFolder))))
	for _, name := range strings.Fields(read(t, folder, picturesFile)) {
		write(t, filepath.Join(o.Home, name), standIn(t, name))
	}
	database, err := sql.Open("sqlite3", filepath.Join(o.Home, "chaperone.db"))
	must(t, err)
	_, err = database.Exec(read(t, folder, databaseFile))
	must(t, err)
	must(t, database.Close())
	o.Serve()
	return o
}

// standIn is a JPEG in place of a picture that the release took. The name follows its end, to tell it from the others.
func standIn(t *testing.T, name string) string {
	var picture strings.Builder
	must(t, jpeg.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8)), nil))
	return picture.String() + name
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
	pictures := strings.Fields(read(o.t, folder, picturesFile))
	if len(pictures) == 0 {
		o.t.Error("the record has no picture")
	}
	for _, picture := range pictures {
		if o.dashboard("/"+picture) != standIn(o.t, picture) {
			o.t.Errorf("%s is another picture", picture)
		}
	}
}

// losses returns where today's JSON differs from the released, other than by a new key or a masked password.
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
		if released != today && !masked(released, today) {
			return []string{fmt.Sprintf("%s was %#v, and is %#v", path, released, today)}
		}
	}
	return found
}

// masked reports whether today's text is the released one with anything, or nothing, in place of clearPassword.
func masked(released, today any) bool {
	text := at[string](released)
	if !strings.Contains(text, clearPassword) {
		return false
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(text), regexp.QuoteMeta(clearPassword), ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(at[string](today))
}

func TestOnlyANewKeyOrAMaskedPasswordIsNoLoss(t *testing.T) {
	const form = `"account=ada&pw=` + clearPassword + `"`
	for _, c := range []struct {
		released, today string
		want            int
	}{
		{`[{"a": 1}]`, `[{"a": 1, "b": 2}]`, 0},
		{`[{"a": 1}]`, `[{"a": "1"}]`, 1},
		{`[{"a": 1}]`, `[{"b": 1}]`, 1},
		{`[{"a": 1}]`, `[]`, 1},
		{`[{"a": 1}]`, `{}`, 1},
		{form, `"account=ada&pw=[secret]"`, 0},
		{form, `"pw=[secret]"`, 1},
		{form, `null`, 1},
	} {
		if got := losses("", decode(t, c.released), decode(t, c.today)); len(got) != c.want {
			t.Errorf("%s, then %s: got %q, want %d", c.released, c.today, got, c.want)
		}
	}
}

func grantsApprove(o office) {
	o.sends(func() string { return o.saveNote("eggs") }, "/notes note=eggs")
	o.sends(func() string { return o.press("/tally", "4") }, "/api/tally count=4")
}

func aMarkLetsItsReadPass(o office) {
	enginetest.Has(o.t, o.dashboard("/settings"), "/api/shelf")
	o.sends(func() string { return o.press("/stock", "tea") }, "/api/shelf item=tea")
	o.sends(func() string { return o.press("/stock", "rice") }, "/api/shelf item=rice")
	// Its unmarked twin asks, so it was the mark that let it pass.
	o.sends(func() string { return o.answer(o.press("/other", "tea"), "deny") })
}

// The release marked POST /api/console, whose card showed sql_query=SELECT 1.
func theMarkForAQueryIsListed(o office) {
	enginetest.Has(o.t, o.dashboard("/settings"), "/api/console", "sql_query")
}

func theMarkForAQueryLetsOnlyASelectPass(o office) {
	o.sends(func() string { return o.press("/console", "SELECT 2") }, "/api/console sql_query=SELECT+2")
	o.sends(func() string { return o.answer(o.press("/console", "UPDATE t SET a=1"), "deny") })
}

// passwordCard is the approved card of the form that held clearPassword.
func (o office) passwordCard() object {
	for _, card := range at[[]any](o.api("/approvals?state=all")) {
		if strings.HasSuffix(at[string](card, "url"), "/vault") {
			return at[object](card)
		}
	}
	o.t.Fatal("the card of /vault has gone")
	return nil
}

func theCardWithAPasswordIsKept(o office) {
	card := o.passwordCard()
	enginetest.Has(o.t, fmt.Sprint(card["requests"]), "name:pw", "value:ada")
	enginetest.Has(o.t, o.dashboard("/runs/"+at[string](card, "run_id")), "/vault/entries")
}

// The daemon is still running, so its log has not been folded into the file by a clean end.
func thePasswordIsGone(o office) {
	enginetest.Has(o.t, fmt.Sprint(o.passwordCard()["requests"]), "name:pw value:[secret]")
	for _, name := range []string{"chaperone.db", "chaperone.db-wal"} {
		if strings.Contains(read(o.t, o.Home, name), clearPassword) {
			o.t.Errorf("%s holds the password", name)
		}
	}
}

// Without this, a check that the password has been scrubbed could pass on a record that never had it.
func TestTheFirstRecordHoldsAPasswordInClear(t *testing.T) {
	enginetest.Has(t, read(t, "releases/8a858c4", databaseFile), `{"name":"pw","value":"`+clearPassword+`"}`)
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
