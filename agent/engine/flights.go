package engine

import (
	"context"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// Approved writes, from when they leave to the answer of the server.

type flight struct{ name string }

// letOut lists an approved write and follows it to its answer. A write that cannot be listed stays in.
func (g *guard) letOut(r *browser.Request, p policy.Parsed, listing store.Request) browser.Ruling {
	listing.Outcome = store.OutcomeSent
	id := g.list(listing)
	if id == 0 {
		return browser.Ruling{Verdict: browser.Block}
	}
	f := &flight{r.Method + " " + clip(p.Path, 200)}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sent[p.ShownDigest()] = true
	g.tally.sent++
	if r.Kind == browser.Message {
		g.note("Sent a message on the page's socket.")
		return browser.Ruling{Verdict: browser.Pass}
	}
	g.flights[f] = true
	c := g.cover
	return browser.Ruling{Verdict: browser.Pass, Answered: func(status int) {
		if err := g.engine.config.Store.SetRequestStatus(context.Background(), id, status); err != nil {
			g.engine.config.Logger.Warn("storing an answer", "run", g.runID, "cause", err)
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		if status != 0 {
			g.tally.answers = append(g.tally.answers, status)
			g.note("Sent %s: the server answered %d.", f.name, status)
		} else if g.flights[f] {
			g.lostReply = f.name
		}
		if delete(g.flights, f); c != nil && status != 0 {
			c.answered = true
		}
		select {
		case g.landed <- struct{}{}:
		default:
		}
	}}
}

// abandonFlights stops waiting for answers, once a person is being asked in their place.
func (g *guard) abandonFlights() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.flights)
	g.lostReply = ""
}

// awaitAnswers waits for the server's answers to approved writes. It names a write whose answer was lost.
func (g *guard) awaitAnswers(ctx context.Context, limit time.Duration) (lost string, waited bool, err error) {
	giveUp := time.NewTimer(limit)
	defer giveUp.Stop()
	for late := false; ; waited = true {
		g.mu.Lock()
		for f := range g.flights {
			if late {
				g.lostReply = f.name
				delete(g.flights, f)
			}
		}
		if len(g.flights) == 0 {
			lost, g.lostReply = g.lostReply, ""
			g.mu.Unlock()
			return lost, waited, nil
		}
		g.mu.Unlock()
		select {
		case <-g.landed:
		case <-giveUp.C:
			late = true
		case <-ctx.Done():
			return "", waited, context.Cause(ctx)
		}
	}
}
