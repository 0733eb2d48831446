package store

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func isPW(name string) bool { return name == "pw" }

// filesHold looks at the bytes of the database and its log. They are read by their
// names, which drops this process's locks, so nothing else may have them open.
func (f *fixture) filesHold(text string) bool {
	for _, entry := range must(os.ReadDir(filepath.Dir(f.path))) {
		if bytes.Contains(must(os.ReadFile(filepath.Join(filepath.Dir(f.path), entry.Name()))), []byte(text)) {
			return true
		}
	}
	return false
}

func TestOldSecretsLeaveTheRecordsAndTheFiles(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	const named, typed, inQuery = `Otter "plum" & <pear>`, "walnut-Heron-9", "quince+Marten%21"
	requests := []HeldRequest{{Method: "POST", URL: "https://shop.test/in", Fields: []Field{
		{Name: "user", Value: "ada"}, {Name: "pw", Value: named}, {Name: "k", Value: typed}, {Name: "again", Value: "was " + typed},
	}}}
	card := must(f.CreateApproval(ctx, Approval{Kind: KindRequest, Binding: f.binding(), Requests: requests}))
	must(f.CreateApproval(ctx, Approval{Kind: KindAction, Binding: f.binding(), Fields: []Field{{Name: "k", Value: "[secret]"}}}))
	short := must(f.CreateApproval(ctx, Approval{Kind: KindAction, Binding: f.binding(), Fields: []Field{{Name: "pw", Value: "1"}, {Name: "n", Value: "1"}, {Name: "pw"}}}))
	op := f.reserve()
	check(f.Commit(ctx, Intent{OperationID: op.ID, Fence: op.Fence, Durable: true, Detail: must(json.Marshal(requests))}))
	must(f.AddRequest(ctx, Request{RunID: f.run.ID, Method: "GET", URL: "https://shop.test/in?pw=" + inQuery + "&page=2", Outcome: OutcomeSent}))
	must(f.AddStep(ctx, Step{RunID: f.run.ID, Kind: StepTool, Text: "The page shows quince Marten! and " + named}))
	check(f.AppendTurn(ctx, f.run.ID, []byte(`{"role":"tool","text":"`+typed+`"}`)))
	must(f.UpdateRun(ctx, f.run.ID, func(run *Run) error { run.Task = "Sign in with " + typed; return nil }))
	// In another run, nothing says that k is secret.
	other := must(f.CreateRun(ctx, Run{Actor: "agent", Kind: "task", Task: "Count"}))
	plain := must(f.CreateApproval(ctx, Approval{RunID: other.ID, Kind: KindAction, Fields: []Field{{Name: "k", Value: "kilograms"}}}))
	traces := []string{"Otter", "Heron", "heron", "Marten"}
	for _, trace := range traces {
		equal(t, f.filesHold(trace), true)
	}

	check(f.MaskOldSecrets(ctx, isPW))

	for _, trace := range traces {
		if f.filesHold(trace) {
			t.Errorf("the files still hold %s", trace)
		}
	}
	audit := must(f.Audit(ctx, f.run.ID))
	equal(t, must(f.Approval(ctx, card.ID)).Requests[0].Fields, []Field{
		{Name: "user", Value: "ada"}, {Name: "pw", Value: "[secret]"}, {Name: "k", Value: "[secret]"}, {Name: "again", Value: "was [secret]"},
	})
	equal(t, must(f.Approval(ctx, short.ID)).Fields, []Field{{Name: "pw", Value: "[secret]"}, {Name: "n", Value: "1"}, {Name: "pw"}})
	equal(t, must(f.Approval(ctx, plain.ID)).Fields, plain.Fields)
	equal(t, []string{audit.Requests[0].URL, audit.Steps[0].Text, audit.Run.Task},
		[]string{"https://shop.test/in?pw=[secret]&page=2", "The page shows [secret] and [secret]", "Sign in with [secret]"})
	equal(t, strings.Contains(string(audit.Dispatches[0].Detail), `"value":"ada"`), true)
	equal(t, len(must(f.Runs(ctx, RunFilter{Search: "sign in"}))), 1)
}

func TestOldSecretsAreSoughtOnce(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	check(f.MaskOldSecrets(ctx, isPW))
	card := must(f.CreateApproval(ctx, Approval{Kind: KindAction, Binding: f.binding(), Fields: []Field{{Name: "pw", Value: "as it was given"}}}))
	f.reopen()
	check(f.MaskOldSecrets(ctx, isPW))
	equal(t, must(f.Approval(ctx, card.ID)).Fields, card.Fields)
}

func TestOldBytesGoAfterACrashThatFollowedTheMasking(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	must(f.CreateApproval(ctx, Approval{Kind: KindAction, Binding: f.binding(), Fields: []Field{{Name: "pw", Value: "plum-Otter"}}}))
	check(f.write(ctx, func(tx *transaction) error { _, err := tx.maskOldSecrets(isPW); return err }))
	check(f.SetSetting(ctx, oldSecretsKey, oldSecretsMasked))
	equal(t, f.filesHold("Otter"), true)
	check(f.MaskOldSecrets(ctx, isPW))
	equal(t, f.filesHold("Otter"), false)
}
