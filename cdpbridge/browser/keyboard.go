package browser

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"

	"github.com/chaperone/chaperone/cdpbridge"
)

func (t *tab) keystroke(key Key) []*cdpbridge.Pending {
	down := input.DispatchKeyEventParams{Type: "rawKeyDown", Key: key.name, Code: key.code, WindowsVirtualKeyCode: key.number, Modifiers: key.modifiers}
	up := down
	up.Type = "keyUp"
	if key.text != "" {
		down.Type, down.Text = "keyDown", key.text
	}
	// On macOS this shortcut belongs to the menu bar, which CDP input does not reach.
	if key.code == "KeyA" && key.modifiers&(control|meta) != 0 {
		down.Commands = []string{"selectAll"}
	}
	return []*cdpbridge.Pending{send(t.session, input.DispatchKeyEvent, down), send(t.session, input.DispatchKeyEvent, up)}
}

// keys focuses a target and sends it keyboard input, which the page stops if the focus has moved.
func (target *Target) keys(ctx context.Context, text *string, dispatch func() []*cdpbridge.Pending) (arrival, error) {
	seen, err := target.guarded(ctx, arming{keys: true, text: text}, dispatch)
	if err == nil && seen.Outcome == missed {
		err = refuse(Unfit, "the page moved the focus away from e%d, so the keys were stopped", target.Ref)
	}
	return seen, err
}

// Press presses a key on a target.
func (w *Window) Press(ctx context.Context, target *Target, key Key, commit Commit) (Effect, error) {
	t := target.world.tab
	if err := commit(); err != nil {
		return Effect{}, err
	}
	var seen arrival
	effect, err := t.perform(ctx, target.world.frame, pressing, func() (err error) {
		seen, err = target.keys(ctx, nil, func() []*cdpbridge.Pending { return t.keystroke(key) })
		return err
	})
	effect.Unseen = seen.Outcome == unseen
	return effect, err
}

// maxSlowText bounds typing key by key.
const maxSlowText = 200

// Type replaces what a field holds, and reads it back.
func (w *Window) Type(ctx context.Context, target *Target, text string, slowly bool, commit Commit) (Effect, error) {
	wd, t := target.world, target.world.tab
	at, err := target.aim(ctx, object{"field": true, "text": text})
	if err == nil {
		err = commit()
	}
	if err != nil {
		return Effect{}, err
	}
	if at.Entry == "value" {
		return wd.set(ctx, "setValue", object{"ref": target.Ref, "text": text}, text)
	}
	short := utf8.RuneCountInString(text) <= maxSlowText
	var seen arrival
	effect, err := t.perform(ctx, wd.frame, entering, func() (err error) {
		seen, err = target.keys(ctx, &text, func() []*cdpbridge.Pending {
			// Left where it was, the pointer would hover over whichever suggestion appears there.
			if t.pointer != at.Point {
				t.mouse("mouseMoved", at.Point, "none", 0, 0)
			}
			return t.typing(text, slowly && short)
		})
		if err != nil || slowly || !short || seen.Value == nil || sameCharacters(*seen.Value, text) {
			return err
		}
		// A masked field may follow keys only. The settling that has begun would not cover them.
		t.begin(wd.frame, entering)
		if err := wd.call(ctx, "focus", object{"ref": 0, "selectAll": true}, nil); err != nil {
			return err
		}
		return t.waitAll(ctx, append(t.typing("", true), t.typing(text, true)...)...)
	})
	if err != nil || effect.lingered || seen.Value == nil {
		return wd.withValue(ctx, effect, text), err
	}
	effect.Value = seen.Value
	return effect, nil
}

// set has a script set a field that takes no keys.
func (wd *world) set(ctx context.Context, call string, args object, entered string) (Effect, error) {
	t := wd.tab
	effect, err := t.perform(ctx, wd.frame, choosing, func() error {
		t.w.update(func() { t.inputSeen = true })
		return wd.call(ctx, call, args, nil)
	})
	return wd.withValue(ctx, effect, entered), err
}

// sameCharacters ignores the punctuation and case that a mask adds.
func sameCharacters(a, b string) bool {
	bare := func(text string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, text)
	}
	return bare(a) == bare(b)
}

func (wd *world) withValue(ctx context.Context, effect Effect, entered string) Effect {
	// A field that has gone, with its page perhaps, has no value to report.
	_ = wd.call(ctx, "readBack", object{"entered": entered}, &effect.Value)
	return effect
}

// typing inserts text at once but for its last character, whose key events wake suggestion lists.
// A line break is never a key, since Enter may submit.
func (t *tab) typing(text string, keyByKey bool) []*cdpbridge.Pending {
	if text == "" {
		return t.keystroke(Key{name: "Backspace", code: "Backspace", number: 8})
	}
	var pendings []*cdpbridge.Pending
	start := 0
	insert := func(end int) {
		if start < end {
			pendings = append(pendings, send(t.session, input.InsertText, input.InsertTextParams{Text: text[start:end]}))
		}
	}
	for i, r := range text {
		if ' ' <= r && r < unicode.MaxASCII && (keyByKey || i == len(text)-1) {
			insert(i)
			pendings, start = append(pendings, t.keystroke(characterKey(r))...), i+1
		}
	}
	insert(len(text))
	return pendings
}

// Choose sets a native select.
func (w *Window) Choose(ctx context.Context, target *Target, values []string, commit Commit) (Effect, error) {
	wd := target.world
	if _, err := target.aim(ctx, object{"field": true}); err != nil {
		return Effect{}, err
	}
	// Options may mount late.
	for attempt := 0; ; attempt++ {
		err := wd.call(ctx, "choose", object{"ref": target.Ref, "values": values, "dry": true}, nil)
		if err == nil {
			break
		}
		if attempt == 4 || w.AwaitChange(ctx, target, patience) != nil {
			return Effect{}, err
		}
	}
	if err := commit(); err != nil {
		return Effect{}, err
	}
	return wd.set(ctx, "choose", object{"ref": target.Ref, "values": values}, strings.Join(values, ", "))
}
