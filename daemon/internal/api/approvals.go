package api

import (
	"cmp"
	"context"
	"errors"

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/daemon/internal/webguard"
	"github.com/chaperone/chaperone/store"
)

func (s *Server) listApprovals(ctx context.Context, r request) (any, error) {
	limit, limitErr := r.limit()
	chosen, err := states(r, store.Pending, store.Approved, store.Denied, store.Consumed, store.Expired, store.Revoked, store.Stale)
	runID, runErr := s.runParameter(ctx, r)
	if err := cmp.Or(limitErr, err, runErr); err != nil {
		return nil, err
	}
	if chosen == nil {
		chosen = []store.ApprovalState{store.Pending}
	}
	return list(s.Store.Approvals(ctx, store.ApprovalFilter{RunID: runID, States: chosen, Limit: limit}))
}

// runParameter reads the parameter "run", which an agent must give.
func (s *Server) runParameter(ctx context.Context, r request) (string, error) {
	id := r.URL.Query().Get("run")
	if id == "" {
		if r.caller.Scope == webguard.Agent {
			return "", invalid("run", "an agent's token must name one of its runs, with ?run=ID")
		}
		return "", nil
	}
	_, err := s.run(ctx, r, id)
	return id, err
}

func (s *Server) approval(ctx context.Context, r request, id string) (store.Approval, error) {
	card, err := s.Store.Approval(ctx, id)
	if err == nil {
		_, err = s.run(ctx, r, card.RunID)
	}
	if errors.Is(err, store.ErrNotFound) || client.CodeOf(err) == client.CodeNotFound {
		return store.Approval{}, refuse(client.CodeNotFound, "there is no approval %q; `chaperone approvals` lists them", id)
	}
	return card, err
}

func (s *Server) showApproval(ctx context.Context, r request) (any, error) {
	return s.approval(ctx, r, r.id())
}

func (s *Server) decide(ctx context.Context, r request) (any, error) {
	decision, err := decode[client.Decision](r)
	if err != nil {
		return nil, err
	}
	if _, err := s.approval(ctx, r, r.id()); err != nil {
		return nil, err
	}
	saysNo := !decision.Approve && (decision.Choice == "" || decision.Choice == store.ChoiceStop)
	if s.ExtensionOnly && !saysNo {
		return nil, refuse(client.CodeForbidden, "decide_in_extension is set: approve this in the extension's popup")
	}
	decision.By = r.caller.Name
	return s.Runs.Decide(ctx, r.id(), decision)
}

func (s *Server) revoke(ctx context.Context, r request) (any, error) {
	if _, err := s.approval(ctx, r, r.id()); err != nil {
		return nil, err
	}
	if err := s.Runs.Revoke(ctx, r.id()); err != nil {
		return nil, err
	}
	return s.Store.Approval(ctx, r.id())
}
