package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/internal/gate/control"
	"github.com/chaperone/chaperone/internal/gate/wire"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// What the page says of an action: its class, what an approval is bound to, and what its card shows.

// reading is an action as the page has it at one moment.
type reading struct {
	element browser.Element
	control policy.Control
	place   browser.Place
	class   policy.Class
	reason  string
	binding store.Binding
	// input is the action as the gate will hear of it, and consent what the gate says of that.
	input   gate.Input
	consent gate.Consent
}

func (r reading) name() string { return control.Name(r.element.Role, r.element.Name) }

func policyFields(fields []browser.Field) []policy.Field {
	converted := make([]policy.Field, len(fields))
	for i, f := range fields {
		converted[i] = policy.Field{Name: f.Name, Value: f.Value, Label: f.Label, File: f.File, Secret: f.Secret, Hidden: f.Hidden}
	}
	return converted
}

// read resolves and classifies an action by the real element, never by the model's word.
func (op *operation) read(a action) (reading, error) {
	r := reading{place: op.window.Place()}
	var err error
	switch {
	case a.dialog != nil:
		r.element = browser.Element{Role: "dialog", Name: a.dialog.Message, InDialog: true}
	case a.typing != nil:
		r.element, err = op.window.DescribeField(op.ctx, a.typing)
	case a.target != nil:
		r.element, err = op.window.Describe(op.ctx, a.target, a.enter)
	default:
		r.element = browser.Element{Role: "file chooser"}
	}
	if err != nil {
		return r, err
	}
	e := r.element
	r.control = policy.Control{
		Role: e.Role, Name: e.Name, Tag: e.Tag, InputType: e.InputType, Autocomplete: e.Autocomplete, FieldName: e.FieldName,
		Href: e.Href, Hints: e.Hints, Nearby: e.Nearby, Title: e.Title, Submits: e.Submits && a.presses(), InDialog: e.InDialog, Secret: e.Secret,
	}
	values := policyFields(e.Values())
	if e.Form != nil {
		r.control.Form = &policy.Form{Method: e.Form.Method, Action: e.Form.Action, Role: e.Form.Role, Fields: values}
	}
	r.class, r.reason = control.Classify(a.gesture, r.control, op.guard.known()...)
	if a.also != nil {
		if class, reason := policy.Classify(policy.Click, policy.Control{Role: "button", Name: a.also.Name, Hints: a.also.Hints}); class == policy.Delete {
			r.class, r.reason = policy.Stricter(r.class, class), reason
		}
	}
	r.input = op.inputOf(a, r)
	if a.typing != nil && r.input.Is.Any(gate.InTerminal) {
		// A terminal's field empties itself, which would be taken for a mask that wants the text again.
		a.typing.Slowly = true
	}
	r.consent = op.guard.consider(r.place, r.input)
	if r.consent.AskFirst && r.class == policy.Read {
		r.class, r.reason = policy.Write, "this page sends every input to its server in a message that says nothing, so only the control shows what will happen"
	}
	r.input.Beside = append(r.input.Beside, r.consent.Unsent...)

	// The digest is stored, and a hash of a secret could be guessed at.
	what := []string{string(a.gesture), a.verb, e.Role, e.Name, e.Href}
	if r.class != policy.Credential {
		what = append(what, a.values...)
	}
	state := []string{e.Context, fmt.Sprint(e.Checked)}
	if e.Form != nil {
		what = append(what, e.Form.Method, e.Form.Action)
	}
	for _, field := range values {
		state = append(state, field.Name, field.Value)
		if !field.Hidden && !field.Secret {
			what = append(what, field.Name, field.Value)
		}
	}
	if !r.control.Submits {
		what = append(what, e.Context)
	} else if !slices.ContainsFunc(values, func(f policy.Field) bool { return !f.Hidden }) {
		// The forms in a list's rows differ only in a hidden id, and the second is no repeat of the first.
		for _, field := range (policy.Parsed{Fields: values}).Shown() {
			if !field.Incidental() {
				what = append(what, field.Name, field.Value)
			}
		}
	}
	for i := range what {
		what[i] = op.Redact(what[i])
	}
	r.binding = op.binding(r.place, policy.Digest(state...), policy.Digest(what...))
	return r, nil
}

