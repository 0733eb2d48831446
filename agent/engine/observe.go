package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/store"
)

const pictureLimit = 5 * time.Second

// pageTag matches what a page could write to close its own quotation.
var pageTag = regexp.MustCompile(`(?i)<(\s*/?\s*page\b)`)

// untrusted redacts a page's text and marks it as the page's.
func (s *Session) untrusted(text string) string {
	return "<page untrusted>\n" + pageTag.ReplaceAllString(s.Redact(strings.TrimSpace(text)), "‹$1") + "\n</page>"
}

// report says what an action was seen to do, beyond what the view shows.
func (op *operation) report(effect browser.Effect) {
	if effect.Unseen {
		op.result.Status = StatusError
		op.say("The page did not seem to receive it.")
	}
	if effect.Unsettled {
		op.say("The page was still busy at the deadline; browser_wait_for can wait longer.")
	}
	op.changed = op.changed || effect.Changed || effect.Value != nil
	op.look = &browser.Look{Changes: true}
}

// observe adds what happened around the page, and the view that the tool asked for.
func (op *operation) observe() error {
	quiet := len(op.lines)
	defer func() { op.lines = append(op.lines, op.guard.takeNotes()...) }()
	op.lines = append(append(op.lines, op.guard.takeNotes()...), op.window.Notices()...)
	place := op.window.Place()
	moved := place.Tab != op.start.Tab || place.Document != op.start.Document
	op.result.PageChanged = op.result.PageChanged || moved || place.Dialog != nil
	readable := op.guard.MayRead(place.URL)
	if readable {
		op.result.URL, op.lastURL = place.URL, place.URL
		op.offerSecrets(place)
	}
	if dialog := place.Dialog; dialog != nil {
		op.say("A dialog (%s) is open; answer it with %s.", dialog.Type, toolDialog)
		op.page = op.untrusted(clip(dialog.Message, 1000))
		return nil
	}
	if op.look == nil || op.ownView || place.Lost != nil {
		return nil
	}
	if moved && place.Status >= 400 && readable {
		op.say("The server answered %d.", place.Status)
	}
	op.look.Changes = op.look.Changes && place.Tab == op.start.Tab
	view, err := op.window.View(op.ctx, *op.look)
	if errors.Is(err, browser.ErrDialog) {
		return op.observe()
	}
	if isRefusal(err) && quiet > 0 {
		// The action happened, so its report must not turn into a refusal.
		if op.result.Status == StatusOK {
			op.result.Status = StatusError
		}
		op.say("Nothing to show: %v.", err)
		return nil
	}
	if err != nil {
		return err
	}
	if op.window.ChooserOpen() && op.look.Changes {
		op.say("The page asks for a file; use %s.", toolUpload)
	}
	op.show(view, place, len(op.lines) > quiet)
	return nil
}

func (op *operation) show(view browser.View, place browser.Place, eventful bool) {
	heading := clip(place.URL, 300) + " " + clip(view.Title, 120) + "\n"
	switch {
	case view.IsChanges && place.URL == op.start.URL && view.Text == "":
		if op.changed || eventful || op.card != nil {
			op.say("No other change in view.")
		} else {
			op.say(nothingChanged)
		}
		return
	case view.IsChanges && place.URL == op.start.URL:
		heading = ""
	case op.look.Find != "" && view.Text == "":
		// The text is the model's own, and must not become something that a judge can quote.
		op.say("No visible text or control matches.")
		return
	}
	op.page = op.untrusted(heading + view.Text)
	var more []string
	if view.Above {
		more = append(more, `cursor="top" for what is above`)
	}
	if view.Next != "" {
		more = append(more, fmt.Sprintf("cursor=%q for what follows", view.Next))
	}
	if len(more) > 0 {
		op.page += fmt.Sprintf("\nThere is more: %s with %s; or %s.", toolSnapshot, strings.Join(more, ", "), toolFind)
		if op.result.Status == StatusOK {
			op.result.Status = StatusTruncated
		}
	}
}

// savePicture returns a picture's name in the run's folder. A card or a step can do without one.
func (op *operation) savePicture(outline *browser.Target) (string, *store.Box) {
	ctx, cancel := context.WithTimeout(op.ctx, pictureLimit)
	defer cancel()
	picture, err := op.window.Picture(ctx, false, outline)
	name := strings.ToLower(rand.Text()) + ".jpg"
	if err == nil {
		err = os.MkdirAll(op.folder("pictures"), 0o700)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(op.folder("pictures"), name), picture.JPEG, 0o600)
	}
	if err != nil {
		op.engine.config.Logger.Debug("no picture", "cause", op.Redact(err.Error()))
		return "", nil
	}
	if box := picture.Outline; box != nil {
		return name, &store.Box{X: box.X, Y: box.Y, W: box.Width, H: box.Height}
	}
	return name, nil
}
