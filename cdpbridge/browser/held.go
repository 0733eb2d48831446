package browser

import (
	"context"
	"net/http"
	"time"

	"github.com/chromedp/cdproto/page"
)

// Requests that the Judge held, while a person decides.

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
