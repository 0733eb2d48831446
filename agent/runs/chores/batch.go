package chores

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/chaperone/chaperone/agent/recipe"
	"github.com/chaperone/chaperone/store"
)

// troubleLimit is how many rows in a row may fail or be unknown before the batch is parked.
const troubleLimit = 3

const endedFirst = "the run ended first"

// batch is the work of a run with rows. At a shutdown it leaves the batch open, for the next start.
func (p *player) batch(ctx context.Context) {
	p.x.SetAsideUnknown()
	failure := p.playRows(ctx)
	if p.life.Err() != nil {
		return
	}
	ctx = context.WithoutCancel(ctx)
	p.logged(p.store.CloseBatch(ctx, p.x.ID(), endedFirst))
	progress, err := p.progress(ctx, p.x.ID())
	if failure = cmp.Or(failure, err); failure == nil && progress.Failed+progress.Unknown > 0 {
		failure = fmt.Errorf("not every row is done: %s; see `chaperone recipe rows %s`", progress, p.x.ID())
	}
	data, _ := json.Marshal(progress) // Numbers only.
	p.finish(progress.String()+".", data, failure)
}

func (p *player) playRows(ctx context.Context) error {
	var trouble []int
	retried := map[int]bool{}
	for {
		if left, err := p.store.BatchRows(ctx, p.x.ID(), store.RowPending, 0, 1); err != nil || len(left) == 0 {
			return err
		}
		if err := p.x.Ready(ctx); err != nil {
			return err
		}
		row, err := p.store.StartRow(ctx, p.x.ID())
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		if row, err = p.playRow(ctx, row); err != nil {
			return err
		}
		switch {
		case row.State == store.RowDone:
			trouble = nil
		// Rows that fail for reasons of their own must not park the batch for ever.
		case row.State == store.RowUnknown || row.State == store.RowFailed && !retried[row.Number]:
			trouble = append(trouble, row.Number)
		}
		if len(trouble) < troubleLimit {
			continue
		}
		if left, err := p.store.BatchRows(ctx, p.x.ID(), store.RowPending, 0, 1); err != nil || len(left) == 0 {
			return err
		}
		reason := fmt.Sprintf("%d rows in a row did not go through; the last, row %d of the file: %s. Resume the run to go on, or stop it", len(trouble), row.Line, row.Note)
		if err := p.x.Park(ctx, reason); err != nil {
			return err
		}
		if err := p.retry(ctx, trouble, retried); err != nil {
			return err
		}
		trouble = nil
	}
}

// retry gives one more try to those of the rows that failed before they sent anything.
func (p *player) retry(ctx context.Context, numbers []int, retried map[int]bool) error {
	numbers = slices.DeleteFunc(numbers, func(number int) bool { return retried[number] || p.refused[number] })
	for _, number := range numbers {
		retried[number] = true
	}
	return p.store.MoveRows(ctx, p.x.ID(), numbers, store.RowFailed, store.RowPending, "")
}

func rowKey(number int) string { return strconv.Itoa(number) }

func (p *player) playRow(ctx context.Context, row store.BatchRow) (store.BatchRow, error) {
	began := p.x.Active()
	outcome, sent, failure := p.play(ctx, row.Mark, recipe.Options{Values: p.values(row.Cells), Row: rowKey(row.Number)})
	select {
	case <-p.x.Halted():
		<-ctx.Done() // A stop reaches the call under way a moment before it reaches ctx.
	default:
	}
	if failure != nil && ctx.Err() != nil {
		failure = errCutShort
	}
	v := judge(p.recipe, sent, outcome.Unknown, failure)
	if row.ReadOnly = p.ReadOnly; row.ReadOnly && v.state == store.RowDone {
		v.note, v.partly = "the run was read-only, so Chaperone sent nothing", sent.ByHand
	}
	row.State, row.Note, row.Millis = v.state, p.runs.Redact(v.note), (p.x.Active() - began).Milliseconds()
	row.Extracted = extraction{Values: outcome.Values, Tables: outcome.Tables}.cells()
	if row.State == store.RowFailed && sent.Any {
		p.refused[row.Number] = true
	}
	return row, cmp.Or(p.store.FinishRow(context.WithoutCancel(ctx), row, v.partly), ctx.Err())
}