// inputOf describes an action for the gate.
func (op *operation) inputOf(a action, r reading) gate.Input {
	class := r.class
	if a.gesture == policy.Type || a.gesture == policy.Select || r.control.Submits && class == policy.Write {
		class = policy.Read // That class is the field's or the form's, and says nothing of the gesture.
	}
	in := control.Input(a.gesture, r.control, a.key, class)
	in.Class, in.Files, in.Beside = r.class, a.files, policyFields(r.element.Values())
	if a.key == "" && a.files == nil {
		for _, value := range a.values {
			in.Entered = append(in.Entered, policy.Field{Name: r.element.FieldName, Label: r.element.Name, Value: value})
		}
	}
	if a.presses() && r.element.Value != "" {
		in.Chosen = policy.Field{Label: r.element.Name, Value: r.element.Value}
	}
	if r.element.About.Peers > 1 {
		in.Is |= gate.InRow
	}
	if a.target != nil && op.latest.revealed(a.target.Ref) {
		in.Is |= gate.Revealed
	}
	if a.dialog != nil && a.gesture == policy.Hover && a.verb == "Dismiss" {
		in.Is |= gate.Presses // Saying no ends the yes that raised the dialog.
	}
	return in
}

// formRequest leaves out the fields without a name, which a browser does not send.
func formRequest(form policy.Form) wire.Operation {
	named := slices.DeleteFunc(slices.Clone(form.Fields), func(f policy.Field) bool { return f.Name == "" })
	// Grants are stored under a shape in which the operation's names are in this order.
	slices.SortStableFunc(named, func(a, b policy.Field) int { return strings.Compare(a.Name, b.Name) })
	return wire.DecodeForm(cmp.Or(form.Method, http.MethodPost), form.Action, named)
}

func (op *operation) actionCard(a action, r reading) store.Approval {
	card := store.Approval{Kind: store.KindAction, Class: string(r.class), URL: r.place.URL, Reason: r.reason, Binding: r.binding}
	card.Summary = a.verb + " " + r.name()
	fields := r.element.Values()
	shown := policy.Parsed{Fields: policyFields(fields)}.Shown()
	if r.control.Submits {
		card.Summary = fmt.Sprintf("Submit the form with %s", r.name())
		request := formRequest(*r.control.Form)
		card.Requests = []store.HeldRequest{{Method: request.Method, URL: op.Redact(request.URL), Shape: op.Redact(request.Shape())}}
	} else if near := r.element.Nearby; near != "" && near != r.element.Name {
		shown = append(shown, policy.Field{Label: "Beside it", Value: clip(near, 500)})
	}
	if card.Rule = gate.RuleControl; r.consent.AskFirst {
		card.Rule = gate.RuleServerDriven
		if r.consent.Control != r.name() {
			card.Summary += " in " + r.consent.Control
		}
	}
	if card.Offers = []store.Choice{}; r.consent.Mark != nil && r.class == policy.Write && !op.guard.policy().AskAlways {
		card.Offers = []store.Choice{store.ChoiceOnlyReads}
	}
	for _, typed := range r.consent.Unsent {
		if !slices.ContainsFunc(shown, func(f policy.Field) bool { return f.Value == typed.Value }) {
			shown = append(shown, typed)
		}
	}
	for i, field := range fields {
		if field.Shown != "" && !strings.EqualFold(field.Shown, field.Value) {
			shown[i].Value = store.ListOption{Label: field.Shown, Value: field.Value}.String()
		}
	}
	for _, value := range a.values {
		shown = append(shown, policy.Field{Label: a.verb, Value: value, Secret: r.class == policy.Credential})
	}
	card.Fields = op.shownFields(shown)
	for i, field := range fields[:min(len(fields), maxShownFields)] {
		if op.From.Row != "" && !shown[i].Secret {
			_ = json.Unmarshal(op.redactJSON([]byte(field.Options)), &card.Fields[i].Options) // Without them, another row asks again.
		}
	}
	card.Duplicate, _ = op.store.WasSent(op.ctx, op.scope.RunID, r.binding.Digest)
	card.Picture, card.Outline = op.savePicture(a.target)
	return card
}

// difference says why an approval no longer fits.
func difference(was, is reading) string {
	if was.place.Document != is.place.Document || was.place.URL != is.place.URL || was.place.Tab != is.place.Tab {
		return "the tab is on another page now"
	}
	before, after := was.element.Values(), is.element.Values()
	for i := range min(len(before), len(after)) {
		if name := cmp.Or(before[i].Label, before[i].Name); before[i] != after[i] && (before[i].Secret || before[i].Hidden) {
			return fmt.Sprintf("the field %q has changed", name)
		} else if before[i] != after[i] {
			return fmt.Sprintf("%q was %q and is now %q", name, clip(before[i].Value, 100), clip(after[i].Value, 100))
		}
	}
	if was.element.Context != is.element.Context {
		return fmt.Sprintf("the text beside it was %q and is now %q", clip(was.element.Nearby, 200), clip(is.element.Nearby, 200))
	}
	return "the target or its form has changed"
}
