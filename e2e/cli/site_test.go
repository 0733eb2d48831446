// Package cli_test drives the real binary's commands against a real browser, and judges by what the site received.
package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chaperone/chaperone/internal/daemontest"
	"github.com/chaperone/chaperone/internal/modeltest"
)

func TestMain(m *testing.M) { daemontest.Main(m) }

const page = `<!doctype html><title>Notes</title><h1>Notes</h1><p>Kept by Ada since 2019.</p>
<form method=post action=/save><label>Note <input name=note value=milk></label><button id=save>Save note</button></form>
<form method=post action=/pay><button id=pay>Pay now</button></form>
<table><tr><th>Item<th>Count<tr><td>Tea<td>2<tr><td>Rice<td>5</table>`

// site is one page with two forms and a table.
type site struct {
	url, host string
	mu        sync.Mutex
	posts     []string
}

func startSite(t *testing.T) *site {
	s := &site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if r.Method != http.MethodPost {
			fmt.Fprint(w, page)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.posts = append(s.posts, r.URL.Path+" "+r.PostFormValue("note"))
		fmt.Fprint(w, "<title>Done</title><h1>Note saved</h1>")
	}))
	t.Cleanup(server.Close)
	s.url, s.host = server.URL+"/", strings.TrimPrefix(server.URL, "http://")
	return s
}

func (s *site) wantPosts(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.posts, want) {
		t.Fatalf("the site received %q, want %q", s.posts, want)
	}
}

// task is the arguments of a run on the site.
func (s *site) task(text string) []string { return []string{text, "--allow", s.host, "--url", s.url} }

// script saves the note, or pays if the task says so. The judge wants to see the note saved.
func script(c modeltest.Conversation) modeltest.Reply {
	button := "Save note"
	switch {
	case strings.Contains(c.Text(), "Schema:"):
		return modeltest.Say("```json\n{\"keeper\": \"Ada\"}\n```")
	case strings.Contains(c.Text(), "Settle up"):
		button = "Pay now"
	}
	return modeltest.Judged("Note saved", modeltest.Sequence(modeltest.Click("button", button), modeltest.Answer("It is done.")))(c)
}
