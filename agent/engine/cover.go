package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// How far one yes reaches: to which requests, and to which "are you sure?".

// maxCovered bounds the requests that one approval lets out.
const maxCovered = 50

// cover is what an approved action may send until it has settled.
type cover struct {
	approvalID string
	class      policy.Class
	// control is what the action works. If it submits a form, that form's request is its own.
	control policy.Control
	// beside are the fields that the card showed around a control without a form.
	beside []policy.Field
	// files, if any, were approved when they were attached. The action's own request is one that names one.
	files []string
	// wary is set when earlier input may have left a write waiting to ride along.
	wary bool
	// own is the shape of the action's own request, once seen.
	own      string
	answered bool
	sent     map[string]bool
	chains   map[string]bool
}

// admits says whether a write is the action's own, or follows up on it.
func (c *cover) admits(r *browser.Request, p policy.Parsed, class policy.Class) bool {
	switch {
	case c.chains[r.Chain]:
		return true
	case !c.class.Covers(class), c.sent[p.ShownDigest()], len(c.sent) >= maxCovered:
		return false
	case c.answered:
		return true
	case len(c.files) > 0 && !slices.ContainsFunc(p.Fields, func(f policy.Field) bool { return slices.Contains(c.files, f.Value) }):
		return false
	case c.control.Submits:
		if !p.IsOf(*c.control.Form) || len(c.sent) > 0 {
			return false
		}
	case c.own != "":
		return c.own == p.Shape()
	case c.wary && len(c.files) == 0 && !c.recognises(r, p, class):
		return false
	}
	c.own = p.Shape()
	return true
}

// recognises looks for a sign that a request comes from the control, and not from earlier input.
// Sharing the class Write is none: every rider has it.
func (c *cover) recognises(r *browser.Request, p policy.Parsed, class policy.Class) bool {
	return r.Kind == browser.Navigation || class == c.class && class != policy.Write ||
		p.Echoes(c.control) || p.IsOf(policy.Form{Fields: c.beside})
}

// confirmation is an approved action that has sent nothing yet.
type confirmation struct {
	card        store.Approval
	reading     reading
	withdrawals int
	// files names what the action attached, if it was an upload.
	files []string
	// firstRef is the lowest ref that is new since the action. A dialog that was
	// open once before keeps its old refs, so appeared holds what the action brought into view.
	firstRef int
	appeared string
	wary     bool
	until    time.Time
}

// confirms reports whether an action only answers the "are you sure?" that an approved
// one opened, or sends the files that an approved one attached.
func (op *operation) confirms(a action, r reading) bool {
	c := op.confirming
	if c == nil || c.withdrawals != op.guard.withdrawals() || c.reading.place.Document != r.place.Document ||
		time.Now().After(c.until) || !c.reading.class.Covers(r.class) {
		return false
	}
	if a.dialog != nil {
		// A prompt's answer is new text that nobody has seen, unless it is a name typed to confirm a deletion.
		return a.gesture == policy.AcceptDialog && (len(a.values) == 0 || c.reading.class == policy.Delete)
	}
	if !a.presses() {
		return false
	}
	if len(c.files) > 0 {
		return r.element.Href == "" && (r.class == policy.Read || r.control.Submits && sameBarFiles(c.reading.control.Form, r.control.Form))
	}
	// In a list that was in a dialog already, the next row's "Delete" confirms nothing.
	opened := r.element.InDialog && !c.reading.element.InDialog
	reopened := opened && slices.ContainsFunc([]string{" ", "]"}, func(end string) bool {
		return strings.Contains(c.appeared, fmt.Sprintf("[e%d%s", a.target.Ref, end))
	})
	inDialog := r.control
	inDialog.InDialog = true
	return (a.target.Ref >= c.firstRef || reopened) &&
		(opened && r.class == c.reading.class || policy.IsConfirmation(inDialog) && (r.element.InDialog || r.class == policy.Read))
}

// sameBarFiles reports whether a form would send nothing but its files and what an earlier card showed of it.
func sameBarFiles(was, is *policy.Form) bool {
	others := func(form *policy.Form) []policy.Field {
		return slices.DeleteFunc(slices.Clone(form.Fields), func(f policy.Field) bool { return f.File })
	}
	return was != nil && was.Method == is.Method && was.Action == is.Action && slices.Equal(others(was), others(is))
}
