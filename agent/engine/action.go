package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// action is one gesture on one target.
type action struct {
	gesture policy.Gesture
	// verb begins the card's summary, and values are what the gesture puts into the page.
	verb   string
	values []string
	target *browser.Target
	// twice is true for a double click.
	twice bool
	// enter is true when the gesture works whatever Enter would.
	enter bool
	// also is a second element that the gesture works, such as where a drag ends.
	also *browser.Element
	// secret names the stored secret that the gesture types.
	secret string
	// files names what an upload attaches.
	files []string
	// dialog is the target, for an answer to one.
	dialog   *browser.Dialog
	dispatch func(browser.Commit) (browser.Effect, error)
}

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
	if a.dialog != nil {
		r.element = browser.Element{Role: "dialog", Name: a.dialog.Message, InDialog: true}
	} else if a.target != nil {
		var err error
		if r.element, err = op.window.Describe(op.ctx, a.target, a.enter); err != nil {
			return r, err
		}
	} else {
		r.element = browser.Element{Role: "file chooser"}
	}
	e := r.element
	presses := a.gesture == policy.Click || a.enter
	r.control = policy.Control{
		Role: e.Role, Name: e.Name, Tag: e.Tag, InputType: e.InputType, Autocomplete: e.Autocomplete, FieldName: e.FieldName,
		Href: e.Href, Hints: e.Hints, Nearby: e.Nearby, Title: e.Title, Submits: e.Submits && presses, InDialog: e.InDialog, Secret: e.Secret,
	}
	values := policyFields(e.Fields)
	if e.Form != nil {
		values = policyFields(e.Form.Fields)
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

// vet runs the checks that can only refuse.
func (op *operation) vet(a action, r reading) error {
	if r.class == policy.Credential && len(a.values) > 0 {
		op.secret = true
		op.learnTypedSecret(a.values[0])
	}
	if form := r.control.Form; r.control.Submits && strings.HasPrefix(form.Action, "http") && form.Method != "DIALOG" &&
		op.guard.destinations().Reach(policy.Request{Method: form.Method, URL: form.Action, Kind: policy.Navigation}) == policy.Blocked {
		return fail(CodeNotAuthorized, "that form is sent elsewhere: %v", op.guard.checkPage(form.Action))
	}
	if href := r.element.Href; href != "" && (a.gesture == policy.Click || a.enter) {
		scheme, _, _ := strings.Cut(href, ":")
		stays := slices.Contains([]string{"javascript", "blob", "data", "about"}, scheme)
		if !stays && op.guard.destinations().Reach(policy.Request{Method: http.MethodGet, URL: href, Kind: policy.Navigation}) == policy.Blocked {
			return fail(CodeNotAuthorized, "that link leads elsewhere: %v", op.guard.checkPage(href))
		}
	}
	if a.twice && r.class != policy.Read {
		return fail(CodeNotAuthorized, "a double click could do this twice, and %s is of class %s; click once", r.name(), r.class)
	}
	if op.guard.policy().Decide(r.class) == policy.Refuse {
		return fail(CodeNotAuthorized, "this run is read-only, and %s is of class %s: %s", r.name(), r.class, r.reason)
	}
	return op.consultGuardrails(Proposal{URL: r.place.URL, Class: r.class, Target: r.name()})
}

// learnTypedSecret masks a secret from now on, and where the task or the model has spelled it out already.
func (op *operation) learnTypedSecret(value string) {
	known := op.guard.Conceals(value)
	op.guard.Secret(value)
	// The model picks the value, so it must not get to erase more of the record than a word.
	if known || len(value) < 6 || len(strings.Fields(value)) != 1 {
		return
	}
	only := policy.NewRedactor()
	only.Add(value)
	if err := op.store.Scrub(op.ctx, op.scope.RunID, only.String); err != nil {
		op.engine.config.Logger.Warn("masking a secret in the record", "run", op.scope.RunID, "cause", err)
	}
}

func (op *operation) consultGuardrails(p Proposal) error {
	p.Tool, p.Args = op.Tool, op.Args
	for _, guardrail := range op.scope.Guardrails {
		if err := guardrail(op.ctx, p); err != nil {
			return fail(CodeNotAuthorized, "%v", err)
		}
	}
	return nil
}

func (op *operation) actionCard(a action, r reading) store.Approval {
	card := store.Approval{Kind: store.KindAction, Class: string(r.class), URL: r.place.URL, Reason: r.reason, Binding: r.binding}
	card.Summary = a.verb + " " + r.name()
	fields := r.element.Fields
	if form := r.element.Form; form != nil {
		fields = form.Fields
	}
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

// errUnknown ends a call of several steps, one of which lost its outcome.
var errUnknown = errors.New("the outcome is unknown")

// perform takes an action through the guard: allow, ask, hand over or refuse.
func (op *operation) perform(a action) (reading, error) {
	// In a call of several steps, one step's approval must not reach into the next.
	if op.card != nil {
		if err := op.land(); err != nil || op.result.Status == StatusUnknown {
			return reading{}, cmp.Or(err, errUnknown)
		}
	}
	for {
		r, err := op.read(a)
		if err == nil && a.secret != "" {
			// The owner said yes to this when they stored it.
			err, r.class, r.reason = op.vetSecret(a, r), policy.Read, "it types a secret that the owner stored for this site"
		}
		if err == nil {
			err = op.vet(a, r)
		}
		if err != nil {
			return r, err
		}
		verdict := op.guard.policy().Decide(r.class)
		if c := op.confirming; op.confirms(a, r) {
			op.confirming = nil
			return r, op.dispatch(a, r, store.Intent{Durable: true}, c)
		}
		// Typing a name to confirm a deletion is part of confirming it.
		if c := op.confirming; c != nil && (a.gesture != policy.Type || !r.element.InDialog || c.reading.class != policy.Delete) {
			op.confirming = nil
		}
		if verdict == policy.Allow {
			return r, op.dispatch(a, r, store.Intent{}, nil)
		}
		if err := op.checkReady(a, r); err != nil {
			return r, err
		}
		if verdict == policy.HandOver {
			if err := op.handOver(op.actionCard(a, r)); err != nil {
				return r, err
			}
			continue
		}
		card, err := op.askOrGrant(op.actionCard(a, r), a.verb+" "+r.name())
		switch {
		case err != nil:
			return r, err
		case card.State == store.Approved:
			return r, op.dispatchApproved(a, r, card)
		case card.State != store.Expired:
			return r, op.declined(card)
		}
	}
}

// checkReady spares the person a question about an action that could not be carried out.
func (op *operation) checkReady(a action, r reading) error {
	if r.control.Submits && r.element.Invalid != "" {
		return &browser.Refusal{Kind: browser.Unfit, Message: "the browser will not submit this form yet; " + r.element.Invalid}
	}
	if a.target == nil || a.gesture == policy.Upload || a.gesture == policy.Press {
		return nil
	}
	return op.window.Reach(op.ctx, a.target)
}

func (op *operation) dispatchApproved(a action, r reading, card store.Approval) error {
	c := &confirmation{
		card: card, reading: r, files: a.files, withdrawals: op.guard.withdrawals(), firstRef: op.window.NextRef(),
		wary: op.edited, until: time.Now().Add(op.engine.config.ApprovalTTL),
	}
	err := op.dispatch(a, r, store.Intent{ApprovalID: card.ID}, c)
	if op.card == &c.card {
		op.confirming = c
		return err
	}
	// It was never spent, and must not be left to be.
	why := "the action could not be carried out"
	if refusal, ok := errors.AsType[*browser.Refusal](err); ok {
		why, err = refusal.Message, fail(CodeApprovalStale, "the page changed after it was shown to the person, so nothing was sent: %v", refusal)
		op.result.PageChanged = true
	}
	_ = op.store.Void(op.ctx, card.ID, store.Stale, op.Redact(why))
	return err
}

// dispatch carries an action out. With an approval, the page is read once more at the last moment.
func (op *operation) dispatch(a action, r reading, intent store.Intent, approved *confirmation) error {
	op.lastStep, op.lastTarget = a.verb+" "+r.name(), a.target
	effect, err := a.dispatch(func() error {
		if approved != nil {
			now, err := op.read(a)
			if err != nil {
				return err
			}
			if now.binding != r.binding {
				return &browser.Refusal{Kind: browser.Stale, Message: difference(r, now)}
			}
		}
		redo := op.guard.redoGrant()
		intent.Binding, intent.Durable = r.binding, intent.Durable || redo != ""
		if err := op.commit(intent, map[string]string{"action": op.lastStep, "class": string(r.class), "url": r.place.URL}); err != nil {
			return err
		}
		pressed := ""
		if a.gesture == policy.Click || a.enter {
			pressed = r.element.Name
		}
		op.guard.noteInput(pressed, a.values...)
		if approved == nil {
			op.edited = op.edited || r.element.Href == "" || strings.HasSuffix(r.element.Href, "#")
			return nil
		}
		op.card = &approved.card
		c := &cover{
			approvalID: op.card.ID, class: policy.Stricter(policy.Class(op.card.Class), policy.Write),
			control: approved.reading.control, beside: policyFields(approved.reading.element.Fields), wary: approved.wary,
		}
		if form := approved.reading.element.Form; form != nil {
			c.beside = policyFields(form.Fields)
		}
		if r.control.Submits {
			c.control = r.control
		}
		if a.gesture != policy.Upload {
			c.files = approved.files
		}
		op.guard.beginCover(c)
		return nil
	})
	if err == nil {
		op.effect = effect
	}
	return err
}

// difference says why an approval no longer fits.
func difference(was, is reading) string {
	if was.place.Document != is.place.Document || was.place.URL != is.place.URL || was.place.Tab != is.place.Tab {
		return "the tab is on another page now"
	}
	fields := func(e browser.Element) []browser.Field {
		if e.Form != nil {
			return e.Form.Fields
		}
		return e.Fields
	}
	before, after := fields(was.element), fields(is.element)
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
