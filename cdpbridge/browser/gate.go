package browser

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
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

func (t *tab) newRequest(method, url string, kind RequestKind) *Request {
	place := t.place()
	return &Request{Method: method, URL: url, Kind: kind, Tab: t.id, Document: place.Document, PageURL: place.URL, AfterInput: t.inputSeen, tab: t}
}

// judge rules on a request off the event loop, in order unless it is a plain asset.
func (t *tab) judge(r *Request, carryOut func(Ruling)) {
	w := t.w
	if r.Kind == Asset && r.Method == http.MethodGet {
		w.workers.Go(func() { carryOut(w.options.Judge.Rule(w.life, r)) })
		return
	}
	before, done := w.lastRuling, make(chan struct{})
	w.lastRuling = done
	w.workers.Go(func() {
		defer close(done)
		<-before
		carryOut(w.options.Judge.Rule(w.life, r))
	})
}

func header(headers map[string]any, name string) string {
	for key, value := range headers {
		if text, ok := value.(string); ok && strings.EqualFold(key, name) {
			return text
		}
	}
	return ""
}

// pausedRequest is the part of Fetch.requestPaused that the gate reads.
type pausedRequest struct {
	RequestID fetch.RequestID `json:"requestId"`
	Request   struct {
		URL         string                   `json:"url"`
		Method      string                   `json:"method"`
		Headers     map[string]any           `json:"headers"`
		HasPostData bool                     `json:"hasPostData"`
		Entries     []*network.PostDataEntry `json:"postDataEntries"`
	} `json:"request"`
	FrameID      cdp.FrameID `json:"frameId"`
	ResourceType string      `json:"resourceType"`
	NetworkID    string      `json:"networkId"`
	Status       int         `json:"responseStatusCode"`
	Failure      string      `json:"responseErrorReason"`
}

func (t *tab) kindOf(e *pausedRequest) RequestKind {
	switch e.ResourceType {
	case "Document":
		if f := t.frames[e.FrameID]; f != nil && f.parent == "" {
			return Navigation
		}
		return Frame
	case "XHR", "Fetch", "EventSource", "Preflight":
		return Script
	case "Ping", "CSPViolationReport":
		return Beacon
	}
	return Asset
}

// requestPaused answers at once: Chrome sends a paused request when the debugger detaches.
func (t *tab) requestPaused(session string, e *pausedRequest) {
	w := t.w
	s := w.group.Session(t.id, session)
	chain := e.NetworkID
	if chain == "" {
		chain = string(e.RequestID)
	}
	if e.Status != 0 || e.Failure != "" {
		w.answered(chain, e.Status)
		send(s, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID})
		return
	}
	r := t.newRequest(e.Request.Method, e.Request.URL, t.kindOf(e))
	r.Chain, r.ContentType = chain, header(e.Request.Headers, "Content-Type")
	for _, entry := range e.Request.Entries {
		r.Body = append(r.Body, entry.Bytes...)
	}
	r.Incomplete = e.Request.HasPostData && len(r.Body) == 0
	if script, ok := t.workers[session]; ok {
		// Our tabs bypass the worker, so a page's request that it passes on is another tab's.
		referrer := header(e.Request.Headers, "Referer")
		r.Shared = referrer != "" && referrer != script
		r.AfterInput = true
	} else if f := t.frames[e.FrameID]; f != nil && e.ResourceType == "Document" {
		r.from = f.world
	}
	t.judge(r, func(ruling Ruling) {
		if ruling.Verdict != Pass {
			// Any other reason would replace the page with an error page.
			send(s, fetch.FailRequest, fetch.FailRequestParams{RequestID: e.RequestID, ErrorReason: "Aborted"})
			return
		}
		params := fetch.ContinueRequestParams{RequestID: e.RequestID}
		if ruling.Answered != nil {
			params.InterceptResponse = new(true)
			w.update(func() {
				if w.answers[chain] = ruling.Answered; w.lost != nil {
					w.answered(chain, 0)
				}
			})
		}
		send(s, fetch.ContinueRequest, params)
	})
}

func (w *Window) answered(chain string, status int) {
	if answered := w.answers[chain]; answered != nil {
		delete(w.answers, chain)
		answered(status)
	}
}

