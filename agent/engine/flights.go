package engine

import (
	"context"
	"slices"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/store"
)

// Approved writes, from when they leave to the answer of the server.

type flight struct{ name string }

// letOut lists an approved write and follows it to its answer. A write that cannot be listed stays in.
func (g *guard) letOut(one release) browser.Ruling {
	r := one.ruling
	id := g.list(listing(r, store.OutcomeSent))
	if id == 0 {
		return browser.Ruling{Verdict: browser.Block}
	}
	g.mu.Lock()
	used, marked := g.used[r.Approval]
	g.mu.Unlock()
	if marked && !used {
		g.markUnsent(r.Approval, "")
	}
	f := &flight{nameOf(r.Op)}
	g.mu.Lock()
	defer g.mu.Unlock()
	// What a page sends by itself is no part of any call.
	if g.used[r.Approval] = true; !r.Own {
		g.tally.sent++
	}
	if one.Kind == browser.Message {
		if r.Rule != gate.RuleTerminalLine || !slices.Contains(g.notes, sentALine) {
			g.note("%s", map[bool]string{true: sentALine, false: "Sent a message on the page's socket."}[r.Rule == gate.RuleTerminalLine])
		}
		return browser.Ruling{Verdict: browser.Pass}
	}
	if !r.Own {
		g.flights[f] = true
	}
	answer := gate.Answer{Approval: r.Approval}
	return browser.Ruling{
		Verdict: browser.Pass,
		Reply:   func(location string, body []byte) { answer.Location, answer.Body = location, body },
		Answered: func(status int) {
			answer.Status = status
			g.step(gate.Event{Answer: &answer})
			if err := g.engine.config.Store.SetRequestStatus(context.Background(), id, status); err != nil {
				g.engine.config.Logger.Warn("storing an answer", "run", g.runID, "cause", err)
			}
			g.landing(f, status, r.Own)
		},
	}
}

const sentALine = "Sent the line to the terminal."

func (g *guard) landing(f *flight, status int, own bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if status != 0 {
		g.note("Sent %s: the server answered %d.", f.name, status)
	}
	if status != 0 && !own {
		g.tally.answers = append(g.tally.answers, status)
	} else if g.flights[f] {
		g.lostReply = f.name
	}
	delete(g.flights, f)
	wake(g.landed)
}

// inFlight reports whether an approved write is left with no known outcome.
func (g *guard) inFlight() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.flights) > 0 || g.lostReply != ""
}

func (g *guard) hasSentNothing(approval string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.used[approval]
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
