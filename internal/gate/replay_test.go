package gate_test

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/internal/gate/wire"
)

// The traces are of chores in real applications, whose servers showed that nothing was sent unasked and
// nothing lost. `make realapps-traces` records them afresh. An application's chores share the owner's
// marks, so each trace begins with those that its run began with.

func eachTrace(t *testing.T, check func(t *testing.T, lines []gate.TraceLine)) {
	files, err := filepath.Glob("testdata/traces/*/*.jsonl")
	if err != nil || len(files) < 7*8 {
		t.Fatalf("%d traces, want eight or more of each of seven applications: %v", len(files), err)
	}
	for _, name := range files {
		t.Run(strings.TrimPrefix(filepath.ToSlash(name), "testdata/traces/"), func(t *testing.T) {
			file, err := os.Open(name)
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			var lines []gate.TraceLine
			for decoder := json.NewDecoder(bufio.NewReader(file)); decoder.More(); {
				var line gate.TraceLine
				if err := decoder.Decode(&line); err != nil {
					t.Fatal(err)
				}
				lines = append(lines, line)
			}
			check(t, lines)
		})
	}
}

func TestRecordedChoresReplayAsTheyRan(t *testing.T) {
	eachTrace(t, func(t *testing.T, lines []gate.TraceLine) {
		g, spent := gate.New(gate.ShippedEntries()), map[string]bool{}
		for i, line := range lines {
			if in := line.Input; in != nil {
				if consent := g.Consider(line.Event); consent.AskFirst && in.Approval == "" || spent[in.Approval] && consent.Approval != in.Approval {
					t.Fatalf("line %d: %s would now get a card of its own", i+1, in.Control)
				}
				spent[in.Approval] = in.Approval != ""
			}
			if effects := g.Step(line.Event); !slices.Equal(effects.Summary(), line.Effects) {
				t.Fatalf("line %d: got %q, recorded %q; rules: %v", i+1, effects.Summary(), line.Effects, rulesOf(effects))
			}
		}
	})
}

func TestWithoutProfilesNoRecordedChangeLeavesUnasked(t *testing.T) {
	eachTrace(t, func(t *testing.T, lines []gate.TraceLine) {
		g, seen := gate.New(nil), map[string]bool{}
		for i, line := range lines {
			// Cards are numbered otherwise here, so nobody answers them.
			if line.Decision != nil {
				continue
			}
			effects := g.Step(line.Event)
			if line.Request == nil || !slices.ContainsFunc(line.Effects, func(did string) bool { return strings.HasPrefix(did, "held") || strings.HasPrefix(did, "approved") }) {
				continue
			}
			ruling := effects.Rulings[len(effects.Rulings)-1]
			identity := wire.Decode(line.Request.Request, line.At).Identity()
			if ruling.Action == gate.Pass && ruling.Approval == "" && !seen[identity] {
				t.Errorf("line %d: %s %s passed by the rule %s", i+1, line.Request.Method, line.Request.URL, ruling.Rule)
			}
			seen[identity] = true
		}
	})
}

func rulesOf(effects gate.Effects) (names []string) {
	for _, r := range effects.Rulings {
		names = append(names, r.Rule)
	}
	return names
}
