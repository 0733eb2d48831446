package store

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
)

// Scrub masks a secret that came to light only after it was stored, such as a
// password written into the task. It rewrites the run's prose, and leaves its
// settings, approvals and requests as they are.
func (s *Store) Scrub(ctx context.Context, runID string, mask func(string) string) error {
	_, err := s.UpdateRun(ctx, runID, func(run *Run) error {
		for _, text := range []*string{&run.Task, &run.Goal, &run.Plan, &run.Notes} {
			*text = mask(*text)
		}
		run.Spec = scrubJSON(run.Spec, mask)
		return nil
	})
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *transaction) error {
		if err := tx.rewrite("steps", "text", runID, func(text []byte) any { return mask(string(text)) }); err != nil {
			return err
		}
		return tx.rewrite("turns", "raw", runID, func(raw []byte) any { return scrubJSON(raw, mask) })
	})
}

func (tx *transaction) rewrite(table, column, runID string, change func([]byte) any) error {
	type row struct {
		id    int64
		value []byte
	}
	rows, err := queryAll(tx.ctx, tx, func(r *row) []any { return []any{&r.id, &r.value} },
		"SELECT id, "+column+" FROM "+table+" WHERE run_id = ?", runID)
	for _, r := range rows {
		if err == nil {
			_, err = tx.exec("UPDATE "+table+" SET "+column+" = ?1 WHERE id = ?2 AND "+column+" <> ?1", change(r.value), r.id)
		}
	}
	return err
}

// scrubJSON masks only members that hold prose, so that no choice of secret can alter a setting.
func scrubJSON(data []byte, mask func(string) string) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal(data, &members) != nil {
		return data
	}
	changed := false
	for name, value := range members {
		masked := []byte(value)
		var text string
		if json.Unmarshal(value, &text) != nil {
			masked = scrubJSON(value, mask)
		} else if slices.Contains([]string{"task", "goal", "text", "system_prompt"}, strings.ToLower(name)) && mask(text) != text {
			masked, _ = json.Marshal(mask(text)) // A string always encodes.
		}
		members[name], changed = masked, changed || !bytes.Equal(masked, value)
	}
	if changed {
		data, _ = json.Marshal(members) // It was JSON a moment ago.
	}
	return data
}
