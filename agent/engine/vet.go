package engine

import (
	"net/http"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
)

// The checks that can only refuse an action.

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
	if href := r.element.Href; href != "" && a.presses() {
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
