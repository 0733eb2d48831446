package policy

import (
	"slices"

	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/internal/gate/control"
)

// Traffic is what the engine knows about the tab that sent a request.
type Traffic struct {
	// AfterInput is true once the agent has sent input to the page.
	AfterInput bool
	// Typed holds the values that the agent has entered.
	Typed []string
	// Addressed holds the values that the agent put into the page's address. A
	// read may carry them, but a request that does is not the page's own.
	Addressed []string
	// Pressed is the name of the control that the step in progress activated, if any.
	Pressed string
	// SelfSent reports whether the page sent this shape before any input. It may be nil.
	SelfSent func(shape string) bool
	// MarkedRead reports whether the owner said that this shape only reads. It may be nil.
	MarkedRead func(shape string) bool
}

// Action is what the write gate does with a request. The zero value holds it.
type Action int

// The actions.
const (
	Hold Action = iota
	Pass
	// Drop fails the request, lists it, and asks nothing.
	Drop
)

func (a Action) String() string { return nameOf(int(a), "hold", "pass", "drop") }

// Ruling is the write gate's answer.
type Ruling struct {
	Action Action
	Class  Class
	Reason string
}

// JudgeRequest puts one request to the write gate's rules. It takes a request
// whose host Destinations.Reach let through. Without a page's history it knows
// less than a run's gate does, so it holds more.
func JudgeRequest(p Parsed, t Traffic) Ruling {
	c := gate.Context{Dirty: t.AfterInput, Carries: gate.Carries(p.decoded, slices.Concat(t.Typed, t.Addressed))}
	switch {
	case t.AfterInput && t.Pressed != "":
		c.Input = control.Input(Click, Control{Role: "button", Name: t.Pressed}, "", Read)
		c.Cause = c.Input.Cause
	case t.AfterInput:
		c.Cause = gate.Unknown
	}
	// With no word of what prompted it, a request that the page also sent by itself is taken for that poll.
	if c.SelfSent = t.SelfSent != nil && t.SelfSent(p.Shape()); c.SelfSent && !c.Carries && t.Pressed == "" {
		c.Cause = gate.None
	}
	known := gate.ShippedEntries()
	if t.MarkedRead != nil && t.MarkedRead(p.Shape()) {
		known = append(known, gate.Entry{Is: gate.Reads, Shape: p.Shape()})
	}
	ruling := gate.Rule(p.decoded, c, known...)
	return Ruling{Action: map[gate.Action]Action{gate.Pass: Pass, gate.Drop: Drop}[ruling.Action], Class: ruling.Class, Reason: ruling.Reason}
}
