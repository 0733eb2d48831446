//go:build long

package bench

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/chaperone/chaperone/internal/chrometest"
)

const latency = 40 * time.Millisecond

// loadTime waits for a tab's load event, and returns how long after the navigation's start it came.
func loadTime(t *testing.T, tab *chrometest.UserTab) time.Duration {
	const script = `new Promise((done) => document.readyState == 'complete' ? done() : addEventListener('load', done))
		.then(() => performance.getEntriesByType('navigation')[0].domComplete)`
	var reply struct{ Result struct{ Value float64 } }
	if err := tab.Call(t.Context(), "Runtime.evaluate", args{"expression": script, "awaitPromise": true}, &reply); err != nil || reply.Result.Value == 0 {
		t.Fatalf("no load time: %v", err)
	}
	return time.Duration(reply.Result.Value * float64(time.Millisecond))
}

func navigateByHand(t *testing.T, tab *chrometest.UserTab, url string) {
	if err := tab.Call(t.Context(), "Page.navigate", args{"url": url}, nil); err != nil {
		t.Fatal(err)
	}
}

// TestOwnCostOfTheGuard loads each page in turn in four ways, so that a slow spell of the machine hits all alike.
func TestOwnCostOfTheGuard(t *testing.T) {
	site := serveCorpus(t, latency)
	site.HandleFunc("/rest/", func(http.ResponseWriter, *http.Request) {})
	site.HandleFunc("/bare/{name}", func(w http.ResponseWriter, r *http.Request) {
		<-time.After(latency)
		if r.PathValue("name") == "page" {
			fmt.Fprint(w, `<!doctype html><link rel=stylesheet href=a.css><script src=a.js></script><script src=b.js></script>`)
			for i := range 20 {
				fmt.Fprintf(w, `<img src=%d.png>`, i)
			}
		}
	})
	run, user := openWithPerson(t, site)
	// The other browser has the extension too, and no run.
	_, alone := openWithPerson(t, site)
	run.Go(site.URL("/rest/run"))
	guarded := user.tabAt(site.URL("/rest/run"))
	rest := site.URL("/rest/person")
	byHand := func(p person) func(string) time.Duration {
		tab, err := p.OpenTab(t.Context(), rest)
		if err != nil {
			t.Fatal(err)
		}
		return func(url string) time.Duration {
			// A page that is left open would take the next one's processor time.
			defer func() { navigateByHand(t, tab, rest); loadTime(t, tab) }()
			navigateByHand(t, tab, url)
			return loadTime(t, tab)
		}
	}
	plain := byHand(alone)
	ways := []struct {
		name string
		load func(url string) time.Duration
	}{
		{"a plain tab, with no run open", plain},
		{"a guarded tab", func(url string) time.Duration {
			defer run.Go(site.URL("/rest/run"))
			run.Go(url)
			return loadTime(t, guarded)
		}},
		{"the plain tab, with each request paused and let go at once over direct CDP", func(url string) time.Duration {
			pauser := connectPerson(t, alone.profile)
			defer pauser.Close()
			if err := pauser.tabAt(rest).PassRequests(t.Context()); err != nil {
				t.Fatal(err)
			}
			return plain(url)
		}},
		{"the user's tab, beside a run on that site", byHand(user)},
	}
	measure := func(what string, samples int, pages ...corpusPage) {
		sums := make([]figure, len(ways))
		for _, page := range pages {
			times := make([][]time.Duration, len(ways))
			for range 1 + samples {
				for i, way := range ways {
					times[i] = append(times[i], way.load(site.URL(page.path)))
				}
			}
			for i := range ways {
				sums[i] = sums[i].plus(figureOf(slices.Sorted(slices.Values(times[i][1:]))))
			}
		}
		fmt.Printf("loading %s, with %s of latency:\n", what, latency)
		for i, way := range ways {
			fmt.Printf("  %s: %v ms (%+.0f%%)\n", way.name, sums[i], 100*(sums[i].median/sums[0].median-1))
		}
	}
	measure("a page of 24 empty requests", 21, corpusPage{path: "/bare/page"})
	measure("the corpus", 5, corpus...)
}
