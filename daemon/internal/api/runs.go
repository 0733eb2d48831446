package api

import (
	"cmp"
	"context"

	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/daemon/internal/webguard"
	"github.com/chaperone/chaperone/internal/card"
	"github.com/chaperone/chaperone/store"
)

var runStates = append([]store.RunState{store.RunSucceeded, store.RunFailed, store.RunStopped}, card.Unfinished...)

func (s *Server) startRun(ctx context.Context, r request) (any, error) {
	spec, err := decode[client.Spec](r)
	if err := cmp.Or(err, s.checkReach(r.caller, spec)); err != nil {
		return nil, err
	}
	return withBrowser(ctx, s, func() (store.Run, error) { return s.Runs.Start(ctx, r.caller.Name, r.key(), spec) })
}

func (s *Server) runAgain(ctx context.Context, r request) (any, error) {
	if _, err := s.run(ctx, r, r.id()); err != nil {
		return nil, err
	}
	return withBrowser(ctx, s, func() (store.Run, error) { return s.Runs.RunAgain(ctx, r.id()) })
}

func (s *Server) listRuns(ctx context.Context, r request) (any, error) {
	limit, limitErr := r.limit()
	chosen, err := states(r, runStates...)
	if err := cmp.Or(limitErr, err); err != nil {
		return nil, err
	}
	filter := store.RunFilter{States: chosen, Search: r.URL.Query().Get("search"), Before: r.URL.Query().Get("before"), Limit: limit}
	if r.caller.Scope == webguard.Agent {
		filter.Actor = r.caller.Name
	}
	return list(s.Store.Runs(ctx, filter))
}

func (s *Server) showRun(ctx context.Context, r request) (any, error) {
	run, err := s.run(ctx, r, r.id())
	if err != nil {
		return nil, err
	}
	blocked, err := list(s.Store.BlockedHosts(ctx, run.ID))
	return client.RunDetail{Run: run, BlockedHosts: blocked, Downloads: s.Engine.Downloads(run.ID)}, err
}

func (s *Server) listSteps(ctx context.Context, r request) (any, error) {
	limit, limitErr := r.limit()
	after, afterErr := r.number("after", 0)
	run, err := s.run(ctx, r, r.id())
	if err := cmp.Or(limitErr, afterErr, err); err != nil {
		return nil, err
	}
	return list(s.Store.Steps(ctx, run.ID, after, limit))
}

func (s *Server) audit(ctx context.Context, r request) (any, error) {
	if _, err := s.run(ctx, r, r.id()); err != nil {
		return nil, err
	}
	return s.Store.Audit(ctx, r.id())
}

func (s *Server) deleteRun(ctx context.Context, r request) (any, error) {
	if _, err := s.run(ctx, r, r.id()); err != nil {
		return nil, err
	}
	return nil, s.Runs.Delete(ctx, r.id())
}

// command is a route that changes a run, and answers with the run as it then is.
func command(change func(*runs.Manager, context.Context, string) error) handler {
	return func(s *Server, ctx context.Context, r request) (any, error) {
		return s.changeRun(ctx, r, func() error { return change(s.Runs, ctx, r.id()) })
	}
}

func (s *Server) changeRun(ctx context.Context, r request, change func() error) (store.Run, error) {
	if _, err := s.run(ctx, r, r.id()); err != nil {
		return store.Run{}, err
	}
	return withBrowser(ctx, s, func() (store.Run, error) {
		if err := change(); err != nil {
			return store.Run{}, err
		}
		return s.Store.Run(ctx, r.id())
	})
}

func (s *Server) followUp(ctx context.Context, r request) (any, error) {
	body, err := decode[client.FollowUp](r)
	if err != nil {
		return nil, err
	}
	return s.changeRun(ctx, r, func() error { return s.Runs.FollowUp(ctx, r.id(), body.Text) })
}

func (s *Server) allowHost(ctx context.Context, r request) (any, error) {
	body, err := decode[client.Allowance](r)
	if err != nil {
		return nil, err
	}
	return s.changeRun(ctx, r, func() error { return s.Runs.AllowHost(ctx, r.id(), body.Host, body.Companion) })
}

// liftsGuard marks a command that gives the tab away, which is as good as approving whatever its page sends next.
func liftsGuard(next handler) handler {
	return func(s *Server, ctx context.Context, r request) (any, error) {
		if s.ExtensionOnly {
			return nil, refuse(client.CodeForbidden, "decide_in_extension is set: take the tab from the extension's popup")
		}
		return next(s, ctx, r)
	}
}
