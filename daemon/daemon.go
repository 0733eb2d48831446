// Package daemon is the whole product in one process: it reads the settings, wires the store, the
// bridge, the engine and the runs together, and serves them on loopback behind one gate.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/chaperone/chaperone/agent/engine"
	"github.com/chaperone/chaperone/agent/model"
	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/cdpbridge"
	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/daemon/internal/api"
	"github.com/chaperone/chaperone/daemon/internal/home"
	"github.com/chaperone/chaperone/daemon/internal/logfile"
	"github.com/chaperone/chaperone/daemon/internal/schedule"
	"github.com/chaperone/chaperone/daemon/internal/secrets"
	"github.com/chaperone/chaperone/daemon/internal/webguard"
	"github.com/chaperone/chaperone/daemon/internal/webhook"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// recipesFolder holds the recipes, where the owner may edit them too.
const recipesFolder = "recipes"

// Daemon owns one CHAPERONE_HOME. Make it with New, serve it with Run, and Close it.
type Daemon struct {
	config   Config
	logger   *slog.Logger
	redactor *policy.Redactor
	started  time.Time

	lock     *flock.Flock
	listener net.Listener
	server   *http.Server
	cookies  *webguard.Cookies
	tokens   webguard.Tokens
	api      *api.Server

	store     *store.Store
	bridge    *cdpbridge.Bridge
	engine    *engine.Engine
	runs      *runs.Manager
	chores    *chores.Library
	scheduler *schedule.Scheduler
	vault     secrets.Vault
	launcher  launcher

	// settingsMu guards the model, and the fields of config that change while the daemon runs.
	settingsMu sync.Mutex
	model      model.Model

	// life ends when Close begins. Close waits for the workers before it closes the store.
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	// serving is held for reading by each request.
	serving sync.RWMutex
	// browsersChanged gets a value, if it has room, when a browser connects or leaves.
	browsersChanged chan struct{}
	close           func() error
}

// New locks the home, opens the store and the port, and takes up unfinished runs. Commands find
// the daemon from then on; their requests wait for Run.
func New(config Config) (*Daemon, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	d := &Daemon{config: config, redactor: policy.NewRedactor(), started: time.Now(), browsersChanged: make(chan struct{}, 1)}
	d.life, d.end = context.WithCancel(context.Background())
	d.close = sync.OnceValue(d.shutDown)
	if err := d.open(); err != nil {
		_ = d.Close()
		return nil, err
	}
	return d, nil
}

func newLogger(config Config, redactor *policy.Redactor) *slog.Logger {
	level, _ := config.logLevel() // Validated.
	if config.LogToFile {
		config.Log = &logfile.Writer{Path: filepath.Join(config.Home, home.Log), MaxBytes: 5 << 20}
	}
	return slog.New(slog.NewTextHandler(cmp.Or(config.Log, io.Discard), &slog.HandlerOptions{
		Level: level,
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
				a.Value = slog.StringValue(redactor.String(a.Value.String()))
			}
			return a
		},
	}))
}

func (d *Daemon) path(name string) string { return filepath.Join(d.config.Home, name) }

