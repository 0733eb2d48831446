//go:build long

package bench

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chaperone/chaperone/agent/engine"
	"github.com/chaperone/chaperone/cdpbridge"
	"github.com/chaperone/chaperone/internal/chrometest"
	"github.com/chaperone/chaperone/internal/daemontest"
	"github.com/chaperone/chaperone/internal/enginetest"
)

// openWithPerson returns a run, and the person's own way into the same browser.
func openWithPerson(t *testing.T, site *enginetest.Site) (*enginetest.Run, *chrometest.User) {
	chrome, err := chrometest.Open(cdpbridge.Config{}, chrometest.UserArg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { chrome.Close() })
	user, err := chrometest.NewUser(chrome.ProfileDir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { user.Close() })
	return enginetest.Open(t, []string{site.Host("app")}, func(config *engine.Config, _ *engine.Scope) { config.Bridge = chrome.Bridge }), user
}

func TestOwnStartAndIdle(t *testing.T) {
	d := daemontest.New(t, daemontest.Options{NoBrowser: true})
	var ready []time.Duration
	for range 5 {
		d.Stop()
		start := time.Now()
		d.Serve()
		ready = append(ready, time.Since(start))
	}
	slices.Sort(ready)
	fmt.Printf("daemon ready: %v ms; idle, the binary just built: %.0f MB\n", figureOf(ready), megabytes(filepath.Dir(d.Home)))

	// Linux may map a file that was just written in pieces of 2 MB, which counts nearly all of the binary.
	d.Stop()
	if out, err := exec.Command("dd", "of="+daemontest.Binary(t), "oflag=nocache", "conv=notrunc,fdatasync", "count=0").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	const span = 30 * time.Second
	d = daemontest.Start(t, daemontest.Options{})
	before := d.Usage().CPU
	<-time.After(span)
	fmt.Printf("idle with a browser, the binary read from disk: %.0f MB, %v of CPU in %v\n", megabytes(filepath.Dir(d.Home)), d.Usage().CPU-before, span)
}

func TestOwnSnapshotsOfLongTables(t *testing.T) {
	site := enginetest.NewSite(t, nil)
	site.HandleFunc("/table/{rows}", func(w http.ResponseWriter, r *http.Request) {
		rows, _ := strconv.Atoi(r.PathValue("rows"))
		page := strings.Builder{}
		for i := range rows {
			fmt.Fprintf(&page, "<tr><td>%d<td>Name %[1]d<td><a href=/row/%[1]d>Open</a>", i)
		}
		fmt.Fprintf(w, `<!doctype html><table>%s</table><script>onload = () => {
			const loaded = Date.now()
			requestAnimationFrame(() => setTimeout(() => fetch('/drawn?' + loaded + ',' + Date.now())))
		}</script>`, page.String())
	})
	drawn := make(chan string, 1)
	site.HandleFunc("/drawn", func(_ http.ResponseWriter, r *http.Request) { drawn <- r.URL.RawQuery })
	run, user := openWithPerson(t, site)
	// A row is five elements.
	for _, rows := range []int{1000, 10000, 50000} {
		enginetest.Has(t, run.Go(site.URL(fmt.Sprint("/table/", rows))), "Name 0")
		viewed := time.Now().UnixMilli()
		var loadedAt, drawnAt int64
		if _, err := fmt.Sscanf(<-drawn, "%d,%d", &loadedAt, &drawnAt); err != nil {
			t.Fatal(err)
		}
		run.Do("browser_wait_for", args{"text": fmt.Sprint("Name ", rows-1), "time": 60})
		near := figureOf(timings(func() { enginetest.Has(t, run.Look(), "Name 0") }))
		before := scriptHeap(t, user, site)
		whole := figureOf(timings(func() { enginetest.Has(t, run.Do("browser_snapshot", args{"full": true}), "Name 999") }))
		fmt.Printf("%d rows: after load, Chrome draws it in %d ms and the first view comes in %d; default view %v ms; whole page %v ms, keeping %.1f MB in the tab\n",
			rows, drawnAt-loadedAt, viewed-loadedAt, near, whole, scriptHeap(t, user, site)-before)
	}
}

// scriptHeap is the size in MB of what the scripts in the site's tab hold on to.
func scriptHeap(t *testing.T, user *chrometest.User, site *enginetest.Site) float64 {
	var heap struct{ UsedSize float64 }
	tabs, err := user.Tabs(t.Context(), site.URL("/"))
	if err == nil {
		err = errors.Join(tabs[0].Call(t.Context(), "HeapProfiler.collectGarbage", nil, nil), tabs[0].Call(t.Context(), "Runtime.getHeapUsage", nil, &heap))
	}
	if err != nil {
		t.Fatal(err)
	}
	return heap.UsedSize / (1 << 20)
}

func TestOwnCostOfTheGuard(t *testing.T) {
	const latency = 40 * time.Millisecond
	site := enginetest.NewSite(t, nil)
	loaded := make(chan time.Duration, 1)
	site.HandleFunc("/slow/{name}", func(w http.ResponseWriter, r *http.Request) {
		<-time.After(latency)
		if r.PathValue("name") == "page" {
			fmt.Fprint(w, `<!doctype html><link rel=stylesheet href=a.css><script src=a.js></script><script src=b.js></script>`)
			for i := range 20 {
				fmt.Fprintf(w, `<img src=%d.png>`, i)
			}
			fmt.Fprint(w, `<script>onload = () => fetch('/loaded?' + performance.now() + 'ms')</script>`)
		}
	})
	site.HandleFunc("/loaded", func(_ http.ResponseWriter, r *http.Request) {
		took, _ := time.ParseDuration(r.URL.RawQuery)
		loaded <- took
	})
	run, user := openWithPerson(t, site)
	tab, err := user.OpenTab(t.Context(), site.URL("/"))
	if err != nil {
		t.Fatal(err)
	}
	var alone, guarded, beside []time.Duration
	loadByHand := func() time.Duration {
		if err := tab.Call(t.Context(), "Page.navigate", args{"url": site.URL("/slow/page")}, nil); err != nil {
			t.Fatal(err)
		}
		return <-loaded
	}
	for range 21 {
		alone = append(alone, loadByHand())
	}
	for range 21 {
		run.Go(site.URL("/slow/page"))
		guarded = append(guarded, <-loaded)
		beside = append(beside, loadByHand())
	}
	plain := figureOf(slices.Sorted(slices.Values(alone)))
	fmt.Printf("a page of 24 requests, %s each: %v ms with no run open\n", latency, plain)
	for what, times := range map[string][]time.Duration{"in a guarded tab": guarded, "in the user's tab, beside a run on that site": beside} {
		took := figureOf(slices.Sorted(slices.Values(times)))
		fmt.Printf("  %s: %v ms (%+.0f%%)\n", what, took, 100*(took.median/plain.median-1))
	}
}
