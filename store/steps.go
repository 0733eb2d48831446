package store

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// The kinds of a Step.
const (
	StepThought = "thought"
	StepTool    = "tool"
	StepJudge   = "judge"
	StepNote    = "note"
	StepUser    = "user"
)

// Step is one entry of a run's timeline.
type Step struct {
	ID          int64           `json:"id"`
	RunID       string          `json:"run_id"`
	Kind        string          `json:"kind"`
	Tool        string          `json:"tool,omitempty"`
	Args        json.RawMessage `json:"args,omitempty"`
	Text        string          `json:"text"`
	Status      string          `json:"status,omitempty"`
	URL         string          `json:"url,omitempty"`
	OperationID string          `json:"operation_id,omitempty"`
	// Picture is a file's name in the run's folder.
	Picture   string    `json:"picture,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

const stepColumns = "run_id, kind, tool, args, text, status, url, operation_id, picture, created_at"

func (s *Step) columns() []any {
	return []any{
		&s.ID, &s.RunID, &s.Kind, &s.Tool, rawColumn{&s.Args}, &s.Text, &s.Status, &s.URL,
		&s.OperationID, &s.Picture, timeColumn{&s.CreatedAt},
	}
}

// AddStep appends a step to its run, and returns it with its id and time.
func (s *Store) AddStep(ctx context.Context, step Step) (Step, error) {
	err := s.write(ctx, func(tx *transaction) (err error) {
		if err := tx.requireRun(step.RunID); err != nil {
			return err
		}
		step.CreatedAt = tx.now
		values := step.columns()[1:]
		if step.ID, err = tx.insert("INSERT INTO steps ("+stepColumns+") VALUES ("+placeholders(len(values))+")", values...); err != nil {
			return err
		}
		return tx.emit(step.RunID, EventStep, strconv.FormatInt(step.ID, 10))
	})
	if err != nil {
		return Step{}, err
	}
	return step, nil
}

// Steps returns a run's steps after afterID, oldest first. A limit of 0 means all.
func (s *Store) Steps(ctx context.Context, runID string, afterID int64, limit int) ([]Step, error) {
	return readSteps(ctx, s.readers, runID, afterID, limit)
}

func readSteps(ctx context.Context, q querier, runID string, afterID int64, limit int) ([]Step, error) {
	return queryAll(ctx, q, (*Step).columns,
		"SELECT id, "+stepColumns+" FROM steps WHERE run_id = ? AND id > ? ORDER BY id LIMIT ?", runID, afterID, sqlLimit(limit))
}

// LatestSteps returns a run's last steps, oldest first.
func (s *Store) LatestSteps(ctx context.Context, runID string, count int) ([]Step, error) {
	steps, err := queryAll(ctx, s.readers, (*Step).columns,
		"SELECT id, "+stepColumns+" FROM steps WHERE run_id = ? ORDER BY id DESC LIMIT ?", runID, count)
	slices.Reverse(steps)
	return steps, err
}
