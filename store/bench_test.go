package store

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkLargeStore times the dashboard's queries and a tool call's writes
// among 10,000 runs, 10,000 approvals and a million events.
func BenchmarkLargeStore(b *testing.B) {
	f, ctx := newFixture(b), b.Context()
	var last Run
	for i := range 10_000 {
		last = must(f.CreateRun(ctx, Run{
			Actor: "owner", State: RunSucceeded, Task: fmt.Sprintf("Fetch invoice %d from the supplier's portal and file it", i), Answer: strings.Repeat("Done. ", 100),
		}))
		must(f.Decide(ctx, must(f.CreateApproval(ctx, Approval{RunID: last.ID, Kind: KindAction})).ID, Decision{}))
	}
	must(f.writer.Exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
		INSERT INTO events (run_id, type, subject, created_at) SELECT id, 'step', i, 1 FROM runs CROSS JOIN n`))
	must(f.writer.Exec("PRAGMA wal_checkpoint(TRUNCATE)"))

	toolCall := func(approvalID string) {
		op, _, err := f.Reserve(ctx, Operation{RunID: f.run.ID, Actor: f.run.Actor}, Limits{ActorSlots: 8})
		check(err)
		check(f.use(op, Approval{ID: approvalID}))
		check(f.Finish(ctx, op.ID, op.Fence, OpClosed, "ok", []byte(`{}`)))
		must(f.AddStep(ctx, Step{RunID: f.run.ID, Kind: StepTool}))
	}
	for _, c := range []struct {
		name string
		do   func()
	}{
		{"newest runs", func() { must(f.Runs(ctx, RunFilter{Limit: 50})) }},
		{"open runs", func() { must(f.Runs(ctx, RunFilter{States: []RunState{RunQueued, RunRunning}})) }},
		{"ended runs", func() { must(f.Runs(ctx, RunFilter{States: []RunState{RunSucceeded, RunFailed}, Limit: 50})) }},
		{"search without a match", func() { must(f.Runs(ctx, RunFilter{Search: "nothing like it", Limit: 50})) }},
		{"pending approvals", func() { must(f.Approvals(ctx, ApprovalFilter{States: []ApprovalState{Pending}})) }},
		{"decided approvals", func() { must(f.Approvals(ctx, ApprovalFilter{States: []ApprovalState{Denied, Consumed}, Limit: 50})) }},
		{"events of a run", func() { must(f.Events(ctx, 0, last.ID, 500)) }},
		{"newest events", func() { must(f.Events(ctx, must(f.LastEventID(ctx))-50, "", 500)) }},
		{"audit", func() { must(f.Audit(ctx, last.ID)) }},
		{"tool call", func() { toolCall("") }},
		{"approved tool call", func() { toolCall(f.approved().ID) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.do()
			}
		})
	}
}
