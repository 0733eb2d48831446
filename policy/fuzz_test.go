package policy

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chaperone/chaperone/internal/core"

	"github.com/chaperone/chaperone/internal/gate/words"
)

func FuzzParseSite(f *testing.F) {
	for _, seed := range []string{"*.Example.com:8443", "https://bücher.de/a", "[::1]:80", "0x7f.1", "see a.com, b.org"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		found, _ := ParseSites([]string{entry})
		for _, site := range append(found, ProposeSites(entry)...) {
			if again, err := ParseSite(site.String()); err != nil || again != site {
				t.Fatalf("%v reads back as %v, %v", site, again, err)
			}
		}
	})
}

func FuzzCheckPage(f *testing.F) {
	for _, seed := range []string{"https://a.example.com/x", `https://evil.com\@example.com`, "http://example.com.:80?x"} {
		f.Add(seed)
	}
	d := Destinations{Allow: sites("example.com")}
	f.Fuzz(func(t *testing.T, address string) {
		if d.CheckPage(address) != nil {
			return
		}
		// A second parser must not see another host.
		if u, err := url.Parse(address); err == nil && words.IsASCII(u.Host) {
			if host := "." + strings.TrimSuffix(strings.ToLower(u.Hostname()), "."); u.User != nil || !strings.HasSuffix(host, ".example.com") {
				t.Fatalf("allowed host %q", u.Host)
			}
		}
	})
}

func FuzzParseRequest(f *testing.F) {
	f.Add("/doku.php?do=edit", formType, editor+"&do[preview]=1")
	f.Add("/graphql", "application/json", `[{"query":"{ a }","variables":{"x":[1,{}]}}]`)
	f.Add("/ws", "", `42["event",{"a":null}]`)
	f.Add("/up", "multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a\"\r\n\r\n\r\n--b--\r\n")
	f.Fuzz(func(t *testing.T, path, contentType, body string) {
		lenient := Traffic{Typed: []string{"abc"}, SelfSent: always, MarkedRead: always}
		for _, kind := range []Kind{Navigation, Script, Message} {
			for _, method := range []string{"GET", "POST", "DELETE"} {
				p := Parse(Request{Method: method, URL: app + "/" + path, ContentType: contentType, Body: []byte(body), Kind: kind})
				ruling := JudgeRequest(p, lenient)
				if ruling.Action == Hold && core.Rank(ruling.Class) < core.Rank(Write) || ruling.Action == Pass && method == "DELETE" && kind != Message {
					t.Fatalf("%s %s: %+v", kind, method, ruling)
				}
				if len(p.Shown()) != len(p.Fields) || len(p.Shape()) > 700 || p.Digest() != Parse(p.Request).Digest() {
					t.Fatalf("%s %s: fields %+v, shape %s", kind, method, p.Fields, p.Shape())
				}
			}
		}
	})
}

func FuzzClassify(f *testing.F) {
	f.Add("No, don't delete", "Delete this? 削除しない", "icon-trash")
	f.Fuzz(func(t *testing.T, name, nearby, hints string) {
		c := Control{Role: "button", Name: name, Nearby: nearby, Title: nearby, Hints: hints, FieldName: hints, InDialog: true}
		for _, g := range []Gesture{Click, Type, Press, Drag, AcceptDialog} {
			if class, reason := Classify(g, c); core.Rank(class) < 0 || reason == "" {
				t.Fatalf("%s: class %q, reason %q", g, class, reason)
			}
		}
		c.Name = "Delete, " + name
		if class, _ := Classify(Click, c); core.Rank(class) < core.Rank(Delete) {
			t.Fatalf("%q is of class %s", c.Name, class)
		}
	})
}

func FuzzRedact(f *testing.F) {
	f.Add(`hun\ter%22`, `{"a":"https://u:p@h/?token=1","b":4111111111111111}`)
	f.Fuzz(func(t *testing.T, secret, text string) {
		r := NewRedactor()
		r.Add(secret)
		if json.Valid([]byte(text)) && !json.Valid(r.JSON([]byte(text))) {
			t.Fatalf("broke JSON: %s", r.JSON([]byte(text)))
		}
		secret = strings.TrimSpace(secret)
		for part := range strings.SplitSeq(r.String(text+secret+text), Mask) {
			if utf8.RuneCountInString(secret) >= minEmbeddedSecret && strings.Contains(part, secret) {
				t.Fatalf("left %q", part)
			}
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(invoices, "Amount", "1.234,50 €")
	f.Add(`{"$ref":"#/definitions/a/0","definitions":{"a":[{}]}}`, "a", "1")
	f.Fuzz(func(t *testing.T, text, header, cell string) {
		s, err := ParseSchema([]byte(text))
		if err != nil {
			return
		}
		_ = s.Validate([]byte(cell))
		if data, ok := s.FromRecords([][]map[string]string{{{header: cell, "Invoice number": "1"}}}); ok && s.Validate(data) != nil {
			t.Fatalf("made invalid data: %s", data)
		}
	})
}
