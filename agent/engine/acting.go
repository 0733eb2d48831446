package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/policy"
)

// The tools that send input to a page. Each builds actions, and perform takes them through the guard.

var checkable = []string{"checkbox", "radio", "switch", "menuitemcheckbox"}

func (op *operation) requiredTarget(r ref) (*browser.Target, error) {
	if r == "" {
		return nil, fail(CodeInvalidInput, "%s needs a target, such as e12", op.Tool)
	}
	return op.target(r)
}

// performAndReport says what was done, given the target's name.
func (op *operation) performAndReport(a action, done string, act Act) error {
	r, err := op.performTraced(a, act)
	if err != nil {
		return err
	}
	op.say("%s %s.", done, r.name())
	if value := op.effect.Value; value != nil && a.gesture == policy.Type && *value != a.values[0] && !r.input.Is.Any(gate.InTerminal) {
		op.say("It now holds %q, which is not what was typed.", clip(*value, 300))
	} else if value != nil && a.gesture == policy.Select {
		op.say("It now shows %q.", clip(*value, 300))
	}
	op.report(op.effect)
	return nil
}

func (op *operation) clickAction(target *browser.Target, how browser.Click) action {
	verb := "Click"
	if how.Double {
		verb = "Double-click"
	} else if how.Right {
		verb = "Right-click"
	}
	if at := target.Offset; at != nil {
		verb += fmt.Sprintf(" at %.0f,%.0f in", at.X, at.Y)
	}
	return action{gesture: policy.Click, verb: verb, target: target, twice: how.Double, dispatch: func(commit browser.Commit) (browser.Effect, error) {
		return op.window.Click(op.ctx, target, how, commit)
	}}
}

func (op *operation) typeAction(target *browser.Target, text string, slowly bool) action {
	if name := policy.SecretName(text); name != "" && (op.Replay == nil || op.Replay.Secret) {
		return op.secretAction(target, name, slowly)
	}
	typing := &browser.Typing{Target: target, Text: text, Slowly: slowly}
	return action{gesture: policy.Type, verb: "Type into", values: []string{text}, target: target, typing: typing, dispatch: func(commit browser.Commit) (browser.Effect, error) {
		return op.window.Type(op.ctx, typing, commit)
	}}
}

func (op *operation) chooseAction(target *browser.Target, values []string) action {
	return action{gesture: policy.Select, verb: "Choose in", values: values, target: target, dispatch: func(commit browser.Commit) (browser.Effect, error) {
		return op.window.Choose(op.ctx, target, values, commit)
	}}
}

func (op *operation) pressAction(target *browser.Target, name string) (action, error) {
	key, err := browser.ParseKey(name)
	if err != nil {
		return action{}, fail(CodeInvalidInput, "%v", err)
	}
	a := action{gesture: policy.Type, verb: "Press a key in", key: name, target: target, dispatch: func(commit browser.Commit) (browser.Effect, error) {
		return op.window.Press(op.ctx, target, key, commit)
	}}
	element, err := op.window.Describe(op.ctx, target, false)
	switch {
	case key.IsEnter(), key.IsSpace() && !element.Editable:
		// Enter in a form is its submit button, and either key presses a button.
		a.gesture, a.verb, a.enter = policy.Press, "Press "+strings.Replace(name, " ", "Space", 1)+" on", key.IsEnter()
		if !element.Editable {
			a.gesture = policy.Click
		}
	case !element.Editable || key.Moves():
		a.gesture, a.verb = policy.Hover, "Press "+name+" on"
	default:
		a.values = []string{name}
	}
	return a, err
}

func (op *operation) click(args arguments) (err error) {
	var target *browser.Target
	switch {
	case (args.X == nil) != (args.Y == nil):
		return fail(CodeInvalidInput, "give both x and y")
	case args.Button != "" && args.Button != "left" && args.Button != "right":
		return fail(CodeInvalidInput, "button is left or right")
	case args.X != nil && args.Target == "":
		target, err = op.window.At(op.ctx, browser.Point{X: *args.X, Y: *args.Y})
	default:
		if target, err = op.requiredTarget(args.Target); err == nil && args.X != nil {
			target.Offset = &browser.Point{X: *args.X, Y: *args.Y}
		}
	}
	if err != nil {
		return err
	}
	how, act := browser.Click{Double: args.DoubleClick, Right: args.Button == "right"}, Act{Do: "click"}
	if how.Double {
		act.Do = "double_click"
	} else if how.Right {
		act.Do = "right_click"
	}
	return op.performAndReport(op.clickAction(target, how), "Clicked", act)
}

func (op *operation) typeText(args arguments) error {
	target, err := op.requiredTarget(args.Target)
	if err != nil {
		return err
	}
	act := Act{Do: "type", Text: string(args.Text), Slowly: args.Slowly}
	if err := op.performAndReport(op.typeAction(target, act.Text, args.Slowly), "Typed into", act); err != nil || !args.Submit {
		return err
	}
	if op.window.Place().Document != op.start.Document {
		return nil
	}
	return op.pressKey(arguments{Key: "Enter"})
}

