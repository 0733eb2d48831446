package browser

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
)

var refPattern = regexp.MustCompile(`\[e\d+ ?`)

// Point is a position in CSS pixels.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Target is an element of the current tab.
type Target struct {
	Ref int
	// Offset is the point to hit, from the element's corner. Without it the element is hit anywhere.
	Offset *Point
	world  *world
	// swaps is true for an icon that CSS may replace under the pointer, leaving nothing to hit for a moment.
	swaps bool
	// entry says how a field takes the text that it was aimed at with: by "keys", or as a "value".
	entry string
	// holds is a field's value right after the last keys.
	holds *string
}

// Origin is that of the target's document, as Chrome reports it.
func (target *Target) Origin() string { return target.world.origin }

// ByRef finds the element that a snapshot printed as e12.
func (w *Window) ByRef(ctx context.Context, text string) (*Target, error) {
	ref, err := strconv.Atoi(strings.TrimPrefix(text, "e"))
	if err != nil || text[0] != 'e' {
		return nil, refuse(Unfit, "the target must be a ref from the snapshot, such as e12, not %.60q", text)
	}
	t, err := w.active()
	if err != nil {
		return nil, err
	}
	if _, err := t.topWorld(ctx); err != nil {
		return nil, err
	}
	var owner *world
	w.mu.Lock()
	if i := slices.IndexFunc(w.refs, func(r refRange) bool { return r.first <= ref && ref < r.end }); i >= 0 {
		owner = w.refs[i].world
	}
	w.mu.Unlock()
	if owner != nil && owner.tab == t {
		if now, err := t.frameWorld(ctx, owner.frame.id); err == nil && now == owner {
			return &Target{Ref: ref, world: owner}, nil
		}
	}
	return nil, refuse(Stale, "%s is not on the current page", text)
}

// BySelector finds the one visible element that a CSS selector matches in the top frame.
func (w *Window) BySelector(ctx context.Context, selector string) (*Target, error) {
	return w.locate(ctx, object{"selector": selector})
}

// At finds the element at a point of the viewport.
func (w *Window) At(ctx context.Context, point Point) (*Target, error) {
	return w.locate(ctx, object{"point": point})
}

// Focused finds the element that has the keyboard.
func (w *Window) Focused(ctx context.Context) (*Target, error) {
	return w.locate(ctx, object{})
}

func (w *Window) locate(ctx context.Context, ask object) (*Target, error) {
	t, err := w.active()
	if err != nil {
		return nil, err
	}
	wd, err := t.topWorld(ctx)
	for err == nil {
		var found struct {
			Ref   int
			Frame cdp.FrameID
			Point
		}
		if err = errors.Join(wd.nameFrames(ctx), wd.callNumbering(ctx, "locate", ask, &found)); err != nil {
			break
		}
		target := &Target{Ref: found.Ref, world: wd}
		if ask["point"] != nil {
			target.Offset, ask["point"] = &found.Point, found.Point
		}
		if found.Frame == "" || ask["selector"] != nil {
			return target, nil
		}
		wd, err = t.frameWorld(ctx, found.Frame)
	}
	return nil, err
}

// Field is one entry of a form.
type Field struct {
	Name, Label, Value string
	// Shown is a choice's visible text.
	Shown string
	// Options are a list's labels and values, as JSON, so that fields can be compared.
	Options              string
	Secret, File, Hidden bool
}

// Form is what a control's form would send.
type Form struct {
	Method, Action, Role string
	Fields               []Field
}

// Element is what the page says of a target.
type Element struct {
	Role, Name, Tag, InputType, Autocomplete, FieldName, Href string
	Hints, Title, Value                                       string
	// Nearby is the visible text of its row or container; Context is the same, less running clocks.
	Nearby, Context string
	// Invalid says which field keeps the browser from submitting the form.
	Invalid                                                string
	Frame                                                  string
	Checked, Editable, Disabled, InDialog, Submits, Secret bool
	Form                                                   *Form
	// Fields are those near a control that has no form.
	Fields []Field
	About  About
}

// Describe reads a target. With enter, it describes what the Enter key would work.
func (w *Window) Describe(ctx context.Context, target *Target, enter bool) (Element, error) {
	var element Element
	if err := target.world.call(ctx, "describe", object{"ref": target.Ref, "enter": enter}, &element); err != nil {
		return element, err
	}
	if element.Tag == "iframe" || element.Tag == "frame" {
		return element, refuse(Unfit, "e%d is a frame; act on something inside it", target.Ref)
	}
	fields := element.Fields
	if element.Form != nil {
		fields = element.Form.Fields
	}
	for _, field := range fields {
		if field.Secret {
			w.options.Judge.Secret(field.Value)
		}
	}
	return element, nil
}

// Option finds a choice in an open list. Until the list has been opened, only one that it declares as its own counts, and at once.
func (w *Window) Option(ctx context.Context, list *Target, text string, opened bool) (*Target, error) {
	giveUp := time.Now().Add(patience)
	for {
		var found struct {
			Ref     int
			Choices []string
		}
		if err := list.world.callNumbering(ctx, "findOption", object{"ref": list.Ref, "text": text, "opened": opened}, &found); err != nil {
			return nil, err
		}
		if found.Ref != 0 {
			return &Target{Ref: found.Ref, world: list.world}, nil
		}
		if !opened || time.Now().After(giveUp) {
			return nil, refuse(Unfit, "no single option matches %q; the choices are: %s", text, strings.Join(found.Choices, "; "))
		}
		if err := w.AwaitChange(ctx, list, time.Until(giveUp)); err != nil {
			return nil, err
		}
	}
}

// AwaitChange waits until the document of a target, or the top one, changes, but briefly:
// frames and shadow roots change unheard.
func (w *Window) AwaitChange(ctx context.Context, near *Target, limit time.Duration) error {
	t, err := w.active()
	if err != nil {
		return err
	}
	wd, err := t.topWorld(ctx)
	if err == nil {
		if near != nil {
			wd = near.world
		}
		err = wd.call(ctx, "nextChange", object{"timeout": min(limit, 250*time.Millisecond).Milliseconds()}, nil)
	}
	if errors.Is(err, errGone) {
		return nil
	}
	return err
}

// Table is a table, or a run of look-alike items.
type Table struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
	// Cut is true when there were more rows than are ever read.
	Cut bool `json:"cut,omitempty"`
}

// Tables reads the records under a target, or in the top frame, largest first.
func (w *Window) Tables(ctx context.Context, target *Target) ([]Table, error) {
	target, err := w.orPage(ctx, target)
	if err != nil {
		return nil, err
	}
	var tables []Table
	err = target.world.call(ctx, "records", object{"ref": target.Ref}, &tables)
	return tables, err
}

// orPage stands the top document in for a missing target.
func (w *Window) orPage(ctx context.Context, target *Target) (*Target, error) {
	if target != nil {
		return target, nil
	}
	t, err := w.active()
	if err != nil {
		return nil, err
	}
	wd, err := t.topWorld(ctx)
	return &Target{world: wd}, err
}
