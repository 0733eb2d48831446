package policy

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func sites(entries ...string) []Site {
	parsed, err := ParseSites(entries)
	if err != nil {
		panic(err)
	}
	return parsed
}

func TestEntries(t *testing.T) {
	for entry, want := range map[string]string{
		" Example.COM. ": "example.com", "*.example.com": "example.com", "https://example.com/a?b#c": "example.com", "https://*.example.com/*": "example.com",
		"example.com/path": "example.com", "example.com:8443": "example.com:8443", "http://localhost:3000/": "localhost:3000", "bücher.de": "xn--bcher-kva.de",
		"faß.de": "xn--fa-hia.de", "127.0.0.1:80": "127.0.0.1:80", "::1": "[::1]", "[0:0::1]:8080": "[::1]:8080", "me.github.io": "me.github.io", "intranet": "intranet",
	} {
		if got, err := ParseSite(entry); err != nil || got.String() != want {
			t.Errorf("ParseSite(%q) = %v, %v; want %s", entry, got, err, want)
		}
	}
	for _, entry := range []string{
		"", "*", "*example.com", "com", "*.co.uk", "github.io", "local", "ann:hunter2@example.com", "https://ann:hunter2@example.com", "ftp://example.com", "javascript:alert(1)",
		"0x7f.1", "2130706433", "127.1", "0177.0.0.1", "example.com:0", "example.com:99999", "exa mple.com", "a..com", "[fe80::1%25eth0]", "a.*.com",
	} {
		if got, err := ParseSite(entry); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("ParseSite(%q) = %v, %v", entry, got, err)
		}
	}
	if got := fmt.Sprint(sites("a.com, b.com", "A.com", " ", "https://c.com/x?ids=1,2")); got != "[a.com b.com c.com]" {
		t.Errorf("got %s", got)
	}
}

func TestPages(t *testing.T) {
	d := Destinations{Allow: sites("example.com", "shop.localhost:8080", "bücher.de"), Companions: sites("login.idp.com")}
	for _, url := range []string{
		"https://example.com", "HTTP://A.B.EXAMPLE.COM./x", "https://example.com:443/%zz", "https://example.com?@evil.com", "http://shop.localhost:8080/", "https://xn--bcher-kva.de/",
	} {
		if err := d.CheckPage(url); err != nil {
			t.Errorf("%s: %v", url, err)
		}
	}
	for _, url := range []string{
		"https://example.com@evil.com/", "https://evil.com@example.com/", "https://example.com.evil.com/", "https://notexample.com/", "https://evil.com/example.com",
		"https://evil.com#.example.com", `https://evil.com\.example.com/`, `https://evil.com\@example.com/`, "https://evil.com%2f.example.com/", "https://evil.com／.example.com/",
		"https://evil.com\t.example.com/", "https://exаmple.com/", "https://example.com:8443/", "http://shop.localhost/", "http://localhost:8080/", "https://login.idp.com/",
		"data:text/html,https://example.com", "blob:https://example.com/1", "file:///etc/hosts", "javascript://example.com/%0aalert(1)", "view-source:https://example.com",
		"chrome-extension://example.com/", "wss://example.com/", "about:blank", "//example.com", "https:///example.com", "example.com", "",
	} {
		if d.CheckPage(url) == nil {
			t.Errorf("%q was allowed", url)
		}
	}
	if (Destinations{}).CheckPage("https://example.com") == nil {
		t.Error("an empty list allowed a page")
	}
}

func TestTheDaemonIsForbiddenInEverySpelling(t *testing.T) {
	for _, own := range []string{"127.0.0.1:7717", "localhost:7717", "[::1]:7717", "0.0.0.0:7717"} {
		for _, host := range []string{"localhost", "LOCALHOST.", "a.b.localhost", "127.0.0.1", "127.9.8.7", "[::1]", "[::ffff:7f00:1]", "0.0.0.0", "[::]"} {
			list := sites(host+":7717", host+":7718")
			d := Destinations{Allow: list, Assets: list, PublicForTests: list, AllowPrivate: true, Forbidden: sites(own)}
			url := "http://" + host + ":7717/"
			if d.CheckPage(url) == nil || d.Reach(Request{URL: url, Kind: Asset}) != Blocked {
				t.Errorf("%s reaches %s", url, own)
			}
			if err := d.CheckPage("http://" + host + ":7718/"); err != nil {
				t.Errorf("another port of %s: %v", host, err)
			}
		}
	}
}