func (d *Daemon) open() error {
	if err := d.claimHome(); err != nil {
		return err
	}
	d.logger = newLogger(d.config, d.redactor)
	agentModel, judge, err := d.config.openModels(d.redactor)
	if err != nil {
		return err
	}
	d.model = agentModel
	if d.listener, err = listen(d.config); err != nil {
		return err
	}
	if d.store, err = store.Open(d.path(home.Database)); err != nil {
		return err
	}
	extensionToken, err := d.issueCredentials()
	if err != nil {
		return err
	}
	d.bridge = cdpbridge.New(cdpbridge.Config{
		Token: extensionToken, Refuse: d.isRevoked, OnChange: d.noteBrowsers, Handle: d.handleExtension, Logger: d.logger,
	})
	d.vault = secrets.Vault{Store: d.store, Redactor: d.redactor}
	d.engine = engine.New(engine.Config{
		Store: d.store, Bridge: d.bridge, Dir: d.path(home.Runs), OwnURL: d.URL(), Redactor: d.redactor,
		ApprovalTTL: d.config.ApprovalTTL.Duration, EnableAct: d.config.EnableAct, Secrets: d.vault, Logger: d.logger,
	})
	d.runs, err = runs.New(context.Background(), runs.Config{
		Store: d.store, Engine: d.engine, Bridge: d.bridge, Dir: d.path(home.Runs), Model: agentModel, Judge: judge,
		Redactor: d.redactor, Parallel: d.config.Parallel, Retention: days(d.config.RetentionDays), Defaults: d.config.Options, Logger: d.logger,
	})
	if err != nil {
		return err
	}
	d.chores, err = chores.New(context.Background(), chores.Config{Store: d.store, Runs: d.runs, Dir: d.path(recipesFolder), Logger: d.logger})
	if err != nil {
		return err
	}
	d.scheduler = schedule.New(schedule.Config{Store: d.store, Runs: d.runs, Chores: d.chores, OnChange: d.startWebhook(), Logger: d.logger})
	d.workers.Go(func() { d.scheduler.Run(d.life) })
	d.server = &http.Server{
		Handler: d.routes(), ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(d.logger.Handler(), slog.LevelWarn),
	}
	return home.Write(d.config.Home, home.URL, d.URL())
}

// startWebhook tells the webhook, if one is set, of each card. It returns what tells it of a watch's change.
func (d *Daemon) startWebhook() func(context.Context, schedule.Change) {
	if d.config.Webhook == "" {
		return nil
	}
	d.redactor.Add(d.config.Webhook)
	hook := webhook.Hook{URL: d.config.Webhook, Plain: d.config.WebhookFormat == "text", Logger: d.logger}
	d.workers.Go(func() { hook.Watch(d.life, d.store) })
	return func(_ context.Context, c schedule.Change) {
		// A slow receiver must not hold up the schedules.
		d.workers.Go(func() { hook.Changed(d.life, c.Recipe, c.ScheduleID, c.RunID) })
	}
}

func (d *Daemon) claimHome() (err error) {
	if d.config.Home, err = home.Find(d.config.Home); err != nil {
		return err
	}
	if err := home.Create(d.config.Home); err != nil {
		return err
	}
	lock := flock.New(d.path(home.Lock))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return fmt.Errorf("cannot lock %s: %w", d.config.Home, err)
	case !locked:
		return fmt.Errorf("a daemon is already running for %s: see `chaperone status`, or set another CHAPERONE_HOME", d.config.Home)
	}
	d.lock = lock
	// One that was killed left its address behind.
	if err := os.Remove(d.path(home.URL)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// issueCredentials makes the owner's, the agent's and the extension's, and pairs the extension.
func (d *Daemon) issueCredentials() (extensionToken string, err error) {
	dir := d.config.Home
	owner, ownerErr := home.NewSecret(dir, home.OwnerToken)
	agent, agentErr := home.NewSecret(dir, home.AgentToken)
	cookieKey, cookieErr := home.Secret(dir, home.CookieKey)
	extensionToken, err = home.Secret(dir, home.ExtensionToken)
	if err := cmp.Or(ownerErr, agentErr, cookieErr, err); err != nil {
		return "", fmt.Errorf("cannot write the credentials: %w", err)
	}
	for _, secret := range []string{owner, agent, cookieKey, extensionToken} {
		d.redactor.Add(secret)
	}
	d.tokens, d.cookies = webguard.Tokens{Owner: owner, Agent: agent, Store: d.store}, webguard.NewCookies(cookieKey)
	return extensionToken, cdpbridge.WriteExtension(d.path(home.Extension), d.URL(), extensionToken)
}

// routes gives each of the three kinds of caller its own gate. The bridge authenticates its socket itself.
func (d *Daemon) routes() http.Handler {
	d.api = api.New(api.Config{
		Daemon: d, Store: d.store, Runs: d.runs, Chores: d.chores, Scheduler: d.scheduler, Secrets: d.vault, Engine: d.engine, Bridge: d.bridge,
		ExtensionOnly: d.config.DecideInExtension, Tokens: d.tokens, Redactor: d.redactor, Version: Version(), Logger: d.logger,
	})
	mux := http.NewServeMux()
	mux.Handle(cdpbridge.SocketPath, d.bridge)
	mux.Handle(client.Prefix+"/", d.api)
	mux.Handle("/", d.cookies.Protect(d.dashboard()))
	return webguard.Front(d.listener.Addr().String(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !d.serving.TryRLock() {
			http.Error(w, "Chaperone is shutting down", http.StatusServiceUnavailable)
			return
		}
		defer d.serving.RUnlock()
		mux.ServeHTTP(w, r)
	}))
}

