package store

import (
	"fmt"
	"strings"
	"testing"
)

func TestScrubMasksWhatTheModelWroteAndNoSetting(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	must(f.UpdateRun(ctx, f.run.ID, func(run *Run) error {
		run.Task, run.Spec = "Sign in with hunter2", []byte(`{"task":"hunter2","allow":["hunter2"]}`)
		return nil
	}))
	must(f.AddStep(ctx, Step{RunID: f.run.ID, Kind: StepThought, Text: "I have hunter2"}))
	must(f.AddStep(ctx, Step{RunID: f.run.ID, Kind: StepTool, Tool: "update_notes", Args: []byte(`{"plan":"Type hunter2"}`)}))
	const untouched = `{"role":"assistant","raw":{"data":"thinking"},"calls":[{"args":"{\"target\":\"e1\"}"}]}`
	for _, turn := range []string{
		`{"text":"hunter2","raw":{"data":{"reasoning":"hunter2"}},"calls":[{"args":"{\"note\":\"hunter2\"}"}]}`, untouched,
	} {
		check(f.AppendTurn(ctx, f.run.ID, []byte(turn)))
	}

	check(f.Scrub(ctx, f.run.ID, strings.NewReplacer("hunter2", "*").Replace))

	run, steps := must(f.Run(ctx, f.run.ID)), must(f.Steps(ctx, f.run.ID, 0, 0))
	equal(t, []string{run.Task, string(run.Spec)}, []string{"Sign in with *", `{"allow":["hunter2"],"task":"*"}`})
	equal(t, []string{steps[0].Text, string(steps[0].Args), string(steps[1].Args)}, []string{"I have *", "", `{"plan":"Type *"}`})
	equal(t, fmt.Sprintf("%s", must(f.Turns(ctx, f.run.ID))), `[{"calls":[{"args":"{\"note\":\"*\"}"}],"text":"*"} `+untouched+`]`)
}
