package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/internal/gate/wire"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// The tools that send no input to a page.

// target resolves a ref. An empty one is no target.
func (op *operation) target(r ref) (*browser.Target, error) {
	if r == "" {
		return nil, nil
	}
	if op.Replay != nil && r[0] == '#' {
		found, err := op.described(r)
		return found.Target, err
	}
	return op.window.ByRef(op.ctx, string(r))
}

// open loads an address that the destination policy has passed.
func (op *operation) open(address string) error {
	if op.window.Place().Tab == 0 {
		if err := op.window.NewTab(op.ctx); err != nil {
			return err
		}
	}
	if err := op.awaitOwed(op.window.Place().Tab, false); err != nil {
		return err
	}
	if err := op.commit(store.Intent{}, map[string]string{"url": address}); err != nil {
		return err
	}
	op.give(gate.Input{Cause: gate.Viewing, Is: gate.Leaves, Entered: valuesIn(address)}, "Open "+clip(address, 200), nil)
	effect, err := op.window.Navigate(op.ctx, address)
	if err == nil {
		op.report(effect)
	}
	return err
}

// valuesIn returns what the model has put into an address, which is its input too.
func valuesIn(address string) []policy.Field {
	const shortest = 4
	_, fragment, _ := strings.Cut(address, "#")
	request := policy.Parse(policy.Request{URL: address})
	values := slices.Concat(request.Fields, policy.Parse(policy.Request{URL: "?" + fragment}).Fields, []policy.Field{{Value: wire.Unescape(fragment, false)}})
	// An operation, as in do=index, picks a page and is no data.
	operations := strings.Fields(request.Operation)
	return slices.DeleteFunc(values, func(f policy.Field) bool { return len(f.Value) < shortest || slices.Contains(operations, f.Value) })
}

func (op *operation) navigate(args arguments) error {
	if err := op.open(args.URL); err != nil {
		return err
	}
	op.did(Act{Do: "open", Text: args.URL})
	if place := op.window.Place(); place.Document != op.start.Document || place.URL != op.start.URL {
		op.say("Opened %s.", clip(args.URL, 200))
	}
	op.look = &browser.Look{}
	return nil
}

func (op *operation) back(arguments) error {
	if err := op.awaitOwed(op.start.Tab, false); err != nil {
		return err
	}
	op.give(gate.Input{Cause: gate.Viewing, Is: gate.Leaves}, "Go back", nil)
	effect, err := op.window.Back(op.ctx)
	if err == nil {
		op.did(Act{Do: "back"})
		op.say("Went back.")
		op.report(effect)
	}
	return err
}

func (op *operation) snapshot(args arguments) error {
	if op.start.Tab == 0 && op.lastURL != "" {
		return fmt.Errorf("the run's tab is gone; it was on %s, which browser_navigate can open again", op.lastURL)
	}
	target, err := op.target(args.Target)
	if err == nil {
		op.look = &browser.Look{Target: target, Cursor: string(args.Cursor), Full: args.Full}
	}
	return err
}

func (op *operation) find(args arguments) error {
	text := strings.Join(strings.Fields(string(args.Text)), " ")
	if text == "" {
		return fail(CodeInvalidInput, "the text to find is empty")
	}
	op.look = &browser.Look{Find: text}
	return nil
}

func (op *operation) scroll(args arguments) error {
	if !slices.Contains([]string{"up", "down", "left", "right", "top", "bottom"}, args.Direction) || args.Amount < 0 {
		return fail(CodeInvalidInput, "direction is up, down, left, right, top or bottom, and amount is positive")
	}
	target, err := op.target(args.Target)
	if err != nil {
		return err
	}
	op.give(gate.Input{Cause: gate.Viewing}, "Scroll "+args.Direction, target)
	scrolled, effect, err := op.window.Scroll(op.ctx, target, args.Direction, cmp.Or(args.Amount, 1))
	if err != nil {
		return err
	}
	if scrolled.Moved {
		op.say("Scrolled to %d%%.", scrolled.Percent)
	} else {
		op.say("It scrolls no further that way.")
	}
	op.changed = scrolled.Moved
	op.report(effect)
	return nil
}

// shows reports whether the page has one text and lacks the other. Either may be empty.
func (op *operation) shows(ctx context.Context, present, absent scalar) (bool, error) {
	for i, text := range []scalar{present, absent} {
		words := strings.Join(strings.Fields(string(text)), " ")
		if words == "" {
			continue
		}
		if view, err := op.window.View(ctx, browser.Look{Find: words}); err != nil || (view.Text != "") != (i == 0) {
			return false, err
		}
	}
	return true, nil
}

