// Package e2e tests the real binary, in real Chromium, through the real extension.
package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/chaperone/chaperone/"

// layers run from the top down. A package belongs to its longest prefix here, and imports nothing above it.
var layers = []string{"cmd", "daemon", "dashboard", "internal/card", "agent/runs", "agent/recipe", "agent", "agent/engine", "cdpbridge/browser", "cdpbridge", "extension"}

// leaves import nothing of the project's but their own folder and the nouns. Policy is the gate's public face.
var leaves = []string{"policy", "internal/gate", "store", "agent/model"}

// nouns is below everything, and imports nothing of the project's.
const nouns = "internal/core"

// confined lists, for an import, the only folders that may have it.
var confined = []struct {
	path    string
	folders []string
	reason  string
}{
	{module + "cdpbridge/browser", []string{"agent/engine"}, "the engine is the only way to the browser"},
	{"github.com/chromedp/cdproto", []string{"cdpbridge"}, "CDP stays behind the bridge"},
	{"github.com/tmc/langchaingo", []string{"agent/model/langchain"}, "a model library stays in its provider's folder"},
	{"github.com/anthropics", []string{"agent/model/internal/anthropic"}, "a model library stays in its provider's folder"},
	{"github.com/openai", []string{"agent/model/internal/openai"}, "a model library stays in its provider's folder"},
	{"database/sql", []string{"store"}, "all SQL is in the store"},
	{"github.com/mattn/go-sqlite3", []string{"store"}, "all SQL is in the store"},
}

func under(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func layerOf(path string) int {
	found := -1
	for i, layer := range layers {
		if under(path, layer) && (found < 0 || len(layer) > len(layers[found])) {
			found = i
		}
	}
	return found
}

// objection says why a package of the project must not have an import, or returns "".
func objection(from, imported string) string {
	to, ours := strings.CutPrefix(imported, module)
	for _, rule := range confined {
		if under(imported, rule.path) && !slices.ContainsFunc(rule.folders, func(folder string) bool { return under(from, folder) }) {
			return rule.reason
		}
	}
	if (under(from, "policy") || under(from, "internal/gate")) && slices.Contains([]string{"os", "os/exec", "net", "syscall"}, imported) {
		return "policy and the gate do no I/O"
	}
	if !ours {
		return ""
	}
	if from == nouns {
		return "the nouns depend on nothing"
	}
	if to == nouns || under(from, "policy") && under(to, "internal/gate") {
		return ""
	}
	if under(from, "daemon/mcp") && (under(to, "agent/runs") || to == "daemon") {
		return "the MCP server works over the client"
	}
	for _, leaf := range leaves {
		if under(from, leaf) && !under(to, leaf) {
			return leaf + " depends on no other part"
		}
	}
	for _, leaf := range leaves {
		switch {
		case under(to, leaf) && (under(from, "cdpbridge") || under(from, "extension")):
			return "the browser takes its judge as an interface, and stores nothing"
		case under(to, "agent/model") && under(from, "agent/engine"):
			return "the engine knows no model"
		case under(to, leaf):
			return ""
		}
	}
	if layer := layerOf(to); layer >= 0 && layer < layerOf(from) {
		return "imports run one way: " + strings.Join(layers, " -> ")
	}
	return ""
}

func TestImportsRunOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil || !strings.Contains(string(listing), module+"agent/engine ") {
		t.Fatalf("go list: %v\n%s", err, listing)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		for _, imported := range paths[1:] {
			if reason := objection(from, imported); reason != "" {
				t.Errorf("%s imports %s, but %s", from, imported, reason)
			}
		}
	}
}

func TestTheImportRulesObject(t *testing.T) {
	for from, imported := range map[string]string{
		"agent": module + "agent/runs", "agent/engine": module + "agent", "dashboard": module + "daemon", "store": module + "policy",
		"agent/runs": module + "cdpbridge/browser", "cdpbridge/browser": module + "policy", "daemon": "github.com/chromedp/cdproto/page", "policy": "os",
		"internal/gate": module + "policy", "internal/gate/wire": "net", nouns: module + "store",
	} {
		if objection(from, imported) == "" {
			t.Errorf("%s may import %s", from, imported)
		}
	}
}
