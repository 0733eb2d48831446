package browser

import (
	"context"
)

// Judge decides what a tab may send and what the model may see. Its methods
// must not call the Window, and only Rule may take time.
type Judge interface {
	// MayRead says whether the model may see and operate a page.
	MayRead(url string) bool
	// Rule judges a request that has not left yet.
	Rule(context.Context, *Request) Ruling
	// Stopped reports a request that the browser's own rules may have blocked.
	Stopped(Request)
	// Secret reports the value of a secret field, so that its echoes can be masked.
	Secret(value string)
	// Conceals says whether a text holds something that a picture must not show.
	Conceals(text string) bool
}

// RequestKind says what sends a request.
type RequestKind int

// The kinds of request.
const (
	Navigation RequestKind = iota
	Frame
	Script
	Beacon
	Asset
	Socket
	Message
)

// Request is something that a tab is about to send.
type Request struct {
	Method, URL, ContentType string
	Body                     []byte
	Kind                     RequestKind
	Tab                      int
	Document, PageURL        string
	// Chain is the same for every hop of a redirect.
	Chain string
	// Parked is true while the page's own call waits. That is the page's word
	// for the request: what then leaves is judged again, unless it is a Message.
	Parked bool
	// Probe asks only whether the destination can be reached.
	Probe bool
	// Incomplete is true when Chrome could not show the body.
	Incomplete bool
	// AfterInput is true once the agent has touched the document.
	AfterInput bool
	// Shared is true for a service worker's request on behalf of another tab.
	Shared bool

	tab *tab
	// from is the world that can send the request again: the page's if parked, else ours.
	from   *world
	parkID int
}

// Verdict is what becomes of a request.
type Verdict int

// The verdicts. A held request is unsent, and may be given to Release.
const (
	Block Verdict = iota
	Pass
	Hold
)

// Ruling is a Judge's answer.
type Ruling struct {
	Verdict Verdict
	// Answered, if set, gets the status of the reply, or 0 if that was lost. It must not block.
	Answered func(status int)
}
