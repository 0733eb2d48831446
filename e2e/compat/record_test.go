//go:build long

package compat

import (
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chaperone/chaperone/daemon/client"
)

var (
	releaseName   = flag.String("release", "", "the name of the release to record")
	releaseSource = flag.String("source", "", "the folder that holds its source")
)

const (
	ownersPrompt = "Mind the office's ledger."
	ownersConfig = `# The owner's own comment.
system_prompt = "` + ownersPrompt + `"
approval_ttl = "20m"
max_turns = 40
retention_days = 0
parallel = 2
model_price = { input = 3, output = 15 }
`
	entriesRecipe = `version: 1
name: entries
sites: [` + host + `]
parameters: [{name: title}]
steps:
  - {do: open, url: "http://` + host + `/entry"}
  - {do: type, target: {role: textbox, name: Title}, text: "{{title}}"}
  - {do: click, target: {role: button, name: Save}, sends: true}
`
)

// TestRecord writes a release's folder. `make compat-record` gives it that release's source and binary.
func TestRecord(t *testing.T) {
	if *releaseName == "" || *releaseSource == "" {
		t.Fatal("run this through `make compat-record RELEASE=TAG`")
	}
	folder := filepath.Join("releases", *releaseName)
	if _, err := os.Stat(folder); err == nil {
		t.Fatalf("%s is recorded already, and a record is never changed", *releaseName)
	}
	o := newOffice(t, ownersConfig)
	o.Serve()
	o.fillHome()
	o.Stop()
	// A grant lasts a year at most, and the record must outlive that. This is the one edit to what the release wrote.
	o.sqlite("UPDATE grants SET expires_at = unixepoch('2200-01-01') * 1000000 WHERE run_id IS NULL")
	o.Serve()
	answers, err := json.MarshalIndent(o.answers(), "", " ")
	must(t, err)
	o.Stop()

	files := map[string]string{
		goAPIFile: listGoAPI(t, *releaseSource), surfaceFile: listSurface(t, *releaseSource).String(),
		databaseFile: o.sqlite(".dump"), answersFile: string(answers) + "\n",
		homeFolder + "/config.toml": read(t, o.Home, "config.toml"),
	}
	// The browser's profile and the home's keys stay behind, and of a picture only its name is kept.
	for _, kept := range []string{"recipes", "runs"} {
		must(t, fs.WalkDir(os.DirFS(o.Home), kept, func(name string, entry fs.DirEntry, err error) error {
			if strings.HasSuffix(name, ".jpg") {
				files[picturesFile] += name + "\n"
			} else if err == nil && !entry.IsDir() {
				files[homeFolder+"/"+name] = read(t, o.Home, name)
			}
			return err
		}))
	}
	for name, text := range files {
		must(t, portable(name, text, filepath.Dir(o.Home), *releaseSource))
	}
	for name, text := range files {
		write(t, filepath.Join(folder, name), text)
	}
}

// portable refuses a file that is not text, or that names one of these folders, plainly or in a blob of SQL.
func portable(name, text string, folders ...string) error {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return fmt.Errorf("%s is not text", name)
	}
	for _, folder := range folders {
		if strings.Contains(text, folder) || strings.Contains(strings.ToLower(text), hex.EncodeToString([]byte(folder))) {
			return fmt.Errorf("%s would hold the path %s", name, folder)
		}
	}
	return nil
}

// fillHome does as an owner would, and leaves one of each thing that a home keeps.
func (o office) fillHome() {
	grant, mark := []string{"grant", "add", "--count", "10", "--for", "7d"}, []string{"approve", "--only-reads"}
	var saved string
	o.sends(func() string { return o.answer(o.saveNote("never"), "deny", "--note", "Not this one") })
	o.sends(func() string { saved = o.answer(o.saveNote("milk"), grant...); return saved }, "/notes note=milk")
	o.sends(func() string { return o.answer(o.press("/tally", "3"), grant...) }, "/api/tally count=3")
	o.sends(func() string { return o.answer(o.press("/stock", "tea"), mark...) }, "/api/shelf item=tea")
	o.sends(func() string { return o.answer(o.press("/vault", clearPassword), "approve") }, "/vault/entries account=ada&pw="+clearPassword)

	o.JSON(nil, "recipe", "save", saved, "note")
	o.sends(func() string {
		return o.answer(o.replay("note", client.RecipeRun{Values: map[string]string{"note": "rice"}}), grant...)
	}, "/notes note=rice")
	var schedule client.Schedule
	o.JSON(&schedule, "schedule", "add", "note", "every weekday at 9:00", "--tz", "Europe/Berlin", "--set", "note=bread")
	// Left running, it would make up for its missed times as soon as the home is opened.
	o.JSON(nil, "schedule", "pause", schedule.ID)

	_, err := o.Client.PutRecipe(o.t.Context(), client.RecipeFile{Source: entriesRecipe, Allow: []string{host}})
	must(o.t, err)
	o.sends(func() string { return o.tickAll(o.rows("ink", "007")) }, "/entries title=ink", "/entries title=007")
	o.JSON(nil, "token", "create", "reports", "--scope", "agent", "--allow", host)
}

// answers returns what the API says of everything in the home, by route.
func (o office) answers() object {
	all := object{}
	for _, path := range []string{"/runs", "/approvals?state=all", "/grants", "/schedules", "/recipes", "/recipes/note", "/recipes/entries", "/tokens"} {
		all[path] = o.api(path)
	}
	for i, run := range at[[]any](all, "/runs") {
		paths := []string{"/runs/%s/audit"}
		// The newest run is the batch.
		if i == 0 {
			paths = append(paths, "/runs/%s/rows")
		}
		for _, path := range paths {
			path = fmt.Sprintf(path, at[string](run, "id"))
			all[path] = o.api(path)
			delete(at[object](all, path), "exported_at")
		}
	}
	// This is the time of the recipe's file, which git does not keep.
	for _, recipe := range append(at[[]any](all, "/recipes"), all["/recipes/note"], all["/recipes/entries"]) {
		delete(at[object](recipe), "updated_at")
	}
	return all
}

func (o office) sqlite(command string) string {
	output, err := exec.Command("sqlite3", filepath.Join(o.Home, "chaperone.db"), command).CombinedOutput()
	if err != nil {
		o.t.Fatalf("sqlite3 %s: %v: %s", command, err, output)
	}
	return string(output)
}

func TestOnlyTextWithoutLocalPathsIsKept(t *testing.T) {
	for text, want := range map[string]bool{"plain": true, "\xff\xd8": false, "a\x00": false, "in /a/b": false, "X'2F612F62'": false} {
		if err := portable("file", text, "/a/b"); (err == nil) != want {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