func TestReach(t *testing.T) {
	d := Destinations{
		Allow: sites("example.com"), Companions: sites("idp.com"), Assets: sites("cdn.net", "localhost:5173"), PublicForTests: sites("public.localhost"),
	}
	for _, c := range []struct {
		kind          Kind
		method, url   string
		usual, strict Reach
	}{
		{Navigation, "POST", "https://example.com/", Allowed, Allowed},
		{Socket, "GET", "wss://example.com/", Allowed, Allowed},
		{Navigation, "POST", "https://idp.com/", Companion, Companion},
		{Socket, "GET", "wss://idp.com/", Companion, Companion},
		{Navigation, "GET", "https://other.com/", Blocked, Blocked},
		{Navigation, "GET", "https://cdn.net/", Blocked, Blocked},
		{Frame, "GET", "https://other.com/", Foreign, Blocked},
		{Frame, "GET", "https://cdn.net/", Foreign, Blocked},
		{Frame, "POST", "https://other.com/", Blocked, Blocked},
		{Asset, "GET", "https://other.com/a.js", Foreign, Blocked},
		{Script, "GET", "https://cdn.net/a.json", Foreign, Foreign},
		{Script, "POST", "https://cdn.net/", Blocked, Blocked},
		{Beacon, "POST", "https://other.com/", Blocked, Blocked},
		{Socket, "GET", "wss://cdn.net/", Blocked, Blocked},
		{Asset, "GET", "http://localhost:5173/a.js", Foreign, Foreign},
		{Asset, "GET", "http://public.localhost:81/", Foreign, Blocked},
		{Asset, "GET", "http://other.localhost:81/", Blocked, Blocked},
		{Asset, "GET", "http://192.168.1.1/", Blocked, Blocked},
		{Asset, "GET", "http://169.254.1.1/", Blocked, Blocked},
		{Asset, "GET", "http://[64:ff9b::a00:1]/", Blocked, Blocked},
		{Asset, "GET", "http://printer.local/", Blocked, Blocked},
		{Asset, "GET", "data:image/png;base64,", Foreign, Foreign},
		{Navigation, "GET", "data:text/html,", Blocked, Blocked},
		{"", "GET", "https://other.com/", Blocked, Blocked},
	} {
		for strict, want := range map[bool]Reach{false: c.usual, true: c.strict} {
			d.Strict = strict
			if got := d.Reach(Request{Method: c.method, URL: c.url, Kind: c.kind}); got != want {
				t.Errorf("%s %s %s, strict %v: got %v, want %v", c.kind, c.method, c.url, strict, got, want)
			}
		}
	}
}

func TestNamesThatLeadToPrivateAddresses(t *testing.T) {
	for _, c := range []struct {
		url, addr                string
		allowPrivate, lookup, ok bool
	}{
		{"https://example.com/", "203.0.113.5", false, true, true},
		{"https://example.com/", "10.0.0.5", false, true, false},
		{"https://example.com/", "::ffff:10.0.0.5", false, true, false},
		{"https://example.com/", "10.0.0.5", true, false, true},
		{"https://other.com/", "100.64.0.1", true, true, false},
		{"http://example.com:7717/", "127.0.0.1", true, true, false},
		{"http://shop.localhost:8080/", "127.0.0.1", false, false, true},
	} {
		d := Destinations{Allow: sites("example.com", "example.com:7717", "shop.localhost:8080"), Forbidden: sites("localhost:7717"), AllowPrivate: c.allowPrivate}
		_, lookup := d.NeedsLookup(c.url)
		err := d.CheckAddresses(c.url, []netip.Addr{netip.MustParseAddr("203.0.113.9"), netip.MustParseAddr(c.addr)})
		if lookup != c.lookup || (err == nil) != c.ok {
			t.Errorf("%+v: lookup %v, error %v", c, lookup, err)
		}
	}
}

func TestProposeSites(t *testing.T) {
	const task = `On Shop.example.com, (see https://docs.example.org/a?b=1). Use localhost:3000 or http://[::1]:8080/x, e.g. at 10:30 for v1.2.
		Save notes.md and report.pdf, mail ann@mail.example.net, 在example.cn上, then shop.example.com!`
	if got := fmt.Sprint(ProposeSites(task)); got != "[shop.example.com docs.example.org localhost:3000 [::1]:8080 example.cn]" {
		t.Errorf("got %s", got)
	}
}
