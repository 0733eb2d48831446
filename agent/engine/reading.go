package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/cdpbridge/browser"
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
}

func (r reading) name() string {
	if r.element.Name == "" {
		return "the " + r.element.Role
	}
	return fmt.Sprintf("%s %q", strings.Replace(r.element.Role, "clickable", "element", 1), clip(r.element.Name, 100))
}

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
	r.class, r.reason = policy.Classify(a.gesture, r.control)
	if a.also != nil {
		if class, reason := policy.Classify(policy.Click, policy.Control{Role: "button", Name: a.also.Name, Hints: a.also.Hints}); class == policy.Delete {
			r.class, r.reason = policy.Stricter(r.class, class), reason
		}
	}
	if r.control.Submits && r.class != policy.Read {
		// The card must be for all that the form's request will be, or that would ask a second time.
		if ruling := policy.JudgeRequest(formRequest(*r.control.Form), policy.Traffic{AfterInput: true}); ruling.Action == policy.Hold && !r.class.Covers(ruling.Class) {
			r.class, r.reason = policy.Stricter(r.class, ruling.Class), ruling.Reason
		}
	}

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

func formRequest(form policy.Form) policy.Parsed {
	values := url.Values{}
	for _, field := range form.Fields {
		if field.Name != "" {
			values.Add(field.Name, field.Value)
		}
	}
	return policy.Parse(policy.Request{
		Method: cmp.Or(form.Method, http.MethodPost), URL: form.Action, Kind: policy.Navigation,
		ContentType: "application/x-www-form-urlencoded", Body: []byte(values.Encode()),
	})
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
