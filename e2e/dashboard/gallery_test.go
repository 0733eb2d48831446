//go:build long

package dashboard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// TestEveryPage has axe-core check each page, empty, busy and failed, in both themes and at two widths.
// With GALLERY set to a folder, it saves a screenshot of each.
func TestEveryPage(t *testing.T) {
	axe, err := os.ReadFile("../../node_modules/axe-core/axe.min.js")
	if err != nil {
		t.Fatalf("%v: run `npm ci` first", err)
	}
	w, dir := newOwnBrowser(t, unchanged)
	p := w.dashboard("/")
	review := func(name, url, expected string) {
		p.toFront()
		p.visit(url)
		p.sees("body", expected)
		check(t, p.evaluate(string(axe), nil))
		for _, width := range []int{1280, 360} {
			for _, theme := range []string{"light", "dark"} {
				p.resize(width, 800, 1)
				p.theme(theme)
				label := fmt.Sprint(name, "-", width, "-", theme)
				for _, fault := range ask[[]string](p, "axe") {
					t.Errorf("%s: %s", label, fault)
				}
				if over := ask[int](p, "overflow"); over > 0 {
					t.Errorf("%s is %d pixels too wide", label, over)
				}
				if gallery := os.Getenv("GALLERY"); gallery != "" {
					p.screenshot(filepath.Join(gallery, label+".png"), width, 1)
				}
			}
		}
	}
	review("empty-inbox", w.URL, "Three steps")
	review("empty-new", w.URL+"/new", "No model is set")
	review("empty-history", w.URL+"/runs", "No runs yet")
	review("empty-audit", w.URL+"/audit", "Nothing has been decided")
	review("empty-settings", w.URL+"/settings", "Paired browsers")
	review("failed-address", w.URL+"/runs/none", "nothing at this address")
	review("failed-panel", panelURL, "Not paired")

	w.deliver(dir, "pairing.json")
	w.setModel()
	review("empty-panel", panelURL, "Nothing needs you")
	invoices, failed := w.start(listInvoices), w.start(failModel)
	w.succeeds(invoices)
	w.awaitEnd(failed)
	review("calm-inbox", w.URL, "Nothing needs you")
	review("done-run", w.URL+"/runs/"+invoices, "Harbour Hotel")
	review("failed-run", w.URL+"/runs/"+failed, "the key was refused")

	lost := w.start(loseAnswer)
	w.JSON(nil, "approve", w.AwaitApproval(lost).ID)
	w.site.Await("/garbled")
	w.AwaitApproval(lost)
	expense, _ := w.waiting(fileExpense)
	for _, task := range []string{showTotals, buyTicket, askMonth, saveHostile} {
		w.waiting(task)
	}
	review("busy-inbox", w.URL, "Outcome unknown")
	review("busy-run", w.URL+"/runs/"+expense, "Approve once")
	review("busy-new", w.URL+"/new", "What should it do?")
	review("busy-history", w.URL+"/runs", fileExpense)
	review("busy-audit", w.URL+"/audit", "Approved")
	review("busy-run-audit", w.URL+"/runs/"+lost+"/audit", "/garbled")
	review("busy-settings", w.URL+"/settings", "Connected")
	review("busy-panel", panelURL, "Outcome unknown")

	ask[any](p, "addUnlabelledInput")
	if len(ask[[]string](p, "axe")) == 0 {
		t.Error("axe-core missed a planted fault, so its silence above proves nothing")
	}
}
