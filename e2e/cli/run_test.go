package cli_test

import (
	"strings"
	"testing"

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/internal/daemontest"
	"github.com/chaperone/chaperone/internal/modeltest"
	"github.com/chaperone/chaperone/store"
)

func TestARunWaitsForItsBrowserAndSurvivesACrash(t *testing.T) {
	site := startSite(t)
	d := daemontest.New(t, daemontest.Options{ModelURL: modeltest.Start(t, func(c modeltest.Conversation) modeltest.Reply {
		switch {
		case c.IsJudge() || strings.Contains(c.Last(), "Note saved"):
			return modeltest.Judged("Note saved", modeltest.Sequence(modeltest.Answer("It is done.")))(c)
		case strings.Contains(c.Last(), "Save note"):
			return modeltest.Click("button", "Save note")(c)
		}
		return modeltest.Navigate(site.url)(c)
	}).URL})
	d.Spawn()
	d.Await("the daemon", func() bool { return strings.Contains(d.Log(), "listening") })
	id := d.Run(site.task("Save the note")...)
	var err error
	if d.Client, err = client.Discover(d.Home); err != nil {
		t.Fatal(err)
	}
	before := d.AwaitApproval(id)

	d.Restart()
	after := d.AwaitApproval(id)
	if result := d.CLI("approve", before.ID); result.Code != 1 || !strings.Contains(result.Stderr, "stale") {
		t.Errorf("approving the card from before the crash: %+v", result)
	}
	site.wantPosts(t)
	d.JSON(nil, "approve", after.ID)
	if run := d.AwaitState(id, store.RunSucceeded); run.GoalMet == nil || !*run.GoalMet {
		t.Errorf("the run is unchecked: %+v", run)
	}
	site.wantPosts(t, "/save milk")
}
