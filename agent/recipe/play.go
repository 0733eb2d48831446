package recipe

import (
	"context"
	"errors"

	"github.com/chaperone/chaperone/store"
)

// Play does a recipe's steps.
func Play(context.Context, Browser, *Recipe, Options) (Outcome, error) {
	return Outcome{}, errors.ErrUnsupported
}

// FromRun proposes a recipe from what a run did.
func FromRun(ctx context.Context, db *store.Store, runID, name string, sites []string) (*Recipe, error) {
	return nil, errors.ErrUnsupported
}
