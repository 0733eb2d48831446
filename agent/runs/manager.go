// Package runs is what the dashboard, the API and MCP call to have work done.
// It checks and queues runs, gives each an agent and an engine session, keeps
// their records, and picks them up again after a restart.
package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/chaperone/chaperone/agent"
	"github.com/chaperone/chaperone/agent/engine"
	"github.com/chaperone/chaperone/agent/model"
	"github.com/chaperone/chaperone/cdpbridge"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// The kinds of a run. All but KindTask are driven from outside, through an External.
const (
	KindTask      = "task"
	KindMCP       = "mcp"
	KindOperation = "operation"
	KindRecipe    = "recipe"
)

const (
	defaultParallel = 3
	maxOpenRuns     = 1000
)

// Config is what a Manager works with.
type Config struct {
	Store  *store.Store
	Engine *engine.Engine
	Bridge *cdpbridge.Bridge
	// Dir is the engine's folder, with each run's files.
	Dir string
	// Model may be nil until SetModels. Judge defaults to it.
	Model, Judge model.Model
	// Redactor is the engine's.
	Redactor *policy.Redactor
	// Parallel is how many tasks run side by side. Default: 3.
	Parallel int
	// Retention is how long an ended run is kept; 0 means for good.
	Retention time.Duration
	// Defaults fill what a Spec leaves out.
	Defaults Options
	Logger   *slog.Logger
}

// session is what the manager needs of an engine.Session.
type session interface {
	agent.Browser
	Ask(ctx context.Context, question string) (string, error)
	Allow(ctx context.Context, host string, companion bool) error
	Picture(context.Context) ([]byte, error)
	Lend(context.Context) error
	Reclaim(context.Context) error
	Focus(context.Context) error
	Close(context.Context) error
}

// browsers is what the manager needs of the bridge and the engine.
type browsers interface {
	// connected returns the id of the browser that id picks, if it is there.
	connected(id string) (string, bool)
	await(ctx context.Context, id string) error
	open(context.Context, engine.Scope) (session, error)
}

type realBrowsers struct {
	bridge *cdpbridge.Bridge
	engine *engine.Engine
}

func (r realBrowsers) connected(id string) (string, bool) {
	browser, err := r.bridge.Browser(id)
	if err != nil {
		return "", false
	}
	return browser.ID(), true
}

func (r realBrowsers) await(ctx context.Context, id string) error {
	_, err := r.bridge.WaitBrowser(ctx, id)
	return err
}

func (r realBrowsers) open(ctx context.Context, scope engine.Scope) (session, error) {
	s, err := r.engine.Open(ctx, scope)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Manager owns every run that has not ended. It is safe for concurrent use.
type Manager struct {
	config   Config
	store    *store.Store
	browsers browsers
	queue    queue
	sweepNow chan struct{}

	// ctx ends at Close. Records are written without it, so that a last one is never lost.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	workers sync.WaitGroup

	mu   sync.Mutex
	runs map[string]*run
	// modelSet is closed, and replaced, by SetModels.
	modelSet     chan struct{}
	model, judge model.Model
	retention    time.Duration
}

// New settles what the last process left open, and goes on with its unfinished runs.
func New(ctx context.Context, config Config) (*Manager, error) {
	return newManager(ctx, config, realBrowsers{config.Bridge, config.Engine})
}

func newManager(ctx context.Context, config Config, b browsers) (*Manager, error) {
	if err := config.Defaults.Validate(); err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.Redactor = cmp.Or(config.Redactor, policy.NewRedactor())
	m := &Manager{
		config: config, store: config.Store, browsers: b, sweepNow: make(chan struct{}, 1), runs: map[string]*run{},
		modelSet: make(chan struct{}), model: config.Model, judge: config.Judge, retention: config.Retention,
	}
	m.queue.free = cmp.Or(max(config.Parallel, 0), defaultParallel)
	m.ctx, m.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := m.recover(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("unfinished runs could not be picked up: %w", err), m.Close())
	}
	m.spawn(m.sweep)
	return m, nil
}

func (m *Manager) unfinished(ctx context.Context) ([]store.Run, error) {
	return m.store.Runs(ctx, store.RunFilter{States: []store.RunState{store.RunQueued, store.RunRunning, store.RunWaiting, store.RunPaused}})
}

