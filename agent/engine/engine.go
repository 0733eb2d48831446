package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/chaperone/chaperone/cdpbridge"
	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

const cleanupLimit = 10 * time.Second

// Engine opens sessions and runs bounded operations.
type Engine struct {
	config    Config
	addresses addressBook
	life      context.Context
	end       context.CancelFunc
	workers   sync.WaitGroup
	// recordings holds each browser's *Recording, by its id.
	recordings sync.Map

	mu sync.Mutex
	// inFlight lets a repeated delivery wait for its operation.
	inFlight map[string]chan struct{}
	// slotFreed is closed and replaced when an operation ends.
	slotFreed chan struct{}
	// offers are the tabs that Act keeps for an approval.
	offers map[string]*offer
}

// New returns an engine. Close it before the bridge and the store.
func New(config Config) *Engine {
	config.ApprovalTTL = cmp.Or(config.ApprovalTTL, 10*time.Minute)
	config.ActorSlots = cmp.Or(config.ActorSlots, 8)
	if config.Redactor == nil {
		config.Redactor = policy.NewRedactor()
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	e := &Engine{config: config, inFlight: map[string]chan struct{}{}, slotFreed: make(chan struct{}), offers: map[string]*offer{}}
	e.life, e.end = context.WithCancel(context.Background())
	return e
}

// Close gives up the tabs kept for Act, and the cleanups still being retried.
func (e *Engine) Close() {
	e.end()
	e.workers.Wait()
}

// Downloads returns the paths of the files that a run has fetched.
func (e *Engine) Downloads(runID string) []string {
	dir := filepath.Join(e.config.Dir, runID, "downloads")
	entries, _ := os.ReadDir(dir) // Most runs have no such folder.
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = filepath.Join(dir, entry.Name())
	}
	return paths
}

func fail(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// qualified returns a browser that has shown that it can enforce the rules.
func (e *Engine) qualified(ctx context.Context, id string) (*cdpbridge.Browser, error) {
	b, err := e.config.Bridge.Browser(id)
	if err == nil {
		err = b.Qualify(ctx)
	}
	switch {
	case errors.Is(err, cdpbridge.ErrUnsupported):
		return nil, fail(CodeUnsupported, "%v", err)
	case err != nil:
		return nil, fail(CodeSessionUnknown, "%v", err)
	}
	return b, nil
}

// closeWindow reports a cleanup that the browser did not confirm, and keeps trying it. Once it is confirmed, done is called.
func (e *Engine) closeWindow(ctx context.Context, window *browser.Window, done func()) error {
	attempt := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, cleanupLimit)
		defer cancel()
		return window.Close(ctx)
	}
	err := attempt(context.WithoutCancel(ctx))
	if err == nil {
		return nil
	}
	e.workers.Go(func() {
		for pause := time.Second; ; pause = min(2*pause, time.Minute) {
			select {
			case <-e.life.Done():
				return
			case <-time.After(pause):
			}
			if attempt(e.life) == nil {
				done()
				return
			}
		}
	})
	return fail(CodeCleanupPending, "the browser has not confirmed that the run's tabs are closed: %v", err)
}

// storeError gives the store's refusals their codes.
func storeError(err error) error {
	switch {
	case errors.Is(err, store.ErrBudget), errors.Is(err, store.ErrBusy):
		return fail(CodeBudgetExhausted, "%v", err)
	case errors.Is(err, store.ErrStale):
		return fail(CodeApprovalStale, "%v", err)
	case errors.Is(err, store.ErrFenced):
		return fail(CodeSessionUnknown, "%v", err)
	case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrInvalid), errors.Is(err, store.ErrConflict):
		return fail(CodeInvalidInput, "%v", err)
	}
	return err
}
