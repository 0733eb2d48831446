package store

import (
	"context"
	"strconv"
	"time"
)

// The outcomes of a Request.
const (
	// OutcomeSent is a write that an approval or a grant covered.
	OutcomeSent = "sent"
	// OutcomePassed is a request that was judged to be a read.
	OutcomePassed = "passed"
	// OutcomeDropped is a request that the page does without, or a repeat of one that waits.
	OutcomeDropped = "dropped"
	// OutcomeBlocked is a request to a host that the run may not reach.
	OutcomeBlocked = "blocked"
	// OutcomeDenied is a write that was refused.
	OutcomeDenied = "denied"
)

// Request is what became of one request from a run's tab.
type Request struct {
	ID         int64  `json:"id"`
	RunID      string `json:"run_id"`
	ApprovalID string `json:"approval_id,omitempty"`
	Method     string `json:"method"`
	URL        string `json:"url"`
	Host       string `json:"host"`
	Outcome    string `json:"outcome"`
	Reason     string `json:"reason,omitempty"`
	// Rule names the rule of the write gate that decided.
	Rule string `json:"rule,omitempty"`
	// Status is the server's answer, or 0 if none was seen.
	Status    int       `json:"status,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

// BlockedHost is a host that a run's pages tried to reach.
type BlockedHost struct {
	Host  string `json:"host"`
	Count int    `json:"count"`
}

const requestColumns = "run_id, approval_id, method, url, host, outcome, reason, status, created_at, rule"

func (r *Request) columns() []any {
	return []any{&r.ID, &r.RunID, &r.ApprovalID, &r.Method, &r.URL, &r.Host, &r.Outcome, &r.Reason, &r.Status, timeColumn{&r.CreatedAt}, &r.Rule}
}

// AddRequest lists a request on its run, and returns its id.
func (s *Store) AddRequest(ctx context.Context, request Request) (id int64, err error) {
	err = s.write(ctx, func(tx *transaction) (err error) {
		if err := tx.requireRun(request.RunID); err != nil {
			return err
		}
		request.CreatedAt = tx.now
		values := request.columns()[1:]
		if id, err = tx.insert("INSERT INTO requests ("+requestColumns+") VALUES ("+placeholders(len(values))+")", values...); err != nil {
			return err
		}
		return tx.emit(request.RunID, EventRequest, strconv.FormatInt(id, 10))
	})
	return id, err
}

// SetRequestStatus records the server's answer to a request.
func (s *Store) SetRequestStatus(ctx context.Context, id int64, status int) error {
	subject := strconv.FormatInt(id, 10)
	return s.write(ctx, func(tx *transaction) error {
		runID, err := queryOne(tx.ctx, tx, itself[string], "UPDATE requests SET status = ? WHERE id = ? RETURNING run_id", status, id)
		if err != nil {
			return nameMissing(err, "request", subject)
		}
		return tx.emit(runID, EventRequest, subject)
	})
}

func readRequests(ctx context.Context, q querier, runID string) ([]Request, error) {
	return queryAll(ctx, q, (*Request).columns, "SELECT id, "+requestColumns+" FROM requests WHERE run_id = ? ORDER BY id", runID)
}

// BlockedHosts returns the hosts that were blocked in a run, the most tried first.
func (s *Store) BlockedHosts(ctx context.Context, runID string) ([]BlockedHost, error) {
	return readBlockedHosts(ctx, s.readers, runID)
}

func readBlockedHosts(ctx context.Context, q querier, runID string) ([]BlockedHost, error) {
	return queryAll(ctx, q, func(b *BlockedHost) []any { return []any{&b.Host, &b.Count} },
		"SELECT host, count(*) FROM requests WHERE run_id = ? AND outcome = ? AND host <> '' GROUP BY host ORDER BY 2 DESC, host",
		runID, OutcomeBlocked)
}