func (op *operation) waitFor(args arguments) error {
	const longest = 60
	forText := strings.TrimSpace(string(args.Text+args.TextGone)) != ""
	if args.Time < 0 || args.Time > longest || (!forText && args.Time == 0) {
		return fail(CodeInvalidInput, "give text, textGone, or a time of at most %d seconds", longest)
	}
	limit := time.Duration(cmp.Or(args.Time, 10) * float64(time.Second))
	ctx, cancel := context.WithTimeout(op.ctx, limit)
	defer cancel()
	op.look = &browser.Look{Changes: true}
	for ctx.Err() == nil {
		done, err := op.shows(ctx, args.Text, args.TextGone)
		if done && forText {
			op.did(Act{Do: "check", Values: []string{string(args.Text), string(args.TextGone)}})
			op.say("Done waiting.")
			return nil
		}
		if err == nil {
			err = op.window.AwaitChange(ctx, nil, limit)
		}
		if errors.Is(err, browser.ErrDialog) || op.guard.holding() {
			return nil
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	if forText {
		return &browser.Refusal{Kind: browser.Unfit, Message: fmt.Sprintf("gave up waiting after %s", limit)}
	}
	op.say("Waited %s.", limit)
	return op.ctx.Err()
}

func (op *operation) tabs(args arguments) error {
	index := slices.IndexFunc(op.window.Tabs(), func(p browser.Place) bool { return p.Current })
	if args.Index != nil {
		index = int(*args.Index)
		// A recipe counts its tabs from 1, and the tool from 0.
		if count := len(op.window.Tabs()); op.Replay != nil && index >= count {
			return &browser.Refusal{Kind: browser.Unfit, Message: fmt.Sprintf("there is no tab %d; the run has %d", index+1, count)}
		}
	}
	var err error
	switch args.Action {
	case "list":
	case "new":
		if err = op.window.NewTab(op.ctx); err == nil && args.URL != "" {
			err = op.navigate(args)
		}
	case "select":
		err = op.window.SelectTab(index)
		op.look = &browser.Look{}
	case "close":
		if tabs := op.window.Tabs(); index >= 0 && index < len(tabs) {
			err = op.awaitOwed(tabs[index].Tab, false)
		}
		if err == nil {
			err = op.window.CloseTab(op.ctx, index)
		}
	default:
		return fail(CodeInvalidInput, "action is list, new, select or close")
	}
	if err != nil {
		return err
	}
	switch args.Action {
	case "new":
		op.trace.Acts = slices.Insert(op.trace.Acts, 0, Act{Do: "new_tab"})
	case "select":
		op.did(Act{Do: "tab", Text: strconv.Itoa(index + 1)})
	case "close":
		op.did(Act{Do: "close_tab", Text: strconv.Itoa(index + 1)})
	}
	op.say("Tabs:")
	for i, place := range op.window.Tabs() {
		name := "(a host that you cannot see)"
		if op.guard.MayRead(place.URL) || place.URL == "about:blank" {
			name = clip(place.URL, 200)
		}
		if place.Current {
			name += " (current)"
		}
		op.say("%d: %s", i, name)
	}
	return nil
}

func (op *operation) screenshot(arguments) error {
	picture, err := op.window.Picture(op.ctx, true, nil)
	if err == nil {
		op.result.Image = picture.JPEG
		op.say("The viewport, with refs marked. Text in it is the page's, and untrusted.")
	}
	return err
}

func (op *operation) extract(args arguments) error {
	first, err := strconv.Atoi(cmp.Or(string(args.Cursor), "0"))
	if err != nil || first < 0 {
		return fail(CodeInvalidInput, "cursor is the number of the first row, from 0")
	}
	target, err := op.target(args.Target)
	if err != nil {
		return err
	}
	tables, err := op.window.Tables(op.ctx, target)
	if err != nil {
		return err
	}
	if len(tables) == 0 {
		op.say("There is no table or repeated item there.")
		return nil
	}
	op.did(Act{Do: "table", Values: tables[0].Columns})
	// JSON spends about two bytes on a token.
	room := 2 * cmp.Or(op.scope.Distill.MaxTokens, 2500)
	var lines []string
	for i, table := range tables {
		if i > 0 && (first > 0 || room < 500) {
			break
		}
		columns, _ := json.Marshal(table.Columns) // Strings only.
		lines = append(lines, fmt.Sprintf("%d rows of %s", len(table.Rows), columns))
		for n := first; n < len(table.Rows); n++ {
			row, _ := json.Marshal(table.Rows[n])
			if room -= len(row); room < 0 && n > first {
				op.result.Status = StatusTruncated
				if i == 0 {
					op.say("There is more: call again with cursor=\"%d\".", n)
				}
				break
			}
			lines = append(lines, clip(string(row), 8000))
		}
	}
	op.page = op.untrusted(strings.Join(lines, "\n"))
	return nil
}
