package store

import (
	"context"
	"slices"
)

// LatestSteps returns a run's last steps, oldest first.
func (s *Store) LatestSteps(ctx context.Context, runID string, count int) ([]Step, error) {
	steps, err := queryAll(ctx, s.readers, (*Step).columns,
		"SELECT id, "+stepColumns+" FROM steps WHERE run_id = ? ORDER BY id DESC LIMIT ?", runID, count)
	slices.Reverse(steps)
	return steps, err
}
