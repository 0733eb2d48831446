package webhook

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chaperone/chaperone/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEachWaitIsToldOnceWithNothingFromThePage(t *testing.T) {
	for _, plain := range []bool{false, true} {
		bodies := make(chan string, 10)
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 1 && plain {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			bodies <- string(must(io.ReadAll(r.Body)))
		}))
		db := must(store.Open(filepath.Join(t.TempDir(), "db")))
		ctx, cancel := context.WithCancel(t.Context())
		var watcher sync.WaitGroup
		watcher.Go(func() { Hook{server.URL, plain, slog.New(slog.DiscardHandler)}.Watch(ctx, db) })

		ask := func(run store.Run, kind string) store.Approval {
			return must(db.CreateApproval(ctx, store.Approval{RunID: run.ID, Kind: kind, Class: "write", Summary: "Click Wire 900", URL: "https://bank.example/x"}))
		}
		expect := func(card store.Approval, what string) {
			t.Helper()
			want := fmt.Sprintf("Chaperone: %s (run %s).", what, card.RunID)
			if !plain {
				want = fmt.Sprintf(`{"text":%q,"run_id":%q,"approval_id":%q,"kind":%q,"class":"write"}`, want, card.RunID, card.ID, card.Kind)
			}
			if got := <-bodies; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		run, other := must(db.CreateRun(ctx, store.Run{Actor: "a", Task: "Pay"})), must(db.CreateRun(ctx, store.Run{Actor: "a"}))
		first := ask(run, store.KindAction)
		expect(first, "a write needs your approval")
		must(0, db.Void(ctx, first.ID, store.Expired, "its time ran out"))
		ask(run, store.KindAction)
		// Had the repeated question been told, it would come first.
		expect(ask(other, store.KindHandover), "a step is yours to do")

		cancel()
		watcher.Wait()
		server.Close()
		must(0, db.Close())
	}
}
