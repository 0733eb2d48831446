package api

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/daemon/internal/webguard"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// made reports whether the caller started the run. Each of its sessions is an actor named "caller/…".
func made(caller webguard.Caller, run store.Run) bool {
	name, _, _ := strings.Cut(run.Actor, "/")
	return name == caller.Name
}

// run returns a run that the caller may see. To an agent, the runs of others do not exist.
func (s *Server) run(ctx context.Context, r request, id string) (store.Run, error) {
	run, err := s.Store.Run(ctx, id)
	if errors.Is(err, store.ErrNotFound) || (err == nil && r.caller.Scope == webguard.Agent && !made(r.caller, run)) {
		return store.Run{}, refuse(client.CodeNotFound, "there is no run %q; `chaperone runs` lists them", id)
	}
	return run, err
}

// checkReach keeps an issued agent's token within the sites that it was given.
func checkReach(caller webguard.Caller, spec runs.Spec) error {
	if caller.Scope != webguard.Agent || caller.Sites == nil {
		return nil
	}
	if len(spec.Files) > 0 || spec.Tab != 0 || spec.AllowPrivate || len(spec.Permit) > 0 {
		return refuse(client.CodeForbidden, "only the owner may set files, tab, permit or allow_private")
	}
	sites, err := policy.ParseSites(slices.Concat(spec.Allow, spec.AllowAssets))
	if err != nil {
		return invalid("allow", "%v", err)
	}
	for _, site := range sites {
		if !slices.Contains(caller.Sites, site.String()) {
			return refuse(client.CodeForbidden, "this token may not allow %s; its sites are %s", site, strings.Join(caller.Sites, ", "))
		}
	}
	return nil
}

// withBrowser calls start, and again if it lacked a browser that was about to connect.
func withBrowser[T any](ctx context.Context, s *Server, start func() (T, error)) (T, error) {
	result, err := start()
	if refusal := public(err); refusal == nil || refusal.Code != client.CodeNoBrowser {
		return result, err
	}
	if err := s.Daemon.AwaitBrowser(ctx); err != nil {
		return result, err
	}
	return start()
}
