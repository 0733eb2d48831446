package history

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chaperone/chaperone/agent/model"
)

func TestShortenKeepsPageTextBetweenItsMarkers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		text := ""
		for range 1 + random.IntN(3) {
			text += strings.Repeat("o", random.IntN(90)) + pageOpen + strings.Repeat("日", random.IntN(90)) + pageClose
		}
		size := 60 + random.IntN(400)
		short := Shorten(text, size)
		if len(short) > size || !utf8.ValidString(short) || inPage(short) || Shorten(short, size) != short {
			t.Fatalf("Shorten(%q, %d) = %q", text, size, short)
		}
		for i, r := range short {
			if r == '日' && !inPage(short[:i]) {
				t.Fatalf("page text is outside its markers in %q", short)
			}
		}
	}
}

func TestPruneKeepsTheUsersWordsAndWholePairs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		var h History
		limit, pinned := 1000+random.IntN(5000), 1
		h.Append(Entry{Kind: Task, Page: strings.Repeat("p", 9000), Message: model.Message{Role: model.RoleUser, Text: "KEEP"}})
		for turn := range 40 {
			calls := make([]model.Call, 1+random.IntN(3))
			for i := range calls {
				calls[i] = model.Call{ID: fmt.Sprint(turn, "-", i), Name: "look", Args: "{}"}
			}
			h.Append(Entry{Message: model.Message{Role: model.RoleAssistant, Calls: calls}})
			for _, call := range calls {
				h.Append(Entry{Kind: Observation, Message: model.Message{Role: model.RoleTool, CallID: call.ID, Text: strings.Repeat("r", random.IntN(9000))}})
			}
			if random.IntN(10) == 0 {
				h.Append(Entry{Kind: Instruction, Message: model.Message{Role: model.RoleUser, Text: "KEEP"}})
				pinned++
			}
			pruned := h.Prune(limit, random.IntN(4), "RECAP")
			text, balance := "", 0
			for _, m := range h.Messages() {
				text += m.Text
				if balance += len(m.Calls); m.Role == model.RoleTool {
					balance--
				}
			}
			if h.Tokens() > limit || balance != 0 || strings.Contains(text, interrupted) || strings.Count(text, "KEEP") != pinned ||
				pruned && strings.Count(text, "RECAP") != 1 || !strings.Contains(fmt.Sprint(h.Messages()), calls[0].ID) {
				t.Fatalf("turn %d: %d tokens of %d, balance %d: %s", turn, h.Tokens(), limit, balance, text)
			}
		}
	}
}
