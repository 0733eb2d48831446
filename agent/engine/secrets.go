package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// Secrets is where the values of the store's secrets are kept.
type Secrets interface {
	// Reveal returns a secret's value, if it was stored for exactly that origin.
	Reveal(name, origin string) (string, error)
}

// secretsFor returns the secrets that were stored for an address's origin.
func (op *operation) secretsFor(address string) ([]store.Secret, error) {
	if op.engine.config.Secrets == nil {
		return nil, nil
	}
	origin, invalid := policy.SecretOrigin(address)
	all, err := op.store.Secrets(op.ctx)
	return slices.DeleteFunc(all, func(s store.Secret) bool { return invalid != nil || s.Origin != origin }), err
}

// secretAction types a stored secret. Its value is fetched last, once the guard has passed the field.
func (op *operation) secretAction(target *browser.Target, name string, slowly bool) action {
	return action{gesture: policy.Type, verb: "Type the secret " + clip(name, 64) + " into", secret: name, target: target, dispatch: func(commit browser.Commit) (browser.Effect, error) {
		origin, _ := policy.SecretOrigin(target.Origin()) // vetSecret has passed it.
		value, err := op.engine.config.Secrets.Reveal(name, origin)
		if err != nil {
			return browser.Effect{}, fail(CodeNotAuthorized, "%v", err)
		}
		// Every run must mask it from now on: a page may show it to the next one.
		op.engine.config.Redactor.Add(value)
		op.revealed = value
		effect, err := op.window.Type(op.ctx, &browser.Typing{Target: target, Text: value, Slowly: slowly}, commit)
		effect.Value = nil
		return effect, err
	}}
}

// vetSecret lets a secret go only into a secret field, in a frame of the origin that it was stored for.
func (op *operation) vetSecret(a action, r reading) error {
	here, err := op.secretsFor(a.target.Origin())
	switch {
	case err != nil:
		return err
	case !slices.ContainsFunc(here, func(s store.Secret) bool { return s.Name == a.secret }):
		return fail(CodeNotAuthorized, "no secret named %.64q is stored for %s; the owner can store one with `chaperone secret set`", a.secret, a.target.Origin())
	case r.class != policy.Credential || !r.element.Secret:
		return fail(CodeNotAuthorized, "%s is no field for a password, a card or a code, so no secret is typed into it", r.name())
	}
	return nil
}

// offerSecrets tells the model, once for each origin, which names it may type there.
func (op *operation) offerSecrets(place browser.Place) {
	if place.Document == op.start.Document {
		return
	}
	here, _ := op.secretsFor(place.URL) // Without the hint, the field is handed to the person.
	if len(here) == 0 || op.offered[here[0].Origin] {
		return
	}
	op.offered[here[0].Origin] = true
	names := make([]string, len(here))
	for i, secret := range here {
		names[i] = fmt.Sprintf("{{secret:%s}}", secret.Name)
	}
	op.say("To fill a password field on this site, type exactly: %s.", strings.Join(names, " or "))
}
