package daemon

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/chaperone/chaperone/agent/model/providers"
	"github.com/chaperone/chaperone/daemon/internal/home"
	"github.com/chaperone/chaperone/daemon/internal/toolbar"
	"github.com/chaperone/chaperone/daemon/internal/webguard"
	"github.com/chaperone/chaperone/dashboard"
)

const (
	// scriptedModel is what the demo plays when no model is set.
	scriptedModel = "compat/scripted"
	// uploadsFolder holds the files that were attached to tasks in the dashboard.
	uploadsFolder = "uploads"
)

// dashboard returns the handler at "/", whose requests have passed the cookie gate, and starts the
// work behind it and the extension's pages. It is called once, when all else is wired.
func (d *Daemon) dashboard() http.Handler {
	browsers := &dashboardBrowsers{Daemon: d, changed: make(chan struct{})}
	pages := dashboard.New(dashboard.Config{
		Store: d.store, Runs: d.runs, Actor: webguard.Owner, Settings: dashboardSettings{d}, Browsers: browsers,
		Chores: d.chores, Schedules: dashboardSchedules{d.scheduler}, Secrets: &dashboardSecrets{Vault: d.vault},
		Dir: d.path(home.Runs), UploadDir: d.path(uploadsFolder), ExtensionDir: d.path(home.Extension),
		ExtensionOnly: d.config.DecideInExtension, Notice: d.scriptNotice, Logger: d.logger,
	})
	d.workers.Go(browsers.watch)
	d.workers.Go(func() { d.toolbar().Publish(d.life, browsers.Changed) })
	d.workers.Go(func() {
		for d.life.Err() == nil {
			if err := pages.SweepUploads(d.life); err != nil && d.life.Err() == nil {
				d.logger.Warn("cannot remove the files of deleted runs", "cause", err)
			}
			select {
			case <-time.After(time.Hour):
			case <-d.life.Done():
			}
		}
	})
	return pages
}

func (d *Daemon) scriptNotice() string {
	if d.runs.ModelName() != scriptedModel {
		return ""
	}
	return "A scripted plan stands in for a model. The browser, the guard and the approvals are real."
}

func (d *Daemon) toolbar() *toolbar.Toolbar {
	return &toolbar.Toolbar{
		Store: d.store, Runs: d.runs, Engine: d.engine, Chores: d.chores, Bridge: d.bridge,
		Actor: webguard.Owner, Dir: d.path(home.Runs), SignIn: d.SignInURL, Logger: d.logger,
	}
}

// handleExtension answers the extension's own pages, and its stop command.
func (d *Daemon) handleExtension(ctx context.Context, browserID, name string, args json.RawMessage) (any, error) {
	return d.toolbar().Handle(ctx, browserID, name, args)
}

type dashboardSettings struct{ d *Daemon }

func (s dashboardSettings) Current(context.Context) (dashboard.Preferences, error) {
	c := s.d.Settings()
	p := dashboard.Preferences{Model: c.Model, ModelURL: c.ModelURL, RetentionDays: c.RetentionDays}
	variables := providers.KeyVariables(c.Model)
	if i := slices.IndexFunc(variables, func(name string) bool { return c.Getenv != nil && c.Getenv(name) != "" }); i >= 0 {
		p.KeySource = variables[i]
	} else if c.Keychain {
		p.KeySource = "the keychain"
	}
	return p, nil
}

func (s dashboardSettings) SetModel(_ context.Context, name, url, key string) error {
	// The store has no event for this, and the checklist in another tab should tick.
	defer s.d.noteBrowsers()
	return s.d.SetModel(name, url, key)
}

func (s dashboardSettings) TestModel(ctx context.Context) error { return s.d.CheckModel(ctx) }

func (s dashboardSettings) SetRetention(_ context.Context, days int) error {
	return s.d.SetRetention(days)
}

type dashboardBrowsers struct {
	*Daemon
	mu      sync.Mutex
	changed chan struct{}
}

// watch passes each change on to every listener.
func (b *dashboardBrowsers) watch() {
	for {
		select {
		case <-b.browsersChanged:
		case <-b.life.Done():
			return
		}
		b.mu.Lock()
		close(b.changed)
		b.changed = make(chan struct{})
		b.mu.Unlock()
	}
}

func (b *dashboardBrowsers) Changed() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.changed
}

func (b *dashboardBrowsers) List(ctx context.Context) ([]dashboard.Browser, error) {
	revoked, err := b.revokedBrowsers(ctx)
	var list []dashboard.Browser
	for _, info := range b.bridge.Browsers() {
		list = append(list, dashboard.Browser{
			ID: info.ID, Label: info.Label, Version: info.Version, Connected: info.Connected, Outdated: info.Outdated,
			Revoked: slices.Contains(revoked, info.ID),
		})
	}
	// One that was revoked before this start has never connected.
	for _, id := range revoked {
		if !slices.ContainsFunc(list, func(known dashboard.Browser) bool { return known.ID == id }) {
			list = append(list, dashboard.Browser{ID: id, Revoked: true})
		}
	}
	return list, err
}

func (b *dashboardBrowsers) SetRevoked(ctx context.Context, id string, revoked bool) error {
	if revoked {
		return b.RevokeBrowser(ctx, id)
	}
	return b.RestoreBrowser(ctx, id)
}
