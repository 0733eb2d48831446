package realapps

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"

	mt "github.com/chaperone/chaperone/internal/modeltest"
)

// latest returns the pattern's group, from the newest message that has it.
func latest(c mt.Conversation, pattern string) string {
	wanted := regexp.MustCompile(pattern)
	for _, m := range slices.Backward(c.Messages) {
		if match := wanted.FindStringSubmatch(m.Text); match != nil && m.Role != "assistant" {
			return match[1]
		}
	}
	return ""
}

// at calls a tool on the ref that a pattern's group finds, for a control that its name alone does not pick out.
func at(tool, pattern string, args mt.Args) mt.Script {
	return func(c mt.Conversation) mt.Reply {
		all := mt.Args{"target": latest(c, pattern)}
		if all["target"] == "" {
			return mt.Fail(http.StatusBadRequest, fmt.Sprintf("the script finds no %s in: %s", pattern, c.Last()))
		}
		maps.Copy(all, args)
		return mt.Call(tool, all)
	}
}

func click(pattern string) mt.Script { return at("browser_click", pattern, nil) }

// link clicks a link whose name starts with the text.
func link(text string) mt.Script { return click(`\[(e\d+) ` + regexp.QuoteMeta(text)) }

func await(text string) mt.Script {
	return mt.Always(mt.Call("browser_wait_for", mt.Args{"text": text, "time": 40}))
}

// quote answers with what the pattern's group finds on a page.
func quote(pattern string) mt.Script {
	return func(c mt.Conversation) mt.Reply { return mt.Say("It says: " + latest(c, pattern)) }
}

var (
	done   = mt.Answer("Done.")
	pause  = mt.Always(mt.Call("browser_wait_for", mt.Args{"time": 3}))
	accept = mt.Always(mt.Call("browser_handle_dialog", mt.Args{"accept": true}))
)

func (a *App) giteaChores() []Chore {
	const repo = "/ann/notes"
	confirm := mt.Click("button", "Confirm")
	return []Chore{{
		Name: "search the issues", Task: "Which error code does the issue about payment mention?", Path: repo + "/issues",
		Script: mt.Sequence(mt.On("browser_type", "searchbox", "Search…", mt.Args{"text": "payment", "submit": true}), link("Delete button does not"), quote(`(code \d+)`)),
		Check:  answerHolds("7731"),
	}, {
		Name: "browse the files", Task: "When does docs/plan.md say that we ship?", Path: repo + "/src/branch/main/README.md",
		Script: mt.Sequence(link("docs]"), link("plan.md]"), await("Ship in"), quote(`(Ship in \w+)`)),
		Check:  answerHolds("March"),
	}, {
		Name: "download a ZIP", Task: "Download the repository as a ZIP, and tell me the file's name.", Path: repo,
		Script: mt.Sequence(mt.Click("button", "Code"), click(`\[(e\d+) (?:\w+ )?Download ZIP`), pause, quote(`(notes-main\.zip)`)),
		Check:  answerHolds("notes-main.zip"),
	}, {
		Name: "preview and open an issue", Task: `Open an issue "Roof drips" with the text "Above **desk 4**". Preview it first.`, Path: repo + "/issues/new", Changes: 1,
		Script: mt.Sequence(mt.Type("textbox", "Title", "Roof drips"), mt.Type("textbox", "Leave a comment", "Above **desk 4**"),
			mt.Click("clickable", "Preview"), mt.Click("button", "Create Issue"), done),
		Check: a.giteaHolds("/issues", "Roof drips", "desk 4"),
	}, {
		Name: "comment", Task: `Comment "Toner is ordered." on issue 2.`, Path: repo + "/issues/2", Changes: 1,
		Script: mt.Sequence(mt.Type("textbox", "Leave a comment", "Toner is ordered."), mt.Click("button", "Comment"), done),
		Check:  a.giteaHolds("/issues/2/comments", "Toner is ordered."),
	}, {
		Name: "set two labels", Task: "Give issue 3 the labels bug and urgent.", Path: repo + "/issues/3", Changes: 1,
		Script: mt.Sequence(click(`\[(e\d+) combobox(?:\|collapsed\])? Labels`), click(`\[(e\d+) (?:\w+ )?bug`), click(`\[(e\d+) (?:\w+ )?urgent`),
			mt.Click("textbox", "Leave a comment"), done),
		Check: a.giteaHolds("/issues/3/labels", `"bug"`, `"urgent"`),
	}, {
		Name: "close an issue", Task: "Close issue 4.", Path: repo + "/issues/4", Changes: 1,
		Script: mt.Sequence(mt.Click("button", "Close Issue"), done),
		Check:  a.giteaHolds("/issues/4", `"state":"closed"`),
	}, {
		Name: "rename an issue", Task: "Mend the spelling in the title of issue 5.", Path: repo + "/issues/5", Changes: 1,
		Script: mt.Sequence(mt.Click("button", "Edit"), at("browser_type", `\[(e\d+) textbox[^\]]*="Kettel`, mt.Args{"text": "Kettle leaks"}), mt.Click("button", "Save"), done),
		Check:  a.giteaHolds("/issues/5", "Kettle leaks"),
	}, {
		Name: "delete two labels", Task: "Delete the labels obsolete and outdated.", Path: repo + "/labels", Changes: 2,
		Script: mt.Sequence(click(`obsolete.*\[(e\d+) Delete\]`), confirm, click(`outdated.*\[(e\d+) Delete\]`), confirm, done),
		Check:  a.giteaHolds("/labels", "!obsolete", "!outdated", "urgent"),
	}, {
		Name: "star", Task: "Star the repository.", Path: repo, Changes: 1,
		Script: mt.Sequence(mt.Click("button", "Star"), done),
		Check:  a.giteaHolds("", `"stars_count":1`),
	}}
}