func (op *operation) pressKey(args arguments) (err error) {
	var target *browser.Target
	if op.Replay != nil && len(op.Replay.Targets) > 0 {
		target, err = op.target("#0")
	} else {
		target, err = op.window.Focused(op.ctx)
	}
	if err != nil {
		return err
	}
	a, err := op.pressAction(target, args.Key)
	if err != nil {
		return err
	}
	return op.performAndReport(a, strings.Replace(a.verb, "Press", "Pressed", 1), Act{Do: "press", Text: args.Key})
}

func (op *operation) fillForm(args arguments) error {
	for _, field := range args.Fields {
		target, err := op.requiredTarget(field.Target)
		if err != nil {
			return err
		}
		element, err := op.window.Describe(op.ctx, target, false)
		if err != nil {
			return err
		}
		value := string(field.Value)
		switch {
		case slices.Contains(checkable, element.Role):
			wanted, unreadable := strconv.ParseBool(value)
			if unreadable != nil {
				return fail(CodeInvalidInput, "%s is a %s, and takes true or false", field.Target, element.Role)
			}
			if wanted != element.Checked {
				err = op.performAndReport(op.clickAction(target, browser.Click{}), "Clicked", Act{Do: "click"})
			} else {
				op.did(Act{Do: "tick", Target: elementOf(element), Text: strconv.FormatBool(wanted)})
			}
		case element.Tag == "select" || (!element.Editable && (element.Role == "combobox" || element.Role == "listbox")):
			err = op.choose(target, element, []string{value})
		default:
			err = op.performAndReport(op.typeAction(target, value, false), "Typed into", Act{Do: "type", Text: value})
		}
		if err != nil {
			return err
		}
	}
	op.look = &browser.Look{Changes: true}
	return nil
}

func (op *operation) selectOption(args arguments) error {
	target, err := op.requiredTarget(args.Target)
	if err != nil {
		return err
	}
	element, err := op.window.Describe(op.ctx, target, false)
	if err != nil {
		return err
	}
	return op.choose(target, element, args.Values)
}

// choose sets a native list. Any other is opened and clicked, each step under the guard.
func (op *operation) choose(target *browser.Target, element browser.Element, values []string) error {
	if element.Tag == "select" {
		return op.performAndReport(op.chooseAction(target, values), "Chose in", Act{Do: "choose", Values: values})
	}
	for _, value := range values {
		opening := op.clickAction(target, browser.Click{})
		if element.Editable {
			opening = op.typeAction(target, value, false)
		}
		option, _ := op.window.Option(op.ctx, target, value, false)
		if option == nil {
			if _, err := op.performTraced(opening, Act{}); err != nil {
				return err
			}
			op.look = &browser.Look{Changes: true}
			var err error
			if option, err = op.window.Option(op.ctx, target, value, true); err != nil {
				return err
			}
		}
		act := Act{Do: "choose", Target: elementOf(element), Values: []string{value}}
		if err := op.performAndReport(op.clickAction(option, browser.Click{}), "Chose", act); err != nil {
			return err
		}
	}
	return nil
}

func (op *operation) hover(args arguments) error {
	target, err := op.requiredTarget(args.Target)
	if err != nil {
		return err
	}
	return op.performAndReport(action{gesture: policy.Hover, verb: "Hover over", target: target, dispatch: func(commit browser.Commit) (browser.Effect, error) {
		return op.window.Hover(op.ctx, target, commit)
	}}, "Hovered over", Act{Do: "hover"})
}

func (op *operation) drag(args arguments) error {
	from, err := op.requiredTarget(args.StartTarget)
	if err != nil {
		return err
	}
	to, err := op.requiredTarget(args.EndTarget)
	if err != nil {
		return err
	}
	end, err := op.window.Describe(op.ctx, to, false)
	if err != nil {
		return err
	}
	a := action{gesture: policy.Drag, verb: fmt.Sprintf("Drag to %q", clip(end.Name, 100)), target: from, also: &end, dispatch: func(commit browser.Commit) (browser.Effect, error) {
		return op.window.Drag(op.ctx, from, to, commit)
	}}
	return op.performAndReport(a, "Dragged", Act{Do: "drag", To: elementOf(end)})
}

func (op *operation) handleDialog(args arguments) error {
	dialog := op.start.Dialog
	if dialog == nil {
		return &browser.Refusal{Kind: browser.Unfit, Message: "no dialog is open"}
	}
	a := action{gesture: policy.AcceptDialog, verb: "Accept", dialog: dialog, dispatch: func(commit browser.Commit) (browser.Effect, error) {
		if err := commit(); err != nil {
			return browser.Effect{}, err
		}
		return op.window.AnswerDialog(op.ctx, dialog, args.Accept, string(args.PromptText))
	}}
	if args.PromptText != "" {
		a.values = []string{string(args.PromptText)}
	}
	if !args.Accept {
		a.gesture, a.verb = policy.Hover, "Dismiss"
	} else if dialog.Type == "alert" || dialog.Type == "beforeunload" {
		// These offer no choice about anything stored.
		a.gesture = policy.Hover
	} else if dialog.Message == "" {
		return fail(CodeNotAuthorized, "what that dialog asks cannot be read, so it can only be dismissed")
	}
	act := Act{Do: "dismiss"}
	if args.Accept {
		act = Act{Do: "accept", Text: string(args.PromptText)}
	}
	return op.performAndReport(a, a.verb+"ed", act)
}
