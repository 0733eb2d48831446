package cdpbridge_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/chaperone/chaperone/cdpbridge"
)

const (
	site   = "site.localhost"
	other  = "other.localhost"
	assets = "assets.localhost"
)

// web answers for every host name, and records the body of each request by its URL.
type web struct {
	port     int
	mu       sync.Mutex
	received map[string][]string
}

func newWeb(t testing.TB) *web {
	w := &web{received: map[string][]string{}}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.port = server.Listener.Addr().(*net.TCPAddr).Port
	return w
}

func (w *web) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	url := "http://" + r.Host + r.URL.Path
	w.mu.Lock()
	w.received[url] = append(w.received[url], string(body))
	w.mu.Unlock()
	out.Header().Set("Cache-Control", "no-store")
	switch {
	case r.URL.Query().Has("to"):
		http.Redirect(out, r, r.URL.Query().Get("to"), http.StatusFound)
	case r.URL.Path == "/worker.js":
		http.ServeFile(out, r, "testdata/worker.js")
	case strings.HasSuffix(r.URL.Path, ".csv"):
		out.Header().Set("Content-Disposition", "attachment")
		_, _ = io.WriteString(out, r.URL.Path)
	default:
		out.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(out, "<!doctype html><title>Page</title><p>A page")
	}
}

func (w *web) url(host, path string) string { return fmt.Sprintf("http://%s:%d%s", host, w.port, path) }

func (w *web) hosts(names ...string) (hosts []cdpbridge.Host) {
	for _, name := range names {
		hosts = append(hosts, cdpbridge.Host{Name: name, Port: w.port})
	}
	return hosts
}

func (w *web) bodies(url string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.received[url]
}

func (w *web) await(t testing.TB, url string) {
	t.Helper()
	eventually(t, url+" arrives", func() bool { return len(w.bodies(url)) > 0 })
}

func (w *web) expect(t testing.TB, url string, times int) {
	t.Helper()
	if got := len(w.bodies(url)); got != times {
		t.Errorf("%s arrived %d times, want %d", url, got, times)
	}
}

// check sends on a channel whose end the page can await, and checks whether the request arrived.
func (w *web) check(t testing.TB, tab caller, channel, url string, arrives bool) {
	t.Helper()
	before := len(w.bodies(url))
	act(t, tab, "send", channel, url)
	if got := len(w.bodies(url)) > before; got != arrives {
		t.Errorf("%s to %s: arrived is %v, want %v", channel, url, got, arrives)
	}
}
