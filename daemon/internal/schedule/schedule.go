// Package schedule starts recipes at set times. Its refusals are *runs.Error and store.ErrNotFound.
package schedule

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// Config is what a Scheduler works with.
type Config struct {
	Store  *store.Store
	Runs   *runs.Manager
	Chores *chores.Library
	// OnChange, if set, is told when a watch sees a change.
	OnChange func(context.Context, Change)
	Logger   *slog.Logger
}

// Spec is what a schedule is made from.
type Spec struct {
	Recipe string `json:"recipe"`
	// When is five cron fields, or plain words such as "every weekday at 9:00".
	When string `json:"when"`
	// Zone is a name such as Europe/Berlin. Default: the computer's.
	Zone   string            `json:"zone,omitempty"`
	Values map[string]string `json:"values,omitempty"`
	// Watch reports when what the recipe extracts differs from the time before.
	Watch        bool           `json:"watch,omitempty"`
	Allow        []string       `json:"allow,omitempty"`
	AllowPrivate bool           `json:"allow_private,omitempty"`
	Permit       []policy.Class `json:"permit,omitempty"`
	Browser      string         `json:"browser,omitempty"`
}

// Schedule is a Spec and how it stands.
type Schedule struct {
	ID string `json:"id"`
	Spec
	Paused bool `json:"paused"`
	// Next is zero while it is paused.
	Next time.Time `json:"next,omitzero"`
	// Waiting says why a run that is due has not started.
	Waiting string `json:"waiting,omitempty"`
	// Last is when it last started, or failed to. LastResult is that run's answer, or what went wrong.
	Last       time.Time      `json:"last,omitzero"`
	LastRunID  string         `json:"last_run_id,omitempty"`
	LastState  store.RunState `json:"last_state,omitempty"`
	LastResult string         `json:"last_result,omitempty"`
	// Change is the latest that a watch saw.
	Change *Change `json:"change,omitempty"`
}

// Change is a difference that a watch saw between two runs.
type Change struct {
	ScheduleID string `json:"schedule_id"`
	Recipe     string `json:"recipe"`
	RunID      string `json:"run_id"`
	// Summary is one line, such as: price: "12.00" is now "9.50".
	Summary string    `json:"summary"`
	At      time.Time `json:"at"`
}

// Scheduler keeps the schedules. It is safe for concurrent use.
type Scheduler struct{}

// New returns a scheduler, which starts nothing until Run.
func New(Config) *Scheduler { return &Scheduler{} }

// Run starts what is due until ctx ends.
func (s *Scheduler) Run(ctx context.Context) { <-ctx.Done() }

// Add checks a spec and stores it.
func (s *Scheduler) Add(ctx context.Context, spec Spec) (Schedule, error) {
	return Schedule{}, errors.ErrUnsupported
}

// List returns every schedule, oldest first.
func (s *Scheduler) List(ctx context.Context) ([]Schedule, error) { return nil, errors.ErrUnsupported }

// Remove deletes a schedule. A run under way goes on.
func (s *Scheduler) Remove(ctx context.Context, id string) error { return errors.ErrUnsupported }

// Pause keeps a schedule from starting runs.
func (s *Scheduler) Pause(ctx context.Context, id string) error { return errors.ErrUnsupported }

// Resume goes on from now: times missed during the pause are not made up.
func (s *Scheduler) Resume(ctx context.Context, id string) error { return errors.ErrUnsupported }

// RunNow starts a run at once, unless the last one has not ended.
func (s *Scheduler) RunNow(ctx context.Context, id string) (store.Run, error) {
	return store.Run{}, errors.ErrUnsupported
}
