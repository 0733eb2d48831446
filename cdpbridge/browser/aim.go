package browser

import (
	"context"
	"maps"
	"time"

	"github.com/chaperone/chaperone/cdpbridge"
)

// How input finds its target, and is stopped when it would miss.

// patience is how long a target may take to become visible, enabled and still.
const patience = 2 * time.Second

// Commit is called once a gesture's target is ready, and before any input is
// sent. An error from it ends the gesture with nothing dispatched.
type Commit func() error

// aim returns where in the tab to hit a target, and the worlds above it that the input must pass by.
func (target *Target) aim(ctx context.Context, how object) (Point, []*world, error) {
	how["ref"], how["patience"] = target.Ref, patience.Milliseconds()
	if target.Offset != nil {
		how["offset"] = target.Offset
	}
	var found struct {
		Point
		Swaps bool
		Entry string
	}
	if err := target.world.call(ctx, "aim", how, &found); err != nil {
		return Point{}, nil, err
	}
	point := found.Point
	target.swaps, target.entry = found.Swaps, found.Entry
	var above []*world
	for wd := target.world; ; {
		parent, err := wd.parent(ctx)
		if parent == nil || err != nil {
			return point, above, err
		}
		if err := parent.call(ctx, "liftPoint", object{"frame": wd.frame.id, "x": point.X, "y": point.Y}, &point); err != nil {
			return point, nil, err
		}
		wd, above = parent, append(above, parent)
	}
}

// Reach checks that a target could be clicked now, and scrolls it into view.
func (w *Window) Reach(ctx context.Context, target *Target) error {
	_, _, err := target.aim(ctx, object{"field": true})
	return err
}

// approach aims at a target. Chrome routes input to frames by what it last
// drew, so in a frame the pointer must be seen to arrive before it is pressed.
func (target *Target) approach(ctx context.Context, careful bool) (Point, []*world, error) {
	t := target.world.tab
	for attempt := 0; ; attempt++ {
		at, above, err := target.aim(ctx, object{"careful": careful || attempt > 0})
		if err != nil || (len(above) == 0 && !target.swaps) {
			return at, above, err
		}
		var arrived bool
		if err := t.wait(ctx, t.mouse("mouseMoved", at, "none", 0, 0), nil); err != nil {
			return at, nil, err
		}
		if err := target.world.call(ctx, "hovers", object{"ref": target.Ref}, &arrived); err != nil || arrived {
			return at, above, err
		}
		if attempt == 10 {
			return at, nil, refuse(covered, "the pointer does not reach e%d", target.Ref)
		}
	}
}

// guarded sends input while the page stops any of it that would miss the target.
// With "keys" in how, it focuses the target first. It returns "hit", "missed", or "" if the page saw nothing.
func (target *Target) guarded(ctx context.Context, how object, above []*world, dispatch func() []*cdpbridge.Pending) (string, error) {
	t := target.world.tab
	worlds := append([]*world{target.world}, above...)
	// Also on failure: a page left armed would swallow the person's own input.
	disarm := func() (pendings []*cdpbridge.Pending) {
		for _, wd := range worlds {
			pendings = append(pendings, wd.startCall("disarm", nil))
		}
		return pendings
	}
	for i, wd := range worlds {
		ask := object{"ref": 0}
		if i == 0 {
			maps.Copy(ask, how)
			ask["ref"] = target.Ref
		}
		if err := wd.call(ctx, "arm", ask, nil); err != nil {
			disarm()
			return "missed", err
		}
	}
	t.w.update(func() { t.inputSeen = true })
	err := t.waitAll(ctx, dispatch()...)
	pendings := disarm()
	if err != nil {
		return "hit", err
	}
	for i, wd := range worlds {
		// While a navigation is under way the page does not answer, and its start proves the hit.
		limited, cancel := t.untilLoading(ctx)
		var seen struct {
			Outcome string
			Value   *string
		}
		_, err := wd.finish(limited, pendings[i], &seen)
		cancel()
		if err != nil {
			return "hit", ctx.Err()
		}
		if target.holds = seen.Value; seen.Outcome != "" {
			return seen.Outcome, nil
		}
	}
	return "", nil
}

// untilLoading ends when the top frame starts to load.
func (t *tab) untilLoading(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	t.w.mu.Lock()
	activity := t.activity
	t.w.mu.Unlock()
	go func() {
		defer cancel()
		_ = t.w.awaitWithin(ctx, navigationLimit, func() bool {
			return t.activity != activity && t.top != nil && time.Until(t.waits[string(t.top.id)]) > navigationLimit/2
		})
	}()
	return ctx, cancel
}
