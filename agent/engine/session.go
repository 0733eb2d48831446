package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chaperone/chaperone/cdpbridge"
	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// Session is one run's use of the browser. Calls take turns.
type Session struct {
	engine *Engine
	store  *store.Store
	scope  Scope
	guard  *guard
	// approving is held while the scope's Approver runs.
	approving chan struct{}
	// turn is held by the call under way, and guards the fields after it.
	turn chan struct{}
	// latest is the agent's last input.
	latest latestInput
	// unknown is the card of an outcome that a person has yet to settle.
	unknown string
	// offered holds the origins whose stored secrets the model has been told of.
	offered map[string]bool
	effects []string
	lastURL string

	// life ends with the session, and watchers are the goroutines that raise cards between calls.
	life     context.Context
	end      context.CancelFunc
	watchers sync.WaitGroup

	mu          sync.Mutex
	window      *browser.Window
	nextRef     int
	handingOver bool
	closed      bool
	// handedOver is the tab that the person gave the run, or 0.
	handedOver int
	between
}

// Open starts a session for a stored run. It opens no tab until one is needed.
func (e *Engine) Open(ctx context.Context, scope Scope) (*Session, error) {
	if err := checkFiles(scope.Files); err != nil {
		return nil, err
	}
	g, err := newGuard(ctx, e, scope)
	if err != nil {
		return nil, err
	}
	s := &Session{engine: e, store: e.config.Store, scope: scope, guard: g, turn: make(chan struct{}, 1), approving: make(chan struct{}, 1), offered: map[string]bool{}}
	s.life, s.end = context.WithCancel(context.Background())
	earlier, err := s.store.Operations(ctx, scope.RunID)
	if err != nil {
		return nil, err
	}
	for _, op := range earlier {
		var kept record
		if json.Unmarshal(op.Result, &kept) == nil {
			s.nextRef, s.lastURL = max(s.nextRef, kept.NextRef), cmp.Or(kept.URL, s.lastURL)
			s.remember(kept.Effect)
		}
	}
	// An outcome that an earlier session lost holds this one up too.
	pending, err := s.store.Approvals(ctx, store.ApprovalFilter{RunID: scope.RunID, States: []store.ApprovalState{store.Pending}})
	for _, card := range pending {
		if card.Kind == store.KindUnknownOutcome && !scope.SetAsideUnknown {
			s.unknown = card.ID
		}
	}
	return s, err
}

func (s *Session) folder(name string) string {
	return filepath.Join(s.engine.config.Dir, s.scope.RunID, name)
}

func (s *Session) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case s.turn <- struct{}{}:
		return func() { <-s.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Session) currentWindow() *browser.Window {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.window
}

func (s *Session) openWindow(ctx context.Context, b *cdpbridge.Browser) (*browser.Window, error) {
	if window := s.currentWindow(); window != nil {
		return window, nil
	}
	window, err := browser.Open(ctx, b, browser.Options{
		Title: cmp.Or(s.scope.Title, "Chaperone"), Rules: s.guard.rules(), Judge: s.guard,
		FirstRef: s.nextRef, DownloadDir: s.folder("downloads"),
		Quiet: s.scope.Settle.Quiet, Deadline: cmp.Or(s.scope.Settle.Deadline, 5*time.Second),
		MaxTokens: cmp.Or(s.scope.Distill.MaxTokens, 2500), Verbatim: s.scope.Distill.Off,
	})
	if err != nil {
		return nil, fail(CodeSessionUnknown, "the browser could not start the run: %v", err)
	}
	s.mu.Lock()
	closed, tab := s.closed, s.scope.Tab
	// A run stays in the profile in which it began, and a tab is handed over once.
	s.scope.BrowserID, s.scope.Tab, s.handedOver = b.ID(), 0, tab
	if !closed {
		s.window = window
		s.startWatchers()
	}
	s.mu.Unlock()
	if closed {
		return nil, errors.Join(errClosed, s.engine.closeWindow(ctx, window, func() {}))
	}
	if tab != 0 {
		err = window.Adopt(ctx, tab)
	}
	return window, err
}

var errClosed = fail(CodeSessionUnknown, "the run has ended")

// dropWindow closes the window, so that the next call opens a new one.
func (s *Session) dropWindow(ctx context.Context, cleaned func()) error {
	s.mu.Lock()
	window := s.window
	s.window = nil
	if window != nil {
		s.nextRef = window.NextRef()
	}
	s.mu.Unlock()
	s.guard.withdraw("the run's tab was closed")
	if window == nil {
		return nil
	}
	return s.engine.closeWindow(ctx, window, cleaned)
}

// Close withdraws what waits, closes the run's tabs and removes its rules.
func (s *Session) Close(ctx context.Context) error { return s.close(ctx, func() {}) }

func (s *Session) close(ctx context.Context, cleaned func()) error {
	s.mu.Lock()
	s.closed = true
	handedOver := s.handedOver
	s.mu.Unlock()
	voided := s.store.VoidRun(context.WithoutCancel(ctx), s.scope.RunID, store.Revoked, "the run ended")
	s.end()
	s.watchers.Wait()
	// The run's own tabs are closed in silence. One that the person handed over stays, with whatever it holds.
	if window := s.currentWindow(); window != nil && slices.Contains(look(s.guard, (*gate.Gate).Barred), handedOver) {
		if err := window.Reload(context.WithoutCancel(ctx), handedOver); err != nil {
			s.engine.config.Logger.Warn("reloading a tab that may hold a denied change", "run", s.scope.RunID, "cause", err)
		}
	}
	return cmp.Or(s.dropWindow(ctx, cleaned), voided)
}

