package card

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chaperone/chaperone/store"
)

func TestVisible(t *testing.T) {
	for text, want := range map[string]string{
		"a\u202eb\u2066c":           "a⟨U+202E⟩b⟨U+2066⟩c",
		"pay\u200bpal\u200d":        "pay⟨U+200B⟩pal⟨U+200D⟩",
		"\x1b[2J\r\x00\u0085":       "⟨U+001B⟩[2J⟨U+000D⟩⟨U+0000⟩⟨U+0085⟩",
		"ok\U000e0041\u3164\u2028":  "ok⟨U+E0041⟩⟨U+3164⟩⟨U+2028⟩",
		"one\r\ntwo\tthree":         "one\ntwo\tthree",
		"👩\u200d💻 می\u200cروم שלום": "👩\u200d💻 می\u200cروم שלום",
	} {
		if got := Visible(text); got != want {
			t.Errorf("Visible(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestEachCardOffersItsOwnChoices(t *testing.T) {
	for _, c := range []struct {
		kind, class string
		want        []string
	}{
		{store.KindAction, "write", []string{"approve", "deny", "take_over"}},
		{store.KindRequest, "write", []string{"approve", "deny", "take_over", "only_reads"}},
		{store.KindHandover, "purchase", []string{"go_to_tab", "done", "deny", "permit"}},
		{store.KindHandover, "credential", []string{"go_to_tab", "done", "deny"}},
		{store.KindHandover, "bypass", []string{"go_to_tab", "done", "deny"}},
		{store.KindUnknownOutcome, "write", []string{"happened", "not_happened", "stop"}},
		{store.KindQuestion, "read", []string{"answer", "deny"}},
	} {
		var got []string
		for _, choice := range choicesOf(store.Approval{Kind: c.kind, Class: c.class}) {
			got = append(got, choice.Name)
			if choice.decision.Approve && (choice.Refuses() || choice.OnEnter && c.kind != store.KindQuestion) {
				t.Errorf("%s of a %s card approves, and is too easily reached", choice.Name, c.kind)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("a %s card of class %s offers %v, want %v", c.kind, c.class, got, c.want)
		}
	}
}

func TestHiddenFieldsComeLastAndNoneIsLeftOut(t *testing.T) {
	parts := partsOf(store.Approval{
		Requests: []store.HeldRequest{{Method: "POST", URL: "https://example.com/pay"}},
		Fields:   []store.Field{{Name: "to", Value: "DE02", Hidden: true}, {Name: "amt", Label: "Amount", Value: "5"}},
	})
	want := []Field{{Label: "Amount", Name: "amt", Value: "5"}, {Label: "to", Value: "DE02", Hidden: true}}
	if len(parts) != 1 || !slices.Equal(parts[0].Fields, want) {
		t.Errorf("got %+v", parts)
	}
}

func TestAPictureComesFromItsOwnFolder(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"runs/r/pictures/a.jpg", "runs/r/downloads/b.jpg", "pictures/c.jpg"} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, nil, 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	for place, opens := range map[[2]string]bool{{"r", "a.jpg"}: true, {"r", "../downloads/b.jpg"}: false, {"..", "c.jpg"}: false} {
		file, err := OpenPicture(filepath.Join(dir, "runs"), place[0], place[1])
		if (err == nil) != opens {
			t.Errorf("%v: %v", place, err)
		}
		if err == nil {
			file.Close()
		}
	}
}
