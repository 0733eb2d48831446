package browser

import (
	"context"
	"errors"
	"time"

	"github.com/chromedp/cdproto/page"
)

// Navigate loads an address in the current tab. The caller has checked that it is allowed.
func (w *Window) Navigate(ctx context.Context, url string) (Effect, error) {
	t, err := w.active()
	if err != nil {
		return Effect{}, err
	}
	var result page.NavigateResult
	effect, err := t.perform(ctx, nil, 0, func() error {
		limited, cancel := context.WithTimeout(ctx, navigationLimit)
		defer cancel()
		err := t.wait(limited, send(t.session, page.Navigate, page.NavigateParams{URL: url}), &result)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			t.session.Start(page.StopLoading.Method, nil)
			return refuse(Unfit, "%s did not answer within %s", hostOf(url), navigationLimit)
		}
		if err == nil && result.IsDownload {
			w.update(t.expectDownload)
		}
		return err
	})
	// An aborted navigation is a download, or one that the gate held or blocked and reports itself.
	if err == nil && result.ErrorText != "" && result.ErrorText != "net::ERR_ABORTED" {
		err = refuse(Unfit, "the page did not load: %s", result.ErrorText)
	}
	return effect, err
}

// Back goes to the previous page of the current tab, if that is one that the model may see.
func (w *Window) Back(ctx context.Context) (Effect, error) {
	t, err := w.active()
	if err != nil {
		return Effect{}, err
	}
	var history page.GetNavigationHistoryResult
	if err := t.wait(ctx, t.session.Start(page.GetNavigationHistory.Method, nil), &history); err != nil {
		return Effect{}, err
	}
	if history.CurrentIndex < 1 || !w.options.Judge.MayRead(history.Entries[history.CurrentIndex-1].URL) {
		return Effect{}, refuse(Unfit, "there is no earlier page on an allowed host")
	}
	return t.perform(ctx, nil, 0, func() error {
		w.update(func() { t.expect(waitRequested, assetGrace) })
		params := page.NavigateToHistoryEntryParams{EntryID: history.Entries[history.CurrentIndex-1].ID}
		return t.wait(ctx, send(t.session, page.NavigateToHistoryEntry, params), nil)
	})
}

// Dialog is an open alert, confirm, prompt or beforeunload.
type Dialog struct {
	Type string
	// Message is empty if the dialog comes from a frame that the model may not see.
	Message string
	frame   *frame
}

// AnswerDialog closes the dialog that Place reported.
func (w *Window) AnswerDialog(ctx context.Context, dialog *Dialog, accept bool, text string) (Effect, error) {
	t, err := w.active()
	if err != nil {
		return Effect{}, err
	}
	if w.Place().Dialog != dialog {
		return Effect{}, refuse(Stale, "that dialog has closed")
	}
	return t.perform(ctx, dialog.frame, shortTimer, func() error {
		w.update(func() { t.inputSeen = true })
		params := page.HandleJavaScriptDialogParams{Accept: accept, PromptText: text}
		if err := send(t.session, page.HandleJavaScriptDialog, params).Wait(ctx, nil); err != nil {
			return err
		}
		giveUp := time.Now().Add(w.options.Deadline)
		return w.await(ctx, func() time.Time {
			if t.dialog == dialog && t.lost == nil {
				return giveUp
			}
			return time.Time{}
		})
	})
}

func (t *tab) awaitDialogClosed(ctx context.Context) error {
	return t.w.await(ctx, func() time.Time {
		if t.dialog != nil && t.lost == nil {
			return time.Now().Add(time.Hour)
		}
		return time.Time{}
	})
}
