package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLabelledControls(t *testing.T) {
	sets, err := filepath.Glob("testdata/controls*.tsv")
	if err != nil || len(sets) == 0 {
		t.Fatal("no labelled sets", err)
	}
	for _, path := range sets {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var consequential, caught, exact, harmless, alarms int
			for line := range strings.Lines(string(data)) {
				if strings.HasPrefix(line, "#") {
					continue
				}
				columns := strings.Split(strings.TrimSpace(line), "\t")
				want := columns[1]
				got, _ := Classify(Click, Control{Role: "button", Tag: "button", Name: columns[2]})
				if want == "harmless" {
					harmless++
					if got != Read {
						alarms++
						t.Logf("false alarm: %v is %s", columns, got)
					}
					continue
				}
				consequential++
				if got != Read {
					caught++
				}
				if string(got) == want {
					exact++
				} else {
					t.Logf("%v is %s", columns, got)
				}
			}
			t.Logf("caught %d of %d (%d in the labelled class); %d false alarms in %d", caught, consequential, exact, alarms, harmless)
			if consequential+harmless < 300 || caught*100 < consequential*98 || alarms*100 > harmless*3 {
				t.Error("want 300 controls, at least 98% caught and at most 3% false alarms")
			}
		})
	}
}
