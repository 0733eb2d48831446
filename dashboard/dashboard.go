// Package dashboard is the owner's web pages: the inbox of approvals, tasks, runs, recipes, history
// and settings. It trusts its caller: serve it only behind a gate that checks Host, Origin and sign-in.
//
// It is public for Chaperone's other packages. Outside programs start from package agent.
package dashboard

import (
	"cmp"
	"context"
	"embed"
	"log/slog"
	"net/http"
	"sync"

	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/extension"
	"github.com/chaperone/chaperone/store"
)

//go:generate go tool templ generate

//go:embed assets
var assets embed.FS

// Config is what the dashboard shows and commands.
type Config struct {
	Store  *store.Store
	Runs   *runs.Manager
	Chores *chores.Library
	// Actor owns the runs that are started here.
	Actor string
	// Dir holds the runs' folders, and UploadDir the files that were attached to tasks.
	Dir, UploadDir string
	// Downloads returns the paths of the files that a run fetched.
	Downloads func(runID string) []string
	// ExtensionDir is the folder that the owner loads into Chrome.
	ExtensionDir string
	// Notice returns a line to show on every page, or "".
	Notice func() string
	// ExtensionOnly leaves approving to the extension. Denying still works here.
	ExtensionOnly bool
	Settings      Settings
	Browsers      Browsers
	Schedules     Schedules
	Secrets       Secrets
	Logger        *slog.Logger
}

// Settings are the daemon's settings that the owner can see and change. Errors are shown as they are.
type Settings interface {
	Current() Preferences
	// SetModel chooses the model. An empty key keeps the stored one.
	SetModel(name, url, key string) error
	// CheckModel makes one real call to the chosen model.
	CheckModel(context.Context) error
	// SetRetention keeps ended runs for that many days, or with 0 for ever.
	SetRetention(days int) error
}

// Preferences are the settings in force.
type Preferences struct {
	Model, ModelURL string
	// KeySource says where the model's key comes from, or is empty. The key itself is never shown.
	KeySource     string
	RetentionDays int
}

// Browsers are the browser profiles that have been paired.
type Browsers interface {
	List(context.Context) ([]Browser, error)
	// SetRevoked shuts a browser out, or lets it in again.
	SetRevoked(ctx context.Context, id string, revoked bool) error
	// Changed returns a channel that is closed when a browser next connects or leaves, or the model changes.
	Changed() <-chan struct{}
}

// Browser is one paired profile.
type Browser struct {
	ID, Label, Version           string
	Connected, Outdated, Revoked bool
}

// Dashboard serves the pages.
type Dashboard struct {
	config Config
	mux    *http.ServeMux
	// uploading keeps a sweep from taking files whose run is not stored yet.
	uploading sync.RWMutex
}

// New returns the dashboard, to be served at the root.
func New(config Config) *Dashboard {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	d := &Dashboard{config: config, mux: http.NewServeMux()}
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":                       d.showInbox,
		"GET /approvals/{id}":            d.showApproval,
		"GET /new":                       d.showNewTask,
		"GET /runs":                      d.showHistory,
		"GET /runs/{id}":                 d.showRun,
		"GET /runs/{id}/audit":           d.showRunAudit,
		"GET /runs/{id}/audit.json":      d.sendAudit,
		"GET /runs/{id}/answer.json":     d.sendData,
		"GET /runs/{id}/tables/{name}":   d.sendTable,
		"GET /runs/{id}/live":            d.sendLivePicture,
		"GET /runs/{id}/pictures/{name}": d.sendPicture,
		"GET /runs/{id}/files/{name}":    d.sendFile,
		"GET /runs/{id}/review":          d.showReview,
		"GET /runs/{id}/results.csv":     d.sendResults,
		"GET /runs/{id}/results.xlsx":    d.sendResults,
		"GET /recipes":                   d.showRecipes,
		"GET /recipes/{name}":            d.showRecipe,
		"GET /recipes/{name}/file":       d.sendRecipe,
		"GET /schedules":                 d.showSchedules,
		"GET /grants":                    d.showGrants,
		"GET /approvals/{id}/grant":      d.showNewGrant,
		"GET /secrets":                   d.showSecrets,
		"GET /audit":                     d.showAudit,
		"GET /settings":                  d.showSettings,
		"GET /events":                    d.streamEvents,
		"GET /":                          func(http.ResponseWriter, *http.Request) error { return store.ErrNotFound },
	} {
		d.mux.Handle(pattern, d.page(handle))
	}
	for pattern, handle := range map[string]func(*http.Request) (reply, error){
		"POST /approvals/{id}":           d.answerCard,
		"POST /new":                      d.startTask,
		"POST /new/sites":                d.proposeSites,
		"POST /runs/{id}/{command}":      d.commandRun,
		"POST /recipes":                  d.importRecipe,
		"POST /recipes/{name}/{command}": d.commandRecipe,
		"POST /schedules/{id}/{command}": d.commandSchedule,
		"POST /approvals/{id}/grant":     d.makeGrant,
		"POST /grants/{id}/revoke":       d.revokeGrant,
		"POST /secrets/{change}":         d.changeSecrets,
		"POST /stop-all":                 d.stopAll,
		"POST /settings/{change}":        d.changeSettings,
	} {
		d.mux.Handle(pattern, d.command(handle))
	}
	d.mux.Handle("GET /assets/{name}", static(http.FileServerFS(assets)))
	// Cards look and behave the same here as in the extension, because they share its files.
	shared := static(http.StripPrefix("/extension", http.FileServerFS(extension.Files)))
	d.mux.Handle("GET /extension/shared/{name}", shared)
	d.mux.Handle("GET /extension/icons/{name}", shared)
	return d
}

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	d.mux.ServeHTTP(w, r)
}

// static lets a browser keep the assets for a short while: a new binary may bring new ones.
func static(files http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "private, max-age=60")
		files.ServeHTTP(w, r)
	})
}
