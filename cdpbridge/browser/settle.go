package browser

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/chromedp/cdproto/page"

	"github.com/chaperone/chaperone/cdpbridge"
)

const (
	navigationLimit = 30 * time.Second
	// assetGrace is how long images, frames and late scripts may hold up a page that is otherwise ready.
	assetGrace = 1500 * time.Millisecond
)

// Keys of tab.waits, beside frame and request ids. One that starts with "!" outlives a navigation.
const (
	waitPopup     = "!popup"
	waitRequested = "navigation requested"
)

// Effect is what an action was seen to do.
type Effect struct {
	// Changed is true when the action altered the document.
	Changed bool
	// Unsettled is true when the page was still at work at the deadline.
	Unsettled bool
	// Unseen is true when the page never received the input.
	Unseen bool
	// Value is what the field holds afterwards, if it could be read.
	Value *string
	// lingered is true unless every document says that it had nothing to wait for.
	lingered bool
}

// gesture tells a page's script what to wait for.
type gesture struct {
	// Timers is the longest timer, in milliseconds, that counts as part of the action.
	Timers int64 `json:"timers"`
	// Text is true if the action only enters text.
	Text bool `json:"text"`
}

var (
	loading = gesture{}
	// A toast's timer is longer than this.
	pressing = gesture{Timers: 1200}
	// Autosave and suggestions wait for a pause.
	choosing = gesture{Timers: 2500}
	entering = gesture{Timers: 2500, Text: true}
)

// round is one asking of a tab's documents to come to rest.
type round struct {
	pages    []*world
	replies  []*cdpbridge.Pending
	activity int
}

// expect must be called under the lock.
func (t *tab) expect(what string, within time.Duration) {
	t.waits[what] = time.Now().Add(within)
	t.activity++
}

// perform marks the start of an action, dispatches it, and waits for what it causes.
// Input takes another way into the page than the mark, so dispatch must await a script first.
func (t *tab) perform(ctx context.Context, f *frame, g gesture, dispatch func() error) (Effect, error) {
	t.begin(f, g)
	defer t.w.update(func() { t.acting, t.ahead = nil, nil })
	if err := dispatch(); err != nil && !errors.Is(err, ErrDialog) {
		return Effect{}, err
	}
	effect, err := t.settle(ctx)
	// The action may have opened a tab, or closed its own.
	if next, _ := t.w.active(); next != nil && next != t && ctx.Err() == nil {
		return next.settle(ctx)
	}
	return effect, err
}

// begin marks the start of an action in a frame, or with none the start of a navigation.
func (t *tab) begin(f *frame, g gesture) {
	t.w.update(func() {
		t.acting, t.downloaded, t.ahead = cmp.Or(f, t.top), false, nil
		if f != nil && t.dialog == nil {
			for _, wd := range t.pagesToSettle(false) {
				wd.startPage("begin", g)
			}
		}
	})
}

// pagesToSettle must be called under the lock.
func (t *tab) pagesToSettle(withLoaded bool) []*world {
	var pages []*world
	for _, f := range t.frames {
		if f.page != nil && (f == t.top || f == t.acting || (withLoaded && f.namedIn == nil)) && t.readable(f) {
			pages = append(pages, f.page)
		}
	}
	return pages
}

// settle waits for the navigations, requests, short timers and changes that an action caused.
func (t *tab) settle(ctx context.Context) (Effect, error) {
	w := t.w
	var effect Effect
	deadline := time.Now().Add(w.options.Deadline)
	for {
		var halted error
		err := w.await(ctx, func() (until time.Time) {
			if halted = context.Cause(t.usable); halted != nil {
				return until
			}
			for key, limit := range t.waits {
				// Only a navigation or a download is worth waiting for past the deadline.
				if time.Until(limit) < assetGrace && limit.After(deadline) && key != waitRequested {
					limit = deadline
				}
				if limit.After(until) {
					until = limit
				}
			}
			return until
		})
		if err == nil && errors.Is(halted, ErrLost) {
			err = halted
		}
		if err != nil || halted != nil {
			return effect, err
		}
		left := max(time.Until(deadline), 200*time.Millisecond)
		w.mu.Lock()
		r := t.ahead
		if t.ahead = nil; r == nil || r.activity != t.activity {
			r = t.startRound(left)
			effect.lingered = true
		}
		w.mu.Unlock()
		calm := t.finishRound(ctx, r, left, &effect)

		w.mu.Lock()
		rulings := w.lastRuling
		calm = calm && r.activity == t.activity && t.usable.Err() == nil
		w.mu.Unlock()
		select {
		case <-rulings:
		case <-ctx.Done():
			return effect, ctx.Err()
		}
		if calm || time.Now().After(deadline) {
			return effect, t.endSettling(ctx, calm, &effect)
		}
	}
}

// endSettling gives up a navigation that got no answer: until then the page runs no script.
func (t *tab) endSettling(ctx context.Context, calm bool, effect *Effect) error {
	var stuck bool
	t.w.update(func() {
		for key, limit := range t.waits {
			if time.Now().After(limit) {
				stuck = stuck || (t.leaving && key == string(t.top.id))
				delete(t.waits, key)
			}
		}
	})
	effect.Unsettled = !calm
	if stuck {
		return t.wait(ctx, t.session.Start(page.StopLoading.Method, nil), nil)
	}
	return nil
}

// startRound must be called under the lock.
func (t *tab) startRound(limit time.Duration) *round {
	r := &round{pages: t.pagesToSettle(true), activity: t.activity}
	for _, wd := range r.pages {
		r.replies = append(r.replies, wd.startPage("settle", object{"quiet": t.w.options.Quiet.Milliseconds(), "timeout": limit.Milliseconds()}))
	}
	return r
}

// settleAhead starts the first round while the action still awaits another reply.
func (t *tab) settleAhead() {
	t.w.mu.Lock()
	defer t.w.mu.Unlock()
	if len(t.waits) == 0 {
		t.ahead = t.startRound(t.w.options.Deadline)
	}
}

// finishRound reports whether all documents came to rest.
func (t *tab) finishRound(ctx context.Context, r *round, limit time.Duration, effect *Effect) bool {
	// The script is the page's to tamper with, so it gets no say in the deadline.
	ctx, cancel := context.WithTimeout(ctx, limit+time.Second)
	defer cancel()
	calm := true
	for i, wd := range r.pages {
		var reply struct {
			Value *struct {
				Calm        bool `json:"calm"`
				Changed     bool `json:"changed"`
				Downloading bool `json:"downloading"`
				Prompt      bool `json:"prompt"`
			} `json:"value"`
		}
		if wd.returned(ctx, r.replies[i], &reply) != nil {
			calm = false
			// Its document is going. Asking again before Chrome says so would only spin.
			_ = t.w.awaitWithin(ctx, 100*time.Millisecond, func() bool { return wd.frame.page != wd || t.usable.Err() != nil })
		} else if reply.Value != nil {
			calm = calm && reply.Value.Calm
			effect.Changed = effect.Changed || reply.Value.Changed
			if reply.Value.Downloading {
				t.w.update(t.expectDownload)
			}
		}
		effect.lingered = effect.lingered || reply.Value == nil || !reply.Value.Prompt
	}
	return calm
}

// Settle waits for what is under way in the current tab.
func (w *Window) Settle(ctx context.Context) (Effect, error) {
	t, err := w.active()
	if err != nil {
		return Effect{}, err
	}
	return t.settle(ctx)
}
