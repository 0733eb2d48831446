// Package chores keeps the owner's recipes as files, and runs them: once, or for each row of a
// spreadsheet. It is what the dashboard, the API and the scheduler call. Its refusals are
// *runs.Error and store.ErrNotFound.
package chores

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/store"
)

// Config is what a Library works with.
type Config struct {
	Store *store.Store
	Runs  *runs.Manager
	// Dir holds the recipes, each as NAME.yaml.
	Dir    string
	Logger *slog.Logger
}

// Library is the owner's recipes and their runs. It is safe for concurrent use.
type Library struct{}

// New goes on with the batches that the last process left unfinished.
func New(context.Context, Config) (*Library, error) { return &Library{}, nil }

// Close interrupts the runs. Call it before the manager's Close.
func (l *Library) Close() error { return nil }

// List returns every recipe, by name.
func (l *Library) List(ctx context.Context) ([]Entry, error) { return nil, errors.ErrUnsupported }

// Get returns one recipe.
func (l *Library) Get(ctx context.Context, name string) (Detail, error) {
	return Detail{}, errors.ErrUnsupported
}

// SaveRun makes a recipe of a finished run, and accepts its sites. An existing name is a conflict, unless replace is set.
func (l *Library) SaveRun(ctx context.Context, runID, name string, replace bool) (Detail, error) {
	return Detail{}, errors.ErrUnsupported
}

// Put stores an edited, imported or recorded recipe, and accepts those of its sites that allow names.
// An empty name means the one in the source. An existing name is a conflict, unless replace is set.
func (l *Library) Put(ctx context.Context, name string, source []byte, allow []string, replace bool) (Detail, error) {
	return Detail{}, errors.ErrUnsupported
}

// Delete removes a recipe with its grants and accepted sites.
func (l *Library) Delete(ctx context.Context, name string) error { return errors.ErrUnsupported }

// AcceptMend makes the pending mend the recipe. runID, if set, must be that of the mend that was shown.
func (l *Library) AcceptMend(ctx context.Context, name, runID string) (Detail, error) {
	return Detail{}, errors.ErrUnsupported
}

// RejectMend forgets the pending mend.
func (l *Library) RejectMend(ctx context.Context, name string) error { return errors.ErrUnsupported }

// Start checks the request, with every row of it, and starts the run.
func (l *Library) Start(ctx context.Context, actor, name string, r Request) (store.Run, error) {
	return store.Run{}, errors.ErrUnsupported
}

// Batch returns a batch's progress and a page of its rows. A run without rows is store.ErrNotFound.
func (l *Library) Batch(ctx context.Context, runID string, page Page) (Batch, error) {
	return Batch{}, errors.ErrUnsupported
}

// Results writes a batch's rows and what became of each, as "csv" or "xlsx".
func (l *Library) Results(ctx context.Context, runID, format string, w io.Writer) error {
	return errors.ErrUnsupported
}

// Review returns the table for the write that the batch waits at. If it waits at none, that is a conflict.
func (l *Library) Review(ctx context.Context, runID string) (Review, error) {
	return Review{}, errors.ErrUnsupported
}

// Tick approves the numbered rows of the review with that id, and skips its other rows.
func (l *Library) Tick(ctx context.Context, runID, reviewID string, rows []int, by string) error {
	return errors.ErrUnsupported
}
