package dashboard

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"regexp"
	"strings"

	"github.com/a-h/templ"

	"github.com/chaperone/chaperone/agent/engine"
	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/internal/card"
	"github.com/chaperone/chaperone/store"
)

const maxFormBytes = 1 << 20

// reply answers a form, which the page's script posts.
type reply struct {
	// Go is a page to go to.
	Go      string   `json:"go,omitempty"`
	Message string   `json:"message,omitempty"`
	Sites   []string `json:"sites,omitempty"`
	Error   string   `json:"error,omitempty"`
	// Field names the input at fault.
	Field string `json:"field,omitempty"`
}

// frame is what every page shows around its content.
type frame struct {
	Title, Section string
	// RunID limits the events that refresh the page to one run's.
	RunID   string
	Notice  string
	Pending int
}

// forOwner marks an error of the settings or the secrets as fit for the owner to read.
func forOwner(err error) error {
	if err == nil {
		return nil
	}
	return runs.Invalid("", "%v", err)
}

// explain returns an error's status and its public message. An unexpected cause is only logged.
func (d *Dashboard) explain(r *http.Request, err error) (int, reply) {
	status, field := http.StatusConflict, ""
	refusal, refused := errors.AsType[*runs.Error](err)
	_, fromEngine := errors.AsType[*engine.Error](err)
	switch {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return http.StatusNotFound, reply{Error: "There is nothing at this address. It may have been deleted."}
	case refused && refusal.Code == runs.CodeInvalid:
		status, field = http.StatusBadRequest, refusal.Field
	case errors.Is(err, store.ErrInvalid):
		status = http.StatusBadRequest
	case refused, fromEngine, errors.Is(err, store.ErrConflict):
	default:
		if r.Context().Err() == nil {
			d.config.Logger.Error("dashboard", "route", r.Pattern, "cause", err)
		}
		return http.StatusInternalServerError, reply{Error: "Something went wrong. The daemon's log has the cause."}
	}
	message := strings.TrimPrefix(strings.TrimSpace(err.Error()), store.ErrInvalid.Error()+": ")
	return status, reply{Error: card.Sentence(card.Visible(inFormWords(message))), Field: field}
}

func (d *Dashboard) page(handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			status, public := d.explain(r, err)
			// The store may be what failed, and the page must still be shown.
			f, _ := d.complete(r, frame{Title: http.StatusText(status)})
			templ.Handler(layout(f, errorPage(f.Title, public.Error)), templ.WithStatus(status)).ServeHTTP(w, r)
		}
	})
}

func (d *Dashboard) command(handle func(*http.Request) (reply, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		limit := int64(maxFormBytes)
		if r.URL.Path == "/new" || r.URL.Path == recipePath(r.PathValue("name"), "run") {
			limit += maxUploadBytes
		}
		r.Body = http.MaxBytesReader(w, r.Body, limit)
		var answer reply
		// ParseMultipartForm would hide ParseForm's error behind its own.
		err := r.ParseForm()
		if err == nil {
			err = r.ParseMultipartForm(maxFormBytes)
		}
		if r.MultipartForm != nil {
			defer func() { _ = r.MultipartForm.RemoveAll() }()
		}
		if err != nil && !errors.Is(err, http.ErrNotMultipart) {
			err = runs.Invalid("", "the form cannot be read; it may hold up to %d MB", limit>>20)
		} else {
			answer, err = handle(r)
		}
		status := http.StatusOK
		if err != nil {
			status, answer = d.explain(r, err)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer)
	})
}

func (d *Dashboard) complete(r *http.Request, f frame) (frame, error) {
	pending, err := d.config.Store.Approvals(r.Context(), store.ApprovalFilter{States: []store.ApprovalState{store.Pending}})
	f.Pending, f.Notice = len(pending), d.config.Notice()
	return f, err
}

func (d *Dashboard) render(w http.ResponseWriter, r *http.Request, f frame, content templ.Component) error {
	f, err := d.complete(r, f)
	if err == nil {
		templ.Handler(layout(f, content)).ServeHTTP(w, r)
	}
	return err
}

func trimmed(r *http.Request, name string) string { return strings.TrimSpace(r.PostFormValue(name)) }

func ticked(r *http.Request, name string) bool { return trimmed(r, name) != "" }

// flagAdvice matches where the library's refusals advise a flag of the command line.
var flagAdvice = regexp.MustCompile(`(?:add |with |use )?--(set [^=\s]+=.*|(?:dates|decimal|sheet|again|replace)\b)`)

// inFormWords points at the page's inputs instead.
func inFormWords(message string) string {
	return flagAdvice.ReplaceAllStringFunc(message, func(advice string) string {
		verb, flag, _ := strings.Cut(advice, "--")
		if strings.HasPrefix(flag, "set ") {
			return "fill it in above"
		}
		return strings.Replace(verb, "add", "use", 1) + "the option “" + strings.ToUpper(flag[:1]) + flag[1:] + "”"
	})
}
