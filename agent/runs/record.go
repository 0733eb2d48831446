package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/chaperone/chaperone/agent"
	"github.com/chaperone/chaperone/agent/engine"
	"github.com/chaperone/chaperone/store"
)

// A follow-up is stored as a step, so that one not yet read survives a restart.
const (
	followUpTool = "follow_up"
	// reopened marks a follow-up that came after the run had ended.
	reopened = "reopened"
)

func (r *run) followUpsAfter(ctx context.Context, read int) ([]store.Step, error) {
	steps, err := r.m.store.Steps(context.WithoutCancel(ctx), r.id, 0, 0)
	steps = slices.DeleteFunc(steps, func(s store.Step) bool { return s.Kind != store.StepUser || s.Tool != followUpTool })
	return steps[min(read, len(steps)):], err
}

func (r *run) recordTurn(raw json.RawMessage) error {
	return r.m.store.AppendTurn(context.Background(), r.id, raw)
}

// recordEvent keeps the run's row and timeline current. The engine records its
// own calls. A failure here is logged; the journal's would end the run.
func (r *run) recordEvent(e agent.Event) {
	switch e.Kind {
	case agent.EventTurn, agent.EventEnd:
		_ = r.update(func(row *store.Run) { row.Usage = e.Usage })
		if e.Text != "" {
			_ = r.addStep(store.Step{Kind: store.StepThought, Text: e.Text})
		}
	case agent.EventNotes:
		_ = r.update(func(row *store.Run) { row.Plan, row.Notes = e.Plan, e.Notes })
	case agent.EventWarning:
		_ = r.addStep(store.Step{Kind: store.StepNote, Text: e.Text})
	case agent.EventVerdict:
		_ = r.update(func(row *store.Run) { row.Criteria, row.Usage = e.Criteria, e.Usage })
		status := "met"
		if e.Text != "" {
			status = "not_met"
		}
		_ = r.addStep(store.Step{Kind: store.StepJudge, Status: status, Text: cmp.Or(e.Text, "The goal is met.")})
	case agent.EventResult:
		if e.Dispatched {
			return
		}
		status := engine.StatusOK
		if e.Failed {
			status = engine.StatusError
		}
		_ = r.addStep(store.Step{Kind: store.StepTool, Tool: e.Tool, Args: e.Args, Text: e.Text, Status: string(status)})
	}
}
