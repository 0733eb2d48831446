package browser

import (
	"context"
	"errors"
	"time"

	"github.com/chaperone/chaperone/cdpbridge"
)

// AwaitTimers waits for the timers that descend from input and are due within limit, and until what they
// sent has reached the Judge. It returns at once if there are none, and with no error when limit has passed.
// A timer that renews itself counts until it repeats a request, or until limit has passed since its input.
// The tab is named as in Request.Tab.
func (w *Window) AwaitTimers(ctx context.Context, tab int, limit time.Duration) error {
	t, err := w.tabByID(tab)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(limit)
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for waited := true; waited && err == nil; {
		times := object{"limit": limit.Milliseconds(), "left": time.Until(deadline).Milliseconds()}
		if waited, err = t.awaitTimers(limited, times); waited && err == nil {
			// A timer may submit a form, or ask the server first and then set another.
			_, err = t.settle(limited)
		}
	}
	if limited.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (t *tab) awaitTimers(ctx context.Context, times object) (waited bool, err error) {
	pendings := map[*world]*cdpbridge.Pending{}
	t.w.mu.Lock()
	for _, f := range t.frames {
		if f.page != nil && t.readable(f) {
			pendings[f.page] = f.page.startPage("awaitTimers", times)
		}
	}
	t.w.mu.Unlock()
	for wd, pending := range pendings {
		var reply struct {
			Value bool `json:"value"`
		}
		err := wd.returned(ctx, pending, &reply)
		if err != nil && !errors.Is(err, errGone) {
			return false, err
		}
		waited = waited || reply.Value || err != nil
	}
	return waited, nil
}

// TimersDue says how long it takes until each of a tab's timers that is due within limit has fired once,
// whoever set it. It is negative if there is none.
func (w *Window) TimersDue(ctx context.Context, tab int, limit time.Duration) (time.Duration, error) {
	t, err := w.tabByID(tab)
	if err != nil {
		return 0, err
	}
	w.mu.Lock()
	var pages []*world
	for _, f := range t.frames {
		if f.page != nil && t.readable(f) {
			pages = append(pages, f.page)
		}
	}
	w.mu.Unlock()
	longest := -1.0
	for _, wd := range pages {
		due := -1.0
		if err := wd.callPage(ctx, "timersDue", object{"limit": limit.Milliseconds()}, &due); err != nil && !errors.Is(err, errGone) {
			return 0, err
		}
		longest = max(longest, due)
	}
	return time.Duration(longest * float64(time.Millisecond)), nil
}