// Lend gives the run's tabs to the person. Their rules are lifted, and nothing is captured.
func (s *Session) Lend(ctx context.Context) error {
	window := s.currentWindow()
	if window == nil {
		return nil
	}
	s.guard.withdraw("the person took over")
	return window.Lend(ctx)
}

// Reclaim takes the tabs back, or starts afresh if they are gone. What was waiting for approval is void.
func (s *Session) Reclaim(ctx context.Context) error {
	window := s.currentWindow()
	if window == nil {
		return nil
	}
	if !slices.ContainsFunc(window.Tabs(), func(p browser.Place) bool { return p.Lost != nil }) && window.Connected() {
		return nil
	}
	s.guard.withdraw("the tab was out of Chaperone's hands")
	if err := s.store.VoidRun(ctx, s.scope.RunID, store.Stale, "the tab was out of Chaperone's hands"); err != nil {
		return err
	}
	if window.Connected() {
		if err := window.Reclaim(ctx); errors.Is(err, browser.ErrForeignFrame) {
			return fail(CodeSessionUnknown, "%v", err)
		} else if err == nil && len(window.Tabs()) > 0 {
			return nil
		}
	}
	// The cleanup goes on being tried, and need not hold up a new tab.
	if err := s.dropWindow(ctx, func() {}); err != nil {
		s.engine.config.Logger.Warn("cleanup pending", "run", s.scope.RunID, "cause", err)
	}
	return nil
}

// Focus brings the run's tab forward. During a handover it also lends it: the
// rules stay on until then, so that no page can lift them by provoking a handover.
func (s *Session) Focus(ctx context.Context) error {
	s.mu.Lock()
	window, handingOver := s.window, s.handingOver
	s.mu.Unlock()
	if window == nil {
		return fail(CodeSessionUnknown, "the run has no tab")
	}
	if handingOver {
		if err := s.Lend(ctx); err != nil {
			return err
		}
	}
	return window.Focus(ctx)
}

// Picture returns a JPEG of the current tab, with secrets masked.
func (s *Session) Picture(ctx context.Context) ([]byte, error) {
	window := s.currentWindow()
	if window == nil {
		return nil, fail(CodeSessionUnknown, "the run has no tab")
	}
	ctx, cancel := context.WithTimeout(ctx, pictureLimit)
	defer cancel()
	picture, err := window.Picture(ctx, false, nil)
	if err != nil {
		return nil, fail(CodeSessionUnknown, "no picture: %s", s.Redact(err.Error()))
	}
	return picture.JPEG, nil
}

// Allow adds a host for this run, or saves it as a companion of the run's sites.
func (s *Session) Allow(ctx context.Context, host string, companion bool) error {
	site, err := policy.ParseSite(host)
	if err != nil {
		return fail(CodeInvalidInput, "%v", err)
	}
	if companion {
		for _, allowed := range s.guard.destinations().Allow {
			if err := s.store.AddSiteRule(ctx, store.SiteRule{Site: allowed.String(), Kind: store.RuleCompanion, Value: site.String()}); err != nil {
				return err
			}
		}
	}
	s.guard.widen(site, companion)
	if window := s.currentWindow(); window != nil && window.Connected() {
		return window.SetRules(ctx, s.guard.rules())
	}
	return nil
}

// Ask puts a question to the person, and returns the answer.
func (s *Session) Ask(ctx context.Context, question string) (string, error) {
	card, err := s.put(ctx, store.Approval{Kind: store.KindQuestion, Class: string(policy.Read), Summary: clip(question, 2000)})
	switch {
	case err != nil:
		return "", err
	case card.Decision.Note == "" && card.State != store.Approved:
		return "", fail(CodeNotAuthorized, "the person did not answer")
	}
	return cmp.Or(card.Decision.Note, "Yes."), nil
}

// remember keeps the latest effects for the judge.
func (s *Session) remember(effect string) {
	const kept = 30
	if effect != "" {
		s.effects = append(s.effects[max(0, len(s.effects)-kept+1):], clip(effect, 600))
	}
}

// Evidence is what the browser observed: each action's effect, with the
// server's answers to writes, and the page as it is now.
func (s *Session) Evidence(ctx context.Context) (string, error) {
	s.mu.Lock()
	opened := s.window != nil || s.scope.Tab != 0
	s.mu.Unlock()
	page := "No page is open."
	if opened {
		result, err := s.operate(ctx, request{Call: Call{Tool: "evidence"}, unmetered: true}, func(op *operation) error {
			op.look = &browser.Look{}
			return nil
		})
		if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == CodeNotAuthorized {
			result.Text = refusal.Message
		} else if err != nil {
			return "", err
		}
		page = result.Text
	}
	release, err := s.takeTurn(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	return fmt.Sprintf("What the browser observed, oldest first:\n%s\n\nThe page now:\n%s", cmp.Or(strings.Join(s.effects, "\n"), "Nothing was done."), page), nil
}
