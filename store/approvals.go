package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The kinds of an Approval.
const (
	KindAction         = "action"
	KindRequest        = "request"
	KindHandover       = "handover"
	KindUnknownOutcome = "unknown_outcome"
	KindQuestion       = "question"
)

// ApprovalState is where an approval is in its life.
type ApprovalState string

// The states of an approval.
const (
	Pending  ApprovalState = "pending"
	Approved ApprovalState = "approved"
	Denied   ApprovalState = "denied"
	Consumed ApprovalState = "consumed"
	Expired  ApprovalState = "expired"
	Revoked  ApprovalState = "revoked"
	Stale    ApprovalState = "stale"
)

// Binding is the one action, on one page state, that an approval covers.
type Binding struct {
	Actor    string `json:"actor"`
	RunID    string `json:"run_id"`
	Tab      int    `json:"tab"`
	Document string `json:"document"`
	URL      string `json:"url"`
	Revision string `json:"revision"`
	Digest   string `json:"digest"`
}

// Approval is a card put to a person.
type Approval struct {
	ID          string `json:"id"`
	RunID       string `json:"run_id"`
	OperationID string `json:"operation_id,omitempty"`
	Kind        string `json:"kind"`
	Class       string `json:"class"`
	Summary     string `json:"summary"`
	URL         string `json:"url"`
	// Reason is why the guard asks; Explanation is what the model said, and proves nothing.
	Reason      string `json:"reason,omitempty"`
	Explanation string `json:"explanation,omitempty"`
	// Rule names the rule of the write gate that asks.
	Rule string `json:"rule,omitempty"`
	// Offers lists those of ChoiceOnlyReads and ChoiceHousekeeping that would take effect. If it
	// is nil, a request's card offers the first.
	Offers   []Choice      `json:"offers,omitzero"`
	Binding  Binding       `json:"binding"`
	Fields   []Field       `json:"fields,omitempty"`
	Requests []HeldRequest `json:"requests,omitempty"`
	Subject  Subject       `json:"subject,omitzero"`
	// Duplicate is true when the run has sent the same thing before.
	Duplicate bool          `json:"duplicate,omitempty"`
	Picture   string        `json:"picture,omitempty"`
	Outline   *Box          `json:"outline,omitempty"`
	State     ApprovalState `json:"state"`
	// Changed is why it went stale or was otherwise withdrawn, or why what it approved was not sent.
	Changed   string    `json:"changed,omitempty"`
	Decision  Decision  `json:"decision,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	// ExpiresAt is zero for a card that never expires.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	DecidedAt time.Time `json:"decided_at,omitzero"`
}

// Field is one value that would be sent.
type Field struct {
	Name   string `json:"name"`
	Label  string `json:"label,omitempty"`
	Value  string `json:"value"`
	Hidden bool   `json:"hidden,omitempty"`
	// Incidental marks a token or a cache buster, which differs between two sendings of the same thing.
	Incidental bool `json:"incidental,omitempty"`
	// Options are a list's choices, on a row's card: a review needs them to say what the other rows would send.
	Options []ListOption `json:"options,omitempty"`
}

// ListOption is one choice of a list.
type ListOption struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// String is the choice as a card shows it.
func (o ListOption) String() string {
	if o.Label == "" || strings.EqualFold(o.Label, o.Value) {
		return o.Value
	}
	return fmt.Sprintf("%s (%s)", o.Label, o.Value)
}

// HeldRequest is a request that waits, unsent.
type HeldRequest struct {
	Method string  `json:"method"`
	URL    string  `json:"url"`
	Shape  string  `json:"shape"`
	Fields []Field `json:"fields,omitempty"`
}

// Box is the target's place in the picture, in fractions of its width and height.
type Box struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
	W float64 `json:"w"`
	H float64 `json:"h"`
}

// ApprovalFilter narrows a list of approvals. Zero fields do not narrow it.
type ApprovalFilter struct {
	RunID  string
	States []ApprovalState
	// Limit keeps the newest that many.
	Limit int
}

const (
	approvalColumns = `id, run_id, operation_id, kind, class, summary, url, reason, explanation,
		bound_actor, bound_run, bound_tab, bound_document, bound_url, bound_revision, bound_digest,
		fields, requests, subject, duplicate, picture, outline, state, changed, approve, choice, note, decided_by,
		created_at, expires_at, decided_at, rule, offers`
	selectApprovals = "SELECT " + approvalColumns + " FROM approvals"
	// coversAction leaves out a plain yes to a handover: it means "I did it
	// myself", and must not let the action be dispatched again.
	coversAction = "(kind IN ('action', 'request') OR choice = 'permit')"
	// usable is an approval that can still lead to a dispatch.
	usable = "(state IN ('pending', 'approved') AND (state = 'pending' OR " + coversAction + "))"
	// overdue takes the time as its argument, and agrees with Approval.at.
	overdue = "(" + usable + " AND expires_at <> 0 AND expires_at <= ?)"
)

func (a *Approval) columns() []any {
	b, d := &a.Binding, &a.Decision
	return []any{
		&a.ID, &a.RunID, &a.OperationID, &a.Kind, &a.Class, &a.Summary, &a.URL, &a.Reason, &a.Explanation,
		&b.Actor, &b.RunID, &b.Tab, &b.Document, &b.URL, &b.Revision, &b.Digest,
		jsonColumn{&a.Fields}, jsonColumn{&a.Requests}, jsonColumn{&a.Subject}, &a.Duplicate, &a.Picture, jsonColumn{&a.Outline},
		&a.State, &a.Changed, &d.Approve, &d.Choice, &d.Note, &d.By,
		timeColumn{&a.CreatedAt}, timeColumn{&a.ExpiresAt}, timeColumn{&a.DecidedAt}, &a.Rule, jsonColumn{&a.Offers},
	}
}

// at returns the approval as it reads at that time: expiry needs no write.
func (a Approval) at(now time.Time) Approval {
	covers := a.Kind == KindAction || a.Kind == KindRequest || a.Decision.Choice == ChoicePermit
	if (a.State == Pending || a.State == Approved && covers) && !a.ExpiresAt.IsZero() && !now.Before(a.ExpiresAt) {
		a.State = Expired
	}
	return a
}

// CreateApproval stores a new card. Whatever was passed, it is pending and undecided, unless a grant approves it.
func (s *Store) CreateApproval(ctx context.Context, approval Approval) (Approval, error) {
	if _, known := choices[approval.Kind]; !known {
		return Approval{}, fmt.Errorf("%w: %q is not a kind of approval", ErrInvalid, approval.Kind)
	}
	err := s.write(ctx, func(tx *transaction) error {
		if err := tx.createApproval(&approval); err != nil {
			return err
		}
		return tx.approveByGrant(&approval)
	})
	if err != nil {
		return Approval{}, err
	}
	return approval, nil
}

func (tx *transaction) createApproval(a *Approval) error {
	a.ID, a.RunID = cmp.Or(a.ID, newID("ap")), cmp.Or(a.RunID, a.Binding.RunID)
	a.State, a.Changed, a.Decision = Pending, "", Decision{}
	a.CreatedAt, a.ExpiresAt, a.DecidedAt = tx.now, a.ExpiresAt.Truncate(time.Microsecond).UTC(), time.Time{}
	if err := tx.requireRun(a.RunID); err != nil {
		return err
	}
	values := a.columns()
	if _, err := tx.exec("INSERT INTO approvals ("+approvalColumns+") VALUES ("+placeholders(len(values))+")", values...); err != nil {
		return err
	}
	return tx.emit(a.RunID, EventApproval, a.ID)
}

// Approval returns one approval. Reading changes nothing; an overdue one reads as Expired.
func (s *Store) Approval(ctx context.Context, id string) (Approval, error) {
	return readApproval(ctx, s.readers, id, s.now())
}

func readApproval(ctx context.Context, q querier, id string, now time.Time) (Approval, error) {
	approval, err := queryOne(ctx, q, (*Approval).columns, selectApprovals+" WHERE id = ?", id)
	return approval.at(now), nameMissing(err, "approval", id)
}

// Approvals returns the matching approvals, oldest first.
func (s *Store) Approvals(ctx context.Context, by ApprovalFilter) ([]Approval, error) {
	return readApprovals(ctx, s.readers, by, s.now())
}

func readApprovals(ctx context.Context, q querier, by ApprovalFilter, now time.Time) ([]Approval, error) {
	var f filter
	from := "approvals"
	if by.RunID != "" {
		f.add("run_id = ?", by.RunID)
		from += " INDEXED BY approvals_by_run"
	} else if by.Limit > 0 && slices.Contains(by.States, Consumed) {
		// Most cards are consumed, and the index of states would have them all read and sorted.
		from += " NOT INDEXED"
	}
	if len(by.States) > 0 {
		// The first term finds candidates by index; the second applies expiry.
		stored := slices.Clone(by.States)
		if slices.Contains(stored, Expired) {
			stored = append(stored, Pending, Approved)
		}
		f.add("state IN ("+placeholders(len(stored))+")", anys(stored)...)
		f.add("iif("+overdue+", 'expired', state) IN ("+placeholders(len(by.States))+")", append([]any{micros(now)}, anys(by.States)...)...)
	}
	newest := "SELECT seq FROM " + from + f.where() + " ORDER BY seq DESC LIMIT ?"
	approvals, err := queryAll(ctx, q, (*Approval).columns,
		selectApprovals+" WHERE seq IN ("+newest+") ORDER BY seq", append(f.args, sqlLimit(by.Limit))...)
	for i, approval := range approvals {
		approvals[i] = approval.at(now)
	}
	return approvals, err
}
