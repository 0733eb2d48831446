package browser

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
)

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

func (t *tab) kindOf(resourceType string, frame cdp.FrameID) RequestKind {
	switch resourceType {
	case "Document":
		if f := t.frames[frame]; f != nil && f.parent == "" {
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
	r := t.newRequest(e.Request.Method, e.Request.URL, t.kindOf(e.ResourceType, e.FrameID))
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
