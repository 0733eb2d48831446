package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// dashboard returns the handler at "/". Its requests have passed the cookie gate. It is called once,
// when all else is wired; work that it starts belongs in d.workers, and ends with d.life.
func (d *Daemon) dashboard() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "You are signed in to Chaperone.")
	})
}

// handleExtension answers the extension's own pages, and its stop command.
func (d *Daemon) handleExtension(ctx context.Context, _, name string, _ json.RawMessage) (any, error) {
	if name == "stop_all" {
		return nil, d.runs.StopAll(ctx)
	}
	return nil, fmt.Errorf("the daemon knows no request %q", name)
}
