package rows_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/store"
)

// kill is a SIGKILL while that row's write is at the server, or else as soon as the row is done.
type kill struct {
	row      int
	atServer bool
}

func entry(number int) string { return fmt.Sprintf("entry%04d:%d.50", number, number) }

func entriesFile(rows int) string {
	file := "title,amount\n"
	for number := 1; number <= rows; number++ {
		file += strings.Replace(entry(number), ":", ",", 1) + "\n"
	}
	return file
}

// reach returns once that many rows are settled. A kill between a tick's use and its dispatch spends the tick, so it ticks again.
func (c *chore) reach(id string, rows int) {
	c.t.Helper()
	for settled := 0; settled < rows; {
		before := settled
		c.Await("the next row", func() bool {
			batch, err := c.Client.Batch(c.t.Context(), id, 0, 1)
			must(c.t, err)
			if batch.Reviewable {
				c.t.Logf("ticking, with %s", batch.Progress)
				c.tickAll(id)
			}
			settled = batch.Progress.Total - batch.Progress.Pending
			return settled > before
		})
	}
}

// killed runs a batch through the kills, and checks that no row was sent twice or went unreported.
func killed(c *chore, rows int, kills ...kill) client.Batch {
	t := c.t
	arrived := make(chan struct{}, len(kills))
	c.hook(func(_ http.ResponseWriter, r *http.Request) bool {
		held := slices.ContainsFunc(kills, func(k kill) bool { return k.atServer && strings.HasPrefix(entry(k.row), r.FormValue("title")) })
		if held {
			arrived <- struct{}{}
			<-r.Context().Done()
		}
		return held
	})
	id := c.rows(entriesFile(rows))
	for _, k := range kills {
		if k.atServer {
			c.reach(id, k.row-1)
			c.Await("the write", func() bool { return len(arrived) > 0 })
			<-arrived
		} else {
			c.reach(id, k.row)
		}
		c.Restart()
	}
	c.reach(id, rows)
	c.AwaitState(id, store.RunFailed)

	batch, received := c.batch(id), map[string]int{}
	for _, one := range c.entries() {
		received[one]++
	}
	equal(t, "rows reported", len(batch.Rows), rows)
	for _, row := range batch.Rows {
		n, wasHeld := received[entry(row.Number)], slices.Contains(kills, kill{row.Number, true})
		if done, unknown := row.State == chores.RowDone && n == 1 && !wasHeld, row.State == chores.RowUnknown && n <= 1; !done && !unknown {
			t.Errorf("row %d reached the server %d times, and is %s: %s", row.Number, n, row.State, row.Note)
		}
	}
	cards, err := c.Client.Approvals(t.Context(), client.ApprovalQuery{RunID: id})
	must(t, err)
	if unknown := batch.Progress.Unknown; unknown > len(kills) || len(cards) != unknown {
		t.Errorf("%d kills left %d rows unknown, and %d cards", len(kills), unknown, len(cards))
	}

	sent := len(c.entries())
	again := c.rows(entriesFile(rows))
	c.AwaitState(again, store.RunFailed)
	equal(t, "writes after the file was run again", len(c.entries()), sent)
	for _, card := range cards {
		_, err := c.Client.Decide(t.Context(), card.ID, client.Decision{Approve: true, Choice: store.ChoiceHappened})
		must(t, err)
	}
	equal(t, "rows done once the person has looked", c.batch(id).Progress.Done, rows)
	return batch
}
