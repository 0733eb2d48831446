package logfile

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheNewestLinesAreKept(t *testing.T) {
	dir := t.TempDir()
	w := &Writer{Path: filepath.Join(dir, "log"), MaxBytes: 6}
	for n := range 11 {
		if _, err := fmt.Fprintf(w, "%02d\n", n); err != nil {
			t.Fatal(err)
		}
	}
	got := map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		got[entry.Name()] = string(data)
	}
	if want := map[string]string{"log": "10\n", "log.1": "08\n09\n", "log.2": "06\n07\n", "log.3": "04\n05\n"}; !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
