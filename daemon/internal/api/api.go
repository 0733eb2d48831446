// Package api serves the REST routes and event streams under /api/v1. One table lists the routes with
// the scopes that may use each.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"github.com/chaperone/chaperone/agent/engine"
	"github.com/chaperone/chaperone/agent/model"
	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/cdpbridge"
	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/daemon/internal/schedule"
	"github.com/chaperone/chaperone/daemon/internal/secrets"
	"github.com/chaperone/chaperone/daemon/internal/webguard"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// Daemon is what the routes need of the process around them.
type Daemon struct {
	URL string
	// Shutdown does not wait for the daemon's end.
	Shutdown  func()
	SignInURL func(path string) string
	// AwaitBrowser waits for a browser that is on its way, if one is.
	AwaitBrowser                  func(context.Context) error
	RevokeBrowser, RestoreBrowser func(ctx context.Context, id string) error
	// Model returns nil if none is set.
	Model      func() model.Model
	SetModel   func(name, url, key string) error
	CheckModel func(context.Context) error
}

// Config is what a Server works with.
type Config struct {
	Daemon    Daemon
	Store     *store.Store
	Runs      *runs.Manager
	Chores    *chores.Library
	Scheduler *schedule.Scheduler
	Secrets   secrets.Vault
	Engine    *engine.Engine
	Bridge    *cdpbridge.Bridge
	Tokens    webguard.Tokens
	Redactor  *policy.Redactor
	// Defaults are the owner's settings for every run.
	Defaults runs.Options
	// ExtensionOnly is the setting decide_in_extension.
	ExtensionOnly bool
	// WithoutShippedProfiles is true if the setting shipped_profiles is false.
	WithoutShippedProfiles bool
	Version                string
	Logger                 *slog.Logger
}

// Server is the API's handler.
type Server struct {
	Config
	mux    *http.ServeMux
	limits limits
	// offers has a *sync.Mutex for each approval that act has handed out and that has not ended.
	offers sync.Map

	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
}

// request is an authenticated request.
type request struct {
	*http.Request
	w      http.ResponseWriter
	caller webguard.Caller
}

func (r request) id() string  { return r.PathValue("id") }
func (r request) key() string { return r.Header.Get("Idempotency-Key") }

// A handler returns the answer's body, nil for none, or streamed.
type handler func(*Server, context.Context, request) (any, error)

// streamed is the result of a handler that wrote its own answer.
type streamed struct{}

type route struct {
	method, path string
	scopes       []string
	handle       handler
}

var (
	anyone       = []string{webguard.Owner, webguard.Agent, webguard.Read}
	ownerOrAgent = []string{webguard.Owner, webguard.Agent}
	owner        = []string{webguard.Owner}
)

const recipeRunsPath = "/recipes/{id}/runs"

func (r route) maxBody() int64 {
	if r.path == recipeRunsPath {
		return maxRowsBodyBytes
	}
	return maxBodyBytes
}

