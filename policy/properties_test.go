package policy

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The seed is fixed so that a failure repeats; -rapid.seed picks another.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

func TestAHostMatchesExactlyWhenItsLastLabelsDo(t *testing.T) {
	// Few labels, which end in one another, so that near misses are common.
	labels := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "aa", "b-a", "org"}), 1, 3)
	ports := rapid.SampledFrom([]int{80, 443, 8443})
	rapid.Check(t, func(t *rapid.T) {
		allowed, host := append(labels.Draw(t, "allowed"), "org"), append(labels.Draw(t, "host"), "org")
		if rapid.Bool().Draw(t, "under") {
			host = append(host, allowed...)
		}
		entry, port := strings.Join(allowed, "."), ports.Draw(t, "port")
		want := len(host) >= len(allowed) && slices.Equal(host[len(host)-len(allowed):], allowed)
		if rapid.Bool().Draw(t, "entry has a port") {
			entry, want = entry+":8443", want && port == 8443
		} else {
			want = want && port != 8443
		}
		name := strings.Join(host, ".")
		name = rapid.SampledFrom([]string{name, name + ".", strings.ToUpper(name), strings.ReplaceAll(name, ".", "。")}).Draw(t, "spelling")
		address := fmt.Sprintf("https://%s:%d%s", name, port, rapid.SampledFrom([]string{"", "/", "?@", "#.", "/@"}).Draw(t, "tail"))
		if !strings.HasSuffix(address, fmt.Sprint(port)) {
			address += entry
		}
		if err := (Destinations{Allow: sites(entry)}).CheckPage(address); (err == nil) != want {
			t.Fatalf("%s under %s: %v", address, entry, err)
		}
	})
}

func TestDigestsAreEqualOnlyForEqualParts(t *testing.T) {
	parts := rapid.SliceOfN(rapid.StringMatching(`[a\x00]{0,2}`), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		a, b := parts.Draw(t, "a"), parts.Draw(t, "b")
		if (Digest(a...) == Digest(b...)) != slices.Equal(a, b) {
			t.Fatal("the digests disagree with the parts")
		}
	})
}

func multipartOf(fields []Field, fileBytes, lineEnd string) Parsed {
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	for _, f := range fields {
		_ = w.WriteField(f.Name, strings.ReplaceAll(f.Value, "\n", lineEnd))
	}
	file, _ := w.CreateFormFile("file", "dir/a.pdf")
	_, _ = file.Write([]byte(fileBytes))
	_ = w.Close()
	return Parse(Request{Method: "post", URL: app + "/x?a=1", ContentType: w.FormDataContentType(), Body: body.Bytes()})
}

func TestARequestsDigestFollowsItsValuesAndNotItsEncoding(t *testing.T) {
	field := rapid.Custom(func(t *rapid.T) Field {
		return Field{Name: rapid.StringMatching(`f[a-c\[\]é]{0,4}`).Draw(t, "name"), Value: rapid.StringMatching(`[a-c&=\n" é-]{0,8}`).Draw(t, "value")}
	})
	rapid.Check(t, func(t *rapid.T) {
		fields := append(rapid.SliceOfN(field, 1, 5).Draw(t, "fields"), Field{Name: "_csrf", Value: "one"})
		page, network := multipartOf(fields, "bytes", "\n"), multipartOf(fields, "", "\r\n")
		if page.Digest() != network.Digest() {
			t.Fatalf("two views differ: %+v, %+v", page.Fields, network.Fields)
		}
		i := rapid.IntRange(0, len(fields)-1).Draw(t, "changed")
		fields[i].Value += "x"
		changed := multipartOf(fields, "", "\n")
		if changed.Digest() == page.Digest() || changed.Shape() != page.Shape() {
			t.Fatal("a value must change the digest, and not the shape")
		}
		if onlyToken := fields[i].Name == "_csrf"; (changed.ShownDigest() == page.ShownDigest()) != onlyToken {
			t.Fatal("a redo may differ in its token, and in nothing else")
		}
	})
}

func TestASecretIsAbsentInEveryEncoding(t *testing.T) {
	quoted := func(s string) string {
		data, _ := json.Marshal(s)
		return string(data[1 : len(data)-1])
	}
	encodings := []func(string) string{
		strings.Clone, url.QueryEscape, url.PathEscape, html.EscapeString, quoted,
		func(s string) string { return url.QueryEscape(url.QueryEscape(s)) },
		func(s string) string { return base64.RawStdEncoding.EncodeToString([]byte(s)) },
		func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[!-~é😀][ -~é😀]{6,20}[!-~é😀]`).Draw(t, "secret")
		r := NewRedactor()
		r.Add(secret)
		for i, encode := range encodings {
			if got := r.String("前" + encode(secret) + "後"); got != "前"+Mask+"後" {
				t.Fatalf("encoding %d left %q", i, got)
			}
		}
		user := rapid.StringMatching(`[a-z]{0,5}:`).Draw(t, "user")
		if got := r.String(base64.StdEncoding.EncodeToString([]byte(user + secret))); !strings.Contains(got, Mask) || len(got) > len(Mask)+13 {
			t.Fatalf("basic authentication left %q", got)
		}
	})
}

func TestAShortSecretLeavesLongerWordsAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[a-z0-9]{3,7}`).Draw(t, "secret")
		r := NewRedactor()
		r.Add(secret)
		words := "X" + secret + " " + secret + "X "
		if got := r.String(words + secret); got != words+Mask {
			t.Fatalf("got %q", got)
		}
	})
}
