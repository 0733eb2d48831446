package dashboard_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chaperone/chaperone/store"
)

func TestATaskOnThisTab(t *testing.T) {
	t.Parallel()
	w := newToolbarWorld(t, "")
	own := w.openTab("http://" + w.host() + "/expense")
	own.fill("[name=merchant]", "Typed by hand")

	popup := w.popup()
	popup.press("Do a task on this tab")
	popup.sees("#scope", w.host()+" only")
	popup.fill("[name=task]", fileHere)
	popup.press("Start")
	popup.sees(".card", "Typed by hand")
	w.wantWrites("/expenses", 0)
	popup.press("Approve once")
	if body := w.site.Await("/expenses")[0].Body; !strings.Contains(body, "Typed+by+hand") {
		t.Errorf("the site got %s", body)
	}
	own.sees("h1", "Expense filed")
}

func TestThePopupsControls(t *testing.T) {
	t.Parallel()
	w := newToolbarWorld(t, "")
	worker := w.worker()
	run := w.start(thinkForEver)
	w.site.Await("/expense")
	popup := w.popup()
	popup.press("Pause")
	w.AwaitState(run, store.RunPaused)
	popup.press("Resume")
	popup.sees("#runs", "Running")
	popup.click("#runs button", "Stop")
	w.AwaitState(run, store.RunStopped)

	run, _ = w.waiting(fileExpense)
	popup.press("Stop all")
	w.AwaitState(run, store.RunStopped)

	run, _ = w.waiting(fileExpense)
	ask[any](worker, "pressShortcut", "stop_all")
	w.AwaitState(run, store.RunStopped)
	w.wantWrites("/expenses", 0)

	popup.clickAway("#open-panel")
	await(worker, 1, "sidePanels")
	panel := w.findAt(panelURL)
	_, card := w.waiting(askMonth)
	panel.sees(card, "Which month")
	panel.sees("#runs", askMonth, "Waiting")

	// This browser has never been signed in to the dashboard.
	panel.press("Dashboard")
	w.findAt(w.URL+"/").sees(card, "Which month")
}

func TestANotificationOpensItsCard(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	worker := w.worker()
	w.waiting(askMonth)
	run, card := w.waiting(fileExpense)
	id := strings.TrimPrefix(card, "#card-")
	eventually(t, func() string {
		shown := ask[[]string](worker, "notifications")
		return unless(len(shown) == 2 && slices.Contains(shown, id), "the notifications are %v", shown)
	})
	await(worker, "2", "badge")

	ask[any](worker, "pressNotification", id)
	p := w.findAt(panelURL + card)
	await(p, "card-"+id, "focused")
	w.wantWrites("/expenses", 0)
	p.click(card+" button", "Approve once")
	w.succeeds(run)
	w.wantWrites("/expenses", 1)

	p.press("Stop all")
	eventually(t, func() string {
		shown := ask[[]string](worker, "notifications")
		return unless(len(shown) == 0, "the notifications %v outlived their cards", shown)
	})
}

func TestAnOlderExtensionSaysSoAndUpdatesItself(t *testing.T) {
	t.Parallel()
	w, dir := newOwnBrowser(t, strings.NewReplacer("?build=", "?build=older", `"host_permissions": ["http://*/*", "https://*/*"],`, "").Replace)
	// Whoever loads an unpacked extension has this on.
	ask[any](w.openTab("chrome://extensions"), "developerMode")
	w.deliver(dir, "pairing.json")
	older := w.openTab(panelURL)
	older.sees("#advice", "older than Chaperone")
	await(older, false, "reachesSites")
	settings := w.dashboard("/settings")
	settings.sees("#browsers", "older than the daemon")

	w.Stop()
	w.deliver(dir, "manifest.json")
	w.Serve()
	settings.sees("#browsers", "Extension 0.", "Connected")
	await(w.openTab(panelURL), true, "reachesSites")
}

// lateRead keeps back the answer to the page's first read of the view, until release is called.
const lateRead = `{
	const { session } = chrome.storage, get = session.get.bind(session)
	session.get = async (key) => {
		session.get = get
		const answer = await get(key)
		await new Promise((resolve) => { globalThis.release = resolve })
		return answer
	}
}`

func TestACardThatComesAsThePanelOpensStays(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	panel := w.openTab(panelURL)
	panel.call("Page.enable", nil, nil)
	panel.call("Page.addScriptToEvaluateOnNewDocument", object{"source": lateRead}, nil)
	panel.call("Page.reload", nil, nil)
	eventually(t, func() string {
		var held bool
		err := panel.evaluate(`"release" in globalThis`, &held)
		return unless(held, "the panel has not read the view (%v)", err)
	})
	_, card := w.waiting(fileExpense)
	panel.sees(card, "Approve once")

	// The import settles once the page's script has run to its end.
	var waits bool
	check(t, panel.evaluate(`release(), import("./main.js").then(() => document.querySelector("`+card+`:not([data-settled])") !== null)`, &waits))
	if !waits {
		t.Error("the earlier view took the card away")
	}
}
