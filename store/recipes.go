package store

import (
	"context"
	"encoding/json"
	"errors"
)

// RecipeState is what is known of a recipe besides its file.
type RecipeState struct {
	// Sites are those that the owner has accepted for it.
	Sites []string
	// Mend is a change that waits for the owner.
	Mend json.RawMessage
}

// RecipeState returns the zero state for a recipe of which nothing is known.
func (s *Store) RecipeState(ctx context.Context, name string) (RecipeState, error) {
	state, err := queryOne(ctx, s.readers, func(r *RecipeState) []any { return []any{jsonColumn{&r.Sites}, rawColumn{&r.Mend}} },
		"SELECT sites, mend FROM recipes WHERE name = ?", name)
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return state, err
}

// SetRecipeState replaces a recipe's state, and announces that the recipe has changed.
func (s *Store) SetRecipeState(ctx context.Context, name string, state RecipeState) error {
	return s.write(ctx, func(tx *transaction) error {
		_, err := tx.exec("DELETE FROM recipes WHERE name = ?", name)
		if err == nil && len(state.Sites)+len(state.Mend) > 0 {
			_, err = tx.exec("INSERT INTO recipes (name, sites, mend) VALUES (?, ?, ?)", name, jsonColumn{state.Sites}, rawColumn{&state.Mend})
		}
		if err != nil {
			return err
		}
		return tx.emit("", EventSettings, name)
	})
}

// NewScheduleID returns an id for SaveSchedule.
func NewScheduleID() string { return newID("sch") }

// Schedules returns each schedule as it was saved, oldest first.
func (s *Store) Schedules(ctx context.Context) ([]json.RawMessage, error) {
	return queryAll(ctx, s.readers, func(raw *json.RawMessage) []any { return []any{rawColumn{raw}} }, "SELECT data FROM schedules ORDER BY seq")
}

// SaveSchedule adds or replaces a schedule. It is on disk when this returns, so that no time comes due twice.
func (s *Store) SaveSchedule(ctx context.Context, id string, data json.RawMessage) error {
	return s.transact(ctx, true, func(tx *transaction) error {
		if _, err := tx.exec("INSERT INTO schedules (id, data) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET data = excluded.data", id, rawColumn{&data}); err != nil {
			return err
		}
		return tx.emit("", EventSettings, id)
	})
}

// DeleteSchedule removes a schedule.
func (s *Store) DeleteSchedule(ctx context.Context, id string) error {
	return s.changeSettings(ctx, id, notFound("schedule", id), "DELETE FROM schedules WHERE id = ?", id)
}