var routes = []route{
	{"GET", "/status", anyone, (*Server).status},
	{"GET", "/openapi.json", anyone, (*Server).describe},
	{"GET", "/events", anyone, (*Server).events},

	{"GET", "/runs", anyone, (*Server).listRuns},
	{"POST", "/runs", ownerOrAgent, (*Server).startRun},
	{"GET", "/runs/{id}", anyone, (*Server).showRun},
	{"DELETE", "/runs/{id}", owner, (*Server).deleteRun},
	{"GET", "/runs/{id}/steps", anyone, (*Server).listSteps},
	{"GET", "/runs/{id}/audit", anyone, (*Server).audit},
	{"POST", "/runs/{id}/stop", ownerOrAgent, command((*runs.Manager).Stop)},
	{"POST", "/runs/{id}/pause", owner, command((*runs.Manager).Pause)},
	{"POST", "/runs/{id}/resume", owner, command((*runs.Manager).Resume)},
	{"POST", "/runs/{id}/takeover", owner, liftsGuard(command((*runs.Manager).TakeOver))},
	{"POST", "/runs/{id}/focus", owner, liftsGuard(command((*runs.Manager).Focus))},
	{"POST", "/runs/{id}/follow-up", owner, (*Server).followUp},
	{"POST", "/runs/{id}/allow", owner, (*Server).allowHost},
	{"POST", "/runs/{id}/again", owner, (*Server).runAgain},

	{"GET", "/approvals", anyone, (*Server).listApprovals},
	{"GET", "/approvals/{id}", anyone, (*Server).showApproval},
	{"POST", "/approvals/{id}/decision", owner, (*Server).decide},
	{"POST", "/approvals/{id}/revoke", owner, (*Server).revoke},

	{"GET", "/recipes", owner, (*Server).listRecipes},
	{"POST", "/recipes", owner, (*Server).putRecipe},
	{"GET", "/recipes/{id}", owner, (*Server).showRecipe},
	{"DELETE", "/recipes/{id}", owner, (*Server).deleteRecipe},
	{"POST", "/recipes/{id}/mend", owner, (*Server).acceptMend},
	{"DELETE", "/recipes/{id}/mend", owner, (*Server).rejectMend},
	{"POST", recipeRunsPath, owner, (*Server).runRecipe},
	{"POST", "/runs/{id}/recipe", owner, (*Server).saveRecipe},
	{"GET", "/runs/{id}/rows", owner, (*Server).listRows},
	{"GET", "/runs/{id}/results", owner, (*Server).sendResults},
	{"GET", "/runs/{id}/review", owner, (*Server).showReview},
	{"POST", "/runs/{id}/review", owner, (*Server).tick},

	{"GET", "/schedules", owner, (*Server).listSchedules},
	{"POST", "/schedules", owner, (*Server).addSchedule},
	{"DELETE", "/schedules/{id}", owner, changeSchedule((*schedule.Scheduler).Remove)},
	{"POST", "/schedules/{id}/pause", owner, changeSchedule((*schedule.Scheduler).Pause)},
	{"POST", "/schedules/{id}/resume", owner, changeSchedule((*schedule.Scheduler).Resume)},
	{"POST", "/schedules/{id}/runs", owner, (*Server).runSchedule},
	{"GET", "/grants", owner, (*Server).listGrants},
	{"DELETE", "/grants/{id}", owner, (*Server).revokeGrant},
	{"GET", "/secrets", owner, (*Server).listSecrets},
	{"PUT", "/secrets/{id}", owner, (*Server).setSecret},
	{"DELETE", "/secrets/{id}", owner, (*Server).removeSecret},

	{"GET", "/site-profiles", owner, (*Server).listSiteProfiles},
	{"GET", "/site-profiles/{id}", owner, (*Server).exportShippedProfile},
	{"GET", "/marks", owner, (*Server).exportMarks},
	{"POST", "/marks", owner, (*Server).importMarks},
	{"DELETE", "/marks/{id}", owner, (*Server).removeMark},

	{"POST", "/inspect", ownerOrAgent, (*Server).inspect},
	{"POST", "/extract", ownerOrAgent, (*Server).extract},
	{"POST", "/act", ownerOrAgent, (*Server).act},
	{"POST", "/sessions", ownerOrAgent, (*Server).openSession},
	{"POST", "/sessions/{id}/calls", ownerOrAgent, (*Server).callTool},

	{"POST", "/sign-in", owner, (*Server).signIn},
	{"POST", "/shutdown", owner, (*Server).shutDown},
	{"PUT", "/model", owner, (*Server).setModel},
	{"POST", "/model/check", owner, (*Server).checkModel},
	{"POST", "/browsers/{id}/check", owner, (*Server).checkBrowser},
	{"POST", "/browsers/{id}/revoke", owner, (*Server).revokeBrowser},
	{"POST", "/browsers/{id}/restore", owner, (*Server).restoreBrowser},
	{"GET", "/tokens", owner, (*Server).listTokens},
	{"POST", "/tokens", owner, (*Server).createToken},
	{"DELETE", "/tokens/{id}", owner, (*Server).revokeToken},
}

// New returns the handler for client.Prefix and all below it.
func New(config Config) *Server {
	s := &Server{Config: config, mux: http.NewServeMux()}
	s.life, s.end = context.WithCancel(context.Background())
	for _, r := range routes {
		s.mux.Handle(r.method+" "+client.Prefix+r.path, s.handler(r))
	}
	s.mux.Handle("/", s.handler(route{scopes: anyone, handle: func(_ *Server, _ context.Context, r request) (any, error) {
		return nil, refuse(client.CodeNotFound, "there is no route %s %s", r.Method, r.URL.EscapedPath())
	}}))
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Close ends the work that outlives requests. The runs that it watched are settled at the next start.
func (s *Server) Close() {
	s.end()
	s.workers.Wait()
}

func (s *Server) handler(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body any
		caller, err := s.admit(route, r)
		if err == nil {
			r.Body = http.MaxBytesReader(w, r.Body, route.maxBody())
			body, err = route.handle(s, r.Context(), request{r, w, caller})
		}
		switch {
		case err != nil:
			s.fail(w, r, err)
		case body == nil:
			w.WriteHeader(http.StatusNoContent)
		default:
			if _, done := body.(streamed); !done {
				writeJSON(w, http.StatusOK, body)
			}
		}
	})
}

func (s *Server) admit(route route, r *http.Request) (webguard.Caller, error) {
	if webguard.FromOtherPage(r) {
		return webguard.Caller{}, refuse(client.CodeForbidden, "web pages may not use this API")
	}
	caller, err := s.Tokens.Identify(r.Context(), r)
	switch {
	case errors.Is(err, webguard.ErrNoToken):
		return caller, refuse(client.CodeUnauthorized, "%v", err)
	case err != nil:
		return caller, err
	case !slices.Contains(route.scopes, caller.Scope):
		return caller, refuse(client.CodeForbidden, "a token of scope %s may not do this", caller.Scope)
	case len(r.Header.Get("Idempotency-Key")) > maxKeyBytes:
		return caller, refuse(client.CodeInvalid, "an idempotency key may have %d bytes", maxKeyBytes)
	}
	return caller, s.limits.request(caller.Name)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // Only a caller that has left makes this fail.
}