func (t *tab) requestParked(session string, e *runtime.EventBindingCalled) {
	var report struct {
		ID                      int
		Method, URL, Type, Body string
		Socket                  bool
	}
	if e.Name != bindingName || json.Unmarshal([]byte(e.Payload), &report) != nil {
		return
	}
	address, _, _ := strings.Cut(report.URL, "#")
	r := t.newRequest(report.Method, address, Script)
	if report.Socket {
		r.Kind = Message
	}
	r.ContentType, r.Body, r.Parked, r.parkID = report.Type, []byte(report.Body), true, report.ID
	for _, f := range t.frames {
		if f.page != nil && f.page.sessionID == session && f.page.id == e.ExecutionContextID {
			r.from = f.page
		}
	}
	if r.from == nil {
		return
	}
	t.judge(r, func(ruling Ruling) {
		verdict := map[Verdict]string{Pass: "send", Hold: "hold", Block: "reject"}[ruling.Verdict]
		r.from.startPage("answer", object{"id": r.parkID, "verdict": verdict})
	})
}

type networkEvent struct {
	RequestID network.RequestID `json:"requestId"`
	Type      string            `json:"type"`
	FrameID   cdp.FrameID       `json:"frameId"`
	ErrorText string            `json:"errorText"`
	URL       string            `json:"url"`
	Request   struct {
		URL    string `json:"url"`
		Method string `json:"method"`
	} `json:"request"`
	Response struct {
		Status int `json:"status"`
	} `json:"response"`
}

func (t *tab) requestStarted(_ string, e *networkEvent) {
	if !isWeb(e.Request.URL) {
		return
	}
	kind := t.kindOf(&pausedRequest{ResourceType: e.Type, FrameID: e.FrameID})
	t.addresses[e.RequestID] = Request{Method: e.Request.Method, URL: e.Request.URL, Kind: kind}
	// Code that an action loads on demand is part of its effect.
	if t.acting != nil && (e.Type == "Script" || e.Type == "Stylesheet") {
		t.expect(string(e.RequestID), assetGrace)
	}
}

func (t *tab) responseReceived(_ string, e *networkEvent) {
	if e.Type == "Document" && t.top != nil && e.FrameID == t.top.id {
		t.status = e.Response.Status
	}
}

func (t *tab) requestEnded(_ string, e *networkEvent) {
	if r, ok := t.addresses[e.RequestID]; ok && e.ErrorText == "net::ERR_BLOCKED_BY_CLIENT" {
		t.w.options.Judge.Stopped(r)
	}
	delete(t.addresses, e.RequestID)
	delete(t.waits, string(e.RequestID))
	t.w.answered(string(e.RequestID), 0)
}

func (t *tab) socketCreated(_ string, e *networkEvent) {
	t.w.options.Judge.Stopped(Request{Method: http.MethodGet, URL: e.URL, Kind: Socket})
}

// Waiting reports whether a held request can still be sent as it is.
func (w *Window) Waiting(ctx context.Context, r *Request) bool {
	if r.from == nil {
		return false
	}
	w.mu.Lock()
	alive := r.tab.lost == nil && (r.from.frame.page == r.from || r.from.frame.world == r.from)
	w.mu.Unlock()
	if !alive || !r.Parked {
		return alive
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var parked bool
	return r.from.callPage(ctx, "isParked", object{"id": r.parkID}, &parked) == nil && parked
}

// Release sends held requests on their way to the gate, which judges them once more.
func (w *Window) Release(ctx context.Context, held []*Request) (Effect, error) {
	first := held[0]
	return first.tab.perform(ctx, first.from.frame, shortTimer, func() error {
		for _, r := range held {
			var err error
			switch {
			case r.Parked:
				err = r.from.callPage(ctx, "answer", object{"id": r.parkID, "verdict": "send", "released": true}, nil)
			case r.Method == http.MethodGet && r.Kind == Navigation && !isWeb(r.PageURL):
				err = r.tab.wait(ctx, send(r.tab.session, page.Navigate, page.NavigateParams{URL: r.URL}), nil)
			default:
				w.update(func() { r.tab.expect(waitRequested, assetGrace) })
				err = r.from.call(ctx, "replay", object{"method": r.Method, "url": r.URL, "type": r.ContentType, "body": string(r.Body)}, nil)
			}
			if err != nil && err != errGone { //nolint:errorlint // The very value: the page left as a result.
				return err
			}
		}
		return nil
	})
}

// Reject fails a held request in the page, as a network error would.
func (r *Request) Reject() {
	if r.Parked && r.from != nil {
		r.from.startPage("answer", object{"id": r.parkID, "verdict": "reject"})
	}
}