// URL is where the daemon listens, such as http://127.0.0.1:7717.
func (d *Daemon) URL() string { return "http://" + d.listener.Addr().String() }

// SignInURL returns a link that signs a browser in to the dashboard, once, and leads it to path.
func (d *Daemon) SignInURL(path string) string { return d.URL() + d.cookies.NewCode(path) }

// Client returns the owner's client.
func (d *Daemon) Client() *client.Client { return client.New(d.URL(), d.tokens.Owner) }

// Run serves until ctx ends or Close is called, and then closes the daemon. It fails if the browser
// that it should launch does not start.
func (d *Daemon) Run(ctx context.Context) error {
	failed := make(chan error, 2)
	go func() { failed <- d.server.Serve(d.listener) }()
	if d.config.Launch {
		go func() {
			if err := d.AwaitBrowser(d.life); err != nil {
				failed <- err
			}
		}()
	}
	var err error
	select {
	case <-ctx.Done():
	case <-d.life.Done():
	case err = <-failed:
		if d.life.Err() != nil {
			err = nil
		} else {
			d.logFailure(err)
		}
	}
	return errors.Join(err, d.Close())
}

// logFailure keeps the cause of an unattended daemon's end. An attended one prints it.
func (d *Daemon) logFailure(err error) {
	if d.config.LogToFile {
		d.logger.Error("stopping", "cause", err)
	}
}

// Shutdown makes Run return, and does not wait for that.
func (d *Daemon) Shutdown() { d.end() }

// AwaitStopped returns once no daemon holds the CHAPERONE_HOME dir; "" means the default.
func AwaitStopped(ctx context.Context, dir string) error {
	dir, err := home.Find(dir)
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, home.Lock))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	return lock.Unlock()
}

// Close stops everything. Unfinished tasks go on at the next start. It may be called more than once.
func (d *Daemon) Close() error { return d.close() }

// shutDown undoes as much as open did. Each part goes before those that it uses.
func (d *Daemon) shutDown() error {
	var errs []error
	d.end()
	if d.lock != nil {
		_ = os.Remove(d.path(home.URL))
	}
	if d.server != nil {
		d.api.Close()
		// The extension's socket stays up, so that the runs can close their tabs.
		_ = d.server.Close()
	}
	if d.listener != nil {
		_ = d.listener.Close()
	}
	if d.chores != nil {
		errs = append(errs, d.chores.Close())
	}
	if d.runs != nil {
		errs = append(errs, d.runs.Close())
	}
	if d.engine != nil {
		d.engine.Close()
		d.bridge.Close()
	}
	errs = append(errs, d.launcher.close())
	d.serving.Lock()
	d.workers.Wait()
	if d.store != nil {
		errs = append(errs, d.store.Close())
	}
	if d.lock != nil {
		errs = append(errs, d.lock.Unlock())
	}
	return errors.Join(errs...)
}