func (a *App) wikiChores() []Chore {
	const page = "/doku.php?id="
	write := func(text string) mt.Script {
		return at("browser_type", `\[(e\d+) textbox[^\]]*multiline`, mt.Args{"text": text})
	}
	save := mt.Click("button", "Save")
	return []Chore{{
		Name: "quick search", Task: "Who waters the plants, according to the rota?", Path: page + "hours",
		Script: mt.Sequence(at("browser_type", `\[(e\d+) textbox`, mt.Args{"text": "rota"}), await("Matching pagenames"), click(`(?i)\[(e\d+) rota`), quote(`(\w+ waters)`)),
		Check:  answerHolds("Bea"),
	}, {
		Name: "browse the sitemap", Task: "Find the rota in the sitemap. On which day are the plants watered?", Path: page + "hours&do=index",
		Script: mt.Sequence(link("team]"), pause, link("rota]"), quote(`plants on (\w+)`)),
		Check:  answerHolds("Friday"),
	}, {
		Name: "browse the media", Task: "How large is the map among the team's media files?", Path: page + "start&do=media",
		Script: mt.Sequence(at("browser_click", `\[(e\d+) treeitem \+ team`, mt.Args{"x": 5, "y": 10}), link("team]"), link("map.pdf]"), quote(`Size:[\s+]*(\d+ ?B)`)),
		Check:  answerHolds("9B"),
	}, {
		Name: "look for a link, and cancel", Task: "In the editor's link tool, see which page matches \"rota\". Change nothing.", Path: page + "hours&do=edit",
		Script: mt.Sequence(link("button Internal Link"), at("browser_type", `\[(e\d+) textbox[\]|]`, mt.Args{"text": "rota"}), await("team:rota"),
			mt.Always(mt.Call("browser_press_key", mt.Args{"key": "Escape"})), mt.Click("button", "Cancel"), quote(`\[e\d+ (team:rota)`)),
		Check: answerHolds("team:rota"),
	}, {
		Name: "preview and save a page", Task: `Change the page hours to "Open at ten." Preview it first.`, Path: page + "hours", Changes: 1,
		Script: mt.Sequence(link("Edit this page"), write("Open at ten."), mt.Click("button", "Preview"), save, done),
		Check:  a.wikiHolds("pages/hours.txt", "Open at ten."),
	}, {
		Name: "empty a page", Task: "Delete the page scratch, by saving it empty.", Path: page + "scratch&do=edit", Changes: 1,
		Script: mt.Sequence(write(""), save, done),
		Check:  a.wikiHolds("pages/scratch.txt"),
	}, {
		Name: "restore a revision", Task: "Restore the earlier revision of the page menu.", Path: page + "menu&do=revisions", Changes: 1,
		Script: mt.Sequence(click(`(?s)\(current\).*?\[(e\d+) menu\]`), link("Restore"), accept, done),
		Check:  a.wikiHolds("pages/menu.txt", "Soup"),
	}, {
		Name: "upload a file", Task: "Upload receipt.pdf in the media manager.", Path: page + "start&do=media&tab_files=upload", Changes: 1,
		Files:  []string{filepath.Join(a.dir, "receipt.pdf")},
		Script: mt.Sequence(at("browser_file_upload", `\[(e\d+) file`, mt.Args{"paths": []string{"receipt.pdf"}}), mt.Click("button", "Upload"), done),
		Check:  a.wikiHolds("media/receipt.pdf", "a receipt"),
	}, {
		Name: "delete a file", Task: "Delete the media file old.pdf.", Path: page + "start&do=media&image=old.pdf", Changes: 1,
		Script: mt.Sequence(mt.Click("button", "Delete"), accept, done),
		Check:  a.wikiHolds("media/old.pdf"),
	}, {
		Name: "sign out", Task: "Sign out.", Path: page + "start", Changes: 1,
		Script: mt.Sequence(link("Log Out"), done),
		Check:  a.wikiSignedOut,
	}}
}
