package api

import (
	"context"

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/daemon/internal/schedule"
	"github.com/chaperone/chaperone/store"
)

func (s *Server) listSchedules(ctx context.Context, _ request) (any, error) {
	return list(s.Scheduler.List(ctx))
}

func (s *Server) addSchedule(ctx context.Context, r request) (any, error) {
	spec, err := decode[client.ScheduleSpec](r)
	if err != nil {
		return nil, err
	}
	return s.Scheduler.Add(ctx, spec)
}

func changeSchedule(change func(*schedule.Scheduler, context.Context, string) error) handler {
	return func(s *Server, ctx context.Context, r request) (any, error) {
		return nil, change(s.Scheduler, ctx, r.id())
	}
}

func (s *Server) runSchedule(ctx context.Context, r request) (any, error) {
	return withBrowser(ctx, s, func() (store.Run, error) { return s.Scheduler.RunNow(ctx, r.id()) })
}

func (s *Server) listGrants(ctx context.Context, _ request) (any, error) {
	return list(s.Store.Grants(ctx))
}

func (s *Server) revokeGrant(ctx context.Context, r request) (any, error) {
	return nil, s.Store.RevokeGrant(ctx, r.id())
}

func (s *Server) listSecrets(ctx context.Context, _ request) (any, error) {
	return list(s.Secrets.List(ctx))
}

func (s *Server) setSecret(ctx context.Context, r request) (any, error) {
	in, err := decode[client.SecretValue](r)
	if err != nil {
		return nil, err
	}
	return nil, s.Secrets.Set(ctx, r.id(), in.Origin, in.Value)
}

func (s *Server) removeSecret(ctx context.Context, r request) (any, error) {
	return nil, s.Secrets.Delete(ctx, r.id())
}
