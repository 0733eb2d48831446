package chores

import (
	"cmp"
	"context"
	"errors"

	"github.com/chaperone/chaperone/agent/recipe"
	"github.com/chaperone/chaperone/store"
)

// recover settles the rows that were running, and goes on with each batch whose run has not ended.
func (l *Library) recover(ctx context.Context) error {
	open, err := l.store.OpenBatches(ctx)
	if err != nil {
		return err
	}
	for _, batch := range open {
		if err := l.recoverBatch(ctx, batch); err != nil {
			return err
		}
	}
	return l.store.SettleRows(ctx)
}

func (l *Library) recoverBatch(ctx context.Context, batch store.Batch) error {
	running, err := l.store.BatchRows(ctx, batch.RunID, store.RowRunning, 0, 0)
	if err != nil {
		return err
	}
	kept, r, planErr := planOf(batch)
	for _, row := range running {
		sent, err := l.store.SentSince(ctx, batch.RunID, row.Mark)
		if err != nil {
			return err
		}
		v := judge(cmp.Or(r, &recipe.Recipe{}), sent, false, errCutShort)
		row.State, row.Note = v.state, v.note
		if err := l.store.FinishRow(ctx, row, v.partly); err != nil {
			return err
		}
	}
	x, err := l.runs.External(batch.RunID)
	if err != nil {
		return l.store.CloseBatch(ctx, batch.RunID, endedFirst)
	}
	if planErr != nil {
		return errors.Join(l.store.CloseBatch(ctx, batch.RunID, endedFirst), x.Finish(ctx, "", nil, planErr))
	}
	p := l.newPlayer(x, r, kept)
	p.note("Chaperone restarted. The rows that are left go on.")
	l.spawn(p, p.batch)
	return nil
}
