package daemon

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/daemon/internal/schedule"
	"github.com/chaperone/chaperone/daemon/internal/secrets"
	"github.com/chaperone/chaperone/dashboard"
)

type dashboardSchedules struct{ *schedule.Scheduler }

func (s dashboardSchedules) List(ctx context.Context) ([]dashboard.Schedule, error) {
	all, err := s.Scheduler.List(ctx)
	list := make([]dashboard.Schedule, len(all))
	for i, one := range all {
		list[i] = dashboard.Schedule{
			ID: one.ID, Recipe: one.Recipe, When: one.When, Zone: one.Zone, Watch: one.Watch, Paused: one.Paused, Next: one.Next,
			Waiting: one.Waiting, Last: one.Last, LastRunID: one.LastRunID, LastState: one.LastState, LastResult: one.LastResult,
		}
		if c := one.Change; c != nil {
			list[i].Change, list[i].ChangeRunID, list[i].ChangedAt = c.Summary, c.RunID, c.At
		}
	}
	return list, err
}

func (s dashboardSchedules) Add(ctx context.Context, plan dashboard.Schedule, r chores.Request) error {
	_, err := s.Scheduler.Add(ctx, schedule.Spec{
		Recipe: plan.Recipe, When: plan.When, Zone: plan.Zone, Watch: plan.Watch,
		Values: r.Values, Allow: r.Allow, AllowPrivate: r.AllowPrivate, Permit: r.Permit, Browser: r.Browser,
	})
	return err
}

// keychainPatience is ample for learning that there is no keychain. One that takes longer is asking to be unlocked.
const keychainPatience = time.Second

type dashboardSecrets struct {
	secrets.Vault
	// found is set once a keychain has been seen, so that a locked one prompts at most once.
	mu    sync.Mutex
	found bool
}

func (s *dashboardSecrets) HasKeychain(context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.found {
		answer := make(chan error, 1)
		go func() {
			_, err := keyring.Get(keychainService, "probe")
			answer <- err
		}()
		select {
		case err := <-answer:
			s.found = err == nil || errors.Is(err, keyring.ErrNotFound)
		case <-time.After(keychainPatience):
			s.found = true
		}
	}
	return s.found
}
