package policy

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestRedaction(t *testing.T) {
	r := NewRedactor()
	for _, secret := range []string{"p@ss wörd&<1>", "737", "ab", "", "overlapping-one", "ping-one-more"} {
		r.Add(secret)
	}
	// * stands for the mask. Without a result, the text must stay as it is.
	for text, want := range map[string]string{
		"error: bad p@ss wörd&<1>!":                            "error: bad *!",
		"/x?v=p%40ss+w%C3%B6rd%26%3c1%3E&n=1":                  "/x?v=*&n=1",
		`"p@ss w\u00F6rd\u0026<1>"`:                            `"*"`,
		"p@ss w&#246;rd&amp;&lt;1&gt;":                         "*",
		"overlapping-one-more":                                 "*",
		"code 737, a%3D737":                                    "code *, a%3D*",
		"4111 1111 1111 1111 12/30":                            "* 12/30",
		"卡号5555-5555-5555-4444。 Amex 3782 822463 10005":        "卡号*。 Amex *",
		"https://ann:hunter2@example.com/a@b":                  "https://*@example.com/a@b",
		"/cb#access_token=abc&state=1 /x?user%5Bpassword%5D=a": "/cb#access_token=*&state=1 /x?user%5Bpassword%5D=*",
		"/x?code=0123456789abcdef0123456789":                   "/x?code=*",
		"[e737] 17370 about a table":                           "",
		"4111111111111112 at 1700000000004 f4111111111111111":  "",
		"/x?code=DE&key=PROJ-1&page_token=abc ann@example.com": "",
	} {
		if want = strings.ReplaceAll(want, "*", Mask); want == "" {
			want = text
		}
		if got := r.String(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestRedactedJSONStaysJSON(t *testing.T) {
	r := NewRedactor()
	r.Add(`quo"te\d`)
	got := string(r.JSON([]byte(`{"quo\"te\\d": ["a quo\u0022te\\d", 4111111111111111, 12, true], "b": "<ok>"}`)))
	if want := `{"[redacted]": ["a [redacted]", "[redacted]", 12, true], "b": "<ok>"}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestSecretsCanBeAddedWhileRedacting(t *testing.T) {
	r := NewRedactor()
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			secret := fmt.Sprintf("secret-%02d", i)
			r.Add(secret)
			if got := r.String(secret); got != Mask {
				t.Errorf("got %s", got)
			}
		})
	}
	wg.Wait()
}

func BenchmarkRedactSnapshot(b *testing.B) {
	r := NewRedactor()
	for i := range 5 {
		r.Add(fmt.Sprintf("secret-key-%030d", i))
	}
	text := strings.Repeat(`link "Invoice 2026-0412, see details" [e123] https://example.com/invoices?page=4`+"\n", 125)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		r.String(text)
	}
}
