package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/chaperone/chaperone/agent/engine"
	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/store"
)

// openSession keeps a run open for as long as the caller reads its events.
func (s *Server) openSession(ctx context.Context, r request) (any, error) {
	spec, err := decode[client.Spec](r)
	if err := cmp.Or(err, s.checkReach(r.caller, spec)); err != nil {
		return nil, err
	}
	release, err := s.limits.stream(r.caller.Name)
	if err != nil {
		return nil, err
	}
	defer release()
	x, err := s.Runs.Open(ctx, r.caller.Name+"/"+strings.ToLower(rand.Text()[:8]), runs.KindMCP, spec)
	if err != nil {
		return nil, err
	}
	// Steps are left out: the caller has just been given each as a result.
	s.stream(ctx, r, x.ID(), 0, func(e store.Event) bool { return e.Type == store.EventRun || e.Type == store.EventApproval })
	var failure error
	if s.life.Err() != nil {
		failure = errors.New("the daemon was stopped")
	}
	s.finish(ctx, x, "", nil, failure)
	return streamed{}, nil
}

func (s *Server) callTool(ctx context.Context, r request) (any, error) {
	call, err := decode[client.ToolCall](r)
	if err != nil {
		return nil, err
	}
	x, err := s.Runs.External(r.id())
	if err != nil {
		_, hidden := s.run(ctx, r, r.id())
		return nil, cmp.Or(hidden, err)
	}
	if !strings.HasPrefix(x.Actor(), r.caller.Name+"/") {
		return nil, refuse(client.CodeNotFound, "this token has opened no session %q", r.id())
	}
	if len(call.Args) == 0 {
		call.Args = []byte("{}")
	}
	result, err := withBrowser(ctx, s, func() (engine.Result, error) {
		return x.Call(ctx, engine.Call{Tool: call.Tool, Args: call.Args, Key: r.key()})
	})
	return client.ToolResult{Result: result, JPEG: result.Image}, err
}