var errCutShort = errors.New("it was cut short before its outcome was seen")

// verdict is what became of a row. partly is true if some of its changes are known to have gone through, and not all.
type verdict struct {
	state, note string
	partly      bool
}

func denied(sent store.Sent) *store.Approval {
	if i := slices.IndexFunc(sent.Cards, func(card store.Approval) bool { return card.State == store.Denied }); i >= 0 {
		return &sent.Cards[i]
	}
	return nil
}

// judge goes by the record of what was dispatched, and lets a row be sent again only where that shows it to be safe.
func judge(r *recipe.Recipe, sent store.Sent, lost bool, failure error) verdict {
	lost = lost || slices.ContainsFunc(sent.Cards, func(card store.Approval) bool { return card.Kind == store.KindUnknownOutcome })
	last, lastStep := "", ""
	for _, card := range sent.Cards {
		if card.State == store.Consumed {
			last, lastStep = card.ID, card.Subject.Step
		} else if card.Kind == store.KindHandover && card.Decision.Approve && card.Subject.Step != "" {
			lastStep = card.Subject.Step
		}
	}
	var taken, takenEarlier, refused int
	for _, write := range sent.Writes {
		switch {
		case write.Status >= http.StatusBadRequest && write.Status < http.StatusInternalServerError:
			refused++
		case write.Status > 0 && write.Status < http.StatusBadRequest:
			if taken++; write.ApprovalID != last {
				takenEarlier++
			}
		}
	}
	if sent.ByHand && last != "" {
		takenEarlier++
	}
	problem := ""
	if failure != nil {
		problem = failure.Error()
	} else if n := len(sent.Writes); n > 0 && taken == 0 && sent.Writes[n-1].Status != 0 {
		problem = fmt.Sprintf("the site answered %d", sent.Writes[n-1].Status)
	}
	no := denied(sent)
	switch {
	case lost:
		return verdict{store.RowUnknown, "it was sent, and no answer was seen; check the site, and answer its card", takenEarlier > 0}
	case problem == "":
		return verdict{state: store.RowDone}
	case no != nil && sent.Any:
		return verdict{store.RowFailed, "a part of it was sent before you turned the rest down; finish it by hand", true}
	case no != nil:
		return verdict{state: store.RowSkipped, note: cmp.Or(no.Decision.Note, "you denied it")}
	case !sent.Any && errors.Is(failure, errCutShort):
		return verdict{state: store.RowPending}
	case !sent.Any, !sent.ByHand && refused > 0 && refused == len(sent.Writes):
		return verdict{state: store.RowFailed, note: problem}
	case failure != nil && (taken > 0 || sent.ByHand) && r.SendsAfter(lastStep):
		// No answer to a card would be true of it.
		return verdict{store.RowFailed, problem + "; only a part of it was sent, so finish it by hand", true}
	}
	return verdict{store.RowUnknown, problem + "; it may have gone through, so check the site, and answer its card", takenEarlier > 0}
}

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

func planOf(batch store.Batch) (kept plan, r *recipe.Recipe, err error) {
	if err = json.Unmarshal(batch.Plan, &kept); err == nil {
		r, err = parseAs(batch.Recipe, []byte(kept.Source))
	}
	return kept, r, err
}

func (l *Library) progress(ctx context.Context, runID string) (Progress, error) {
	n, err := l.store.CountRows(ctx, runID)
	p := Progress{
		Pending: n[store.RowPending] + n[store.RowRunning], Done: n[store.RowDone], DoneBefore: n[store.RowDoneBefore],
		Failed: n[store.RowFailed], Unknown: n[store.RowUnknown], Skipped: n[store.RowSkipped],
	}
	for _, rows := range n {
		p.Total += rows
	}
	return p, err
}

// String is the progress in words, such as "7 of 10 rows done, 2 done before, 1 unknown".
func (p Progress) String() string {
	parts := []string{fmt.Sprintf("%d of %s done", p.Done, count(p.Total, "row"))}
	for i, n := range []int{p.DoneBefore, p.Skipped, p.Failed, p.Unknown} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"done before", "skipped", "failed", "unknown"}[i]))
		}
	}
	return strings.Join(parts, ", ")
}
