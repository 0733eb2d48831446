package store

import (
	"context"
	"encoding/json"
	"time"
)

// Audit is a run's whole record: what was asked, who decided, what was
// dispatched, which requests went out and what was blocked.
type Audit struct {
	Run          Run           `json:"run"`
	Steps        []Step        `json:"steps"`
	Operations   []Operation   `json:"operations"`
	Approvals    []Approval    `json:"approvals"`
	Dispatches   []Dispatch    `json:"dispatches"`
	Requests     []Request     `json:"requests"`
	BlockedHosts []BlockedHost `json:"blocked_hosts"`
	ExportedAt   time.Time     `json:"exported_at"`
}

// Dispatch is a consequential intent, as it was stored before the browser heard of it.
type Dispatch struct {
	OperationID string          `json:"operation_id"`
	ApprovalID  string          `json:"approval_id,omitempty"`
	Binding     Binding         `json:"binding"`
	Detail      json.RawMessage `json:"detail,omitempty"`
	CreatedAt   time.Time       `json:"created_at"`
}

func (d *Dispatch) columns() []any {
	return []any{&d.OperationID, &d.ApprovalID, jsonColumn{&d.Binding}, rawColumn{&d.Detail}, timeColumn{&d.CreatedAt}}
}

// Audit returns a run's record as it stood at one moment.
func (s *Store) Audit(ctx context.Context, runID string) (Audit, error) {
	tx, err := s.readers.BeginTx(ctx, nil)
	if err != nil {
		return Audit{}, err
	}
	defer func() { _ = tx.Rollback() }() // it only read

	a := Audit{ExportedAt: s.now()}
	if a.Run, err = readRun(ctx, tx, runID); err != nil {
		return Audit{}, err
	}
	if a.Steps, err = readSteps(ctx, tx, runID, 0, 0); err != nil {
		return Audit{}, err
	}
	if a.Operations, err = readOperations(ctx, tx, runID); err != nil {
		return Audit{}, err
	}
	if a.Approvals, err = readApprovals(ctx, tx, ApprovalFilter{RunID: runID}, a.ExportedAt); err != nil {
		return Audit{}, err
	}
	if a.Dispatches, err = queryAll(ctx, tx, (*Dispatch).columns, `SELECT operation_id, approval_id, binding, detail, created_at
		FROM intents WHERE operation_id IN (SELECT id FROM operations WHERE run_id = ?) ORDER BY id`, runID); err != nil {
		return Audit{}, err
	}
	if a.Requests, err = readRequests(ctx, tx, runID); err != nil {
		return Audit{}, err
	}
	if a.BlockedHosts, err = readBlockedHosts(ctx, tx, runID); err != nil {
		return Audit{}, err
	}
	return a, nil
}