func (m *Manager) recover(ctx context.Context) error {
	if err := m.store.Recover(ctx); err != nil {
		return err
	}
	unfinished, err := m.unfinished(ctx)
	if err != nil {
		return err
	}
	for _, row := range slices.Backward(unfinished) {
		err := m.command(ctx, row.ID, func(r *run, row store.Run) error {
			// A question's asker is gone; the model will ask again if it must.
			if err := m.store.VoidRun(ctx, row.ID, store.Stale, "Chaperone restarted"); err != nil {
				return err
			}
			switch {
			case row.Kind == KindRecipe && r.readopt(ctx, row):
			case row.Kind != KindTask:
				r.end(store.RunStopped, "Chaperone restarted", nil)
			case row.State != store.RunPaused:
				return r.enqueue("Chaperone restarted.", nil)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Close interrupts all work and closes its tabs. Unfinished tasks go on under the next Manager.
func (m *Manager) Close() error {
	m.mu.Lock()
	m.cancel(errClosing)
	m.mu.Unlock()
	m.workers.Wait()
	var closing sync.WaitGroup
	m.mu.Lock()
	for _, r := range m.runs {
		closing.Go(r.closeSession)
	}
	m.mu.Unlock()
	closing.Wait()
	return nil
}

// spawn starts a goroutine that Close waits for, unless Close has begun.
func (m *Manager) spawn(f func()) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return false
	}
	m.workers.Go(f)
	return true
}

// SetModels replaces the models, for runs that start or resume from now on. Either may be nil.
func (m *Manager) SetModels(agentModel, judge model.Model) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.model, m.judge = agentModel, judge
	close(m.modelSet)
	m.modelSet = make(chan struct{})
}

func (m *Manager) models() (agentModel, judge model.Model, changed <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.model, m.judge, m.modelSet
}

// ModelName returns "provider/name", or "" if no model is set.
func (m *Manager) ModelName() string {
	if current, _, _ := m.models(); current != nil {
		return current.Info().Name
	}
	return ""
}

func (m *Manager) redact(text string) string { return m.config.Redactor.String(text) }

// Start checks the spec, stores the run and queues it. If the actor has used
// the idempotency key before, it returns that run instead.
func (m *Manager) Start(ctx context.Context, actor, idempotencyKey string, s Spec) (store.Run, error) {
	s, err := m.prepare(s, KindTask)
	if err != nil {
		return store.Run{}, err
	}
	if s.Browser, err = m.ready(s); err != nil {
		return m.startedBefore(ctx, actor, idempotencyKey, err)
	}
	row := store.Run{ID: store.NewRunID(), Actor: actor, Kind: KindTask, IdempotencyKey: idempotencyKey, Model: m.ModelName()}
	stored, err := m.create(ctx, row, s)
	if err != nil || stored.ID != row.ID {
		return stored, err
	}
	// The run exists now, so it is queued even if the caller has left.
	return stored, m.command(context.WithoutCancel(ctx), row.ID, func(r *run, row store.Run) error {
		if row.State != store.RunQueued || r.currentLeg() != nil {
			return nil // Someone was quick to stop or pause it.
		}
		return r.enqueue("", nil)
	})
}

// ready checks that a task could start now, and returns its browser's id.
func (m *Manager) ready(s Spec) (browser string, err error) {
	agentModel, judge, _ := m.models()
	if agentModel == nil {
		return "", errNoModel
	}
	if _, err := s.builder(agentModel, judge).Build(); err != nil {
		field := ""
		if s.MaxCost > 0 {
			field = "max_cost"
		}
		return "", invalid(field, "%v", err)
	}
	return m.pickBrowser(s.Browser)
}

func (m *Manager) pickBrowser(want string) (string, error) {
	id, ok := m.browsers.connected(want)
	switch {
	case ok:
		return id, nil
	case want != "":
		return "", &Error{Code: CodeNoBrowser, Field: "browser", Message: fmt.Sprintf("browser %q is not connected; open it, or see `chaperone status` for those that are", want)}
	}
	return "", &Error{Code: CodeNoBrowser, Message: "no browser is connected; run `chaperone extension` to load it in your Chrome, or start the daemon with `chaperone serve --launch`"}
}

// startedBefore lets a repeated request find its run, though a new one would be refused.
func (m *Manager) startedBefore(ctx context.Context, actor, key string, refusal error) (store.Run, error) {
	if key == "" {
		return store.Run{}, refusal
	}
	recent, err := m.store.Runs(ctx, store.RunFilter{Actor: actor, Limit: maxOpenRuns})
	if i := slices.IndexFunc(recent, func(r store.Run) bool { return r.Actor == actor && r.IdempotencyKey == key }); i >= 0 {
		return recent[i], nil
	}
	return store.Run{}, cmp.Or(err, refusal)
}

func (m *Manager) create(ctx context.Context, row store.Run, s Spec) (store.Run, error) {
	m.mu.Lock()
	open := len(m.runs)
	m.mu.Unlock()
	switch {
	case m.ctx.Err() != nil:
		return store.Run{}, errClosing
	case open >= maxOpenRuns:
		return store.Run{}, &Error{Code: CodeBusy, Message: fmt.Sprintf("%d runs are unfinished; wait for some, or stop them", open)}
	}
	var err error
	if row.Spec, err = json.Marshal(s); err != nil {
		return store.Run{}, err
	}
	row.Task, row.Goal, row.BrowserID = s.Task, cmp.Or(s.Goal, s.Task), s.Browser
	return m.store.CreateRun(ctx, row)
}

// Wait returns the run once it has ended.
func (m *Manager) Wait(ctx context.Context, id string) (store.Run, error) {
	for {
		changed := m.store.Changed()
		row, err := m.store.Run(ctx, id)
		if err != nil || row.State.Ended() {
			return row, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return row, ctx.Err()
		case <-m.ctx.Done():
			return row, errClosing
		}
	}
}
