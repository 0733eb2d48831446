package api

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"net/http"
	"os"

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/internal/card"
	"github.com/chaperone/chaperone/store"
)

func (s *Server) status(ctx context.Context, _ request) (any, error) {
	active, runsErr := s.Store.Runs(ctx, store.RunFilter{States: card.Unfinished})
	pending, err := s.Store.Approvals(ctx, store.ApprovalFilter{States: []store.ApprovalState{store.Pending}})
	return client.Status{
		URL: s.Daemon.URL, Version: s.Version, PID: os.Getpid(), Model: s.Runs.ModelName(),
		Browsers: append([]client.Browser{}, s.Bridge.Browsers()...), Active: len(active), Pending: len(pending),
	}, cmp.Or(runsErr, err)
}

//go:embed openapi.json
var description []byte

func (s *Server) describe(context.Context, request) (any, error) {
	return json.RawMessage(description), nil
}

// shutDown answers first: stopping cuts every connection.
func (s *Server) shutDown(_ context.Context, r request) (any, error) {
	r.w.WriteHeader(http.StatusNoContent)
	_ = http.NewResponseController(r.w).Flush() // The order stands even if its giver has left.
	s.Daemon.Shutdown()
	return streamed{}, nil
}

func (s *Server) signIn(_ context.Context, r request) (any, error) {
	in, err := decode[client.SignIn](r)
	if err != nil {
		return nil, err
	}
	return client.Link{URL: s.Daemon.SignInURL(in.Path)}, nil
}

func (s *Server) setModel(_ context.Context, r request) (any, error) {
	in, err := decode[client.ModelChoice](r)
	if err != nil {
		return nil, err
	}
	return nil, s.Daemon.SetModel(in.Model, in.URL, in.Key)
}

func (s *Server) checkModel(ctx context.Context, _ request) (any, error) {
	return nil, s.Daemon.CheckModel(ctx)
}

func (s *Server) checkBrowser(ctx context.Context, r request) (any, error) {
	browser, err := s.Bridge.Browser(r.id())
	if err != nil {
		return nil, err
	}
	return nil, browser.Qualify(ctx)
}

func (s *Server) revokeBrowser(ctx context.Context, r request) (any, error) {
	return nil, s.Daemon.RevokeBrowser(ctx, r.id())
}

func (s *Server) restoreBrowser(ctx context.Context, r request) (any, error) {
	return nil, s.Daemon.RestoreBrowser(ctx, r.id())
}
