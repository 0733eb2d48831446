package wire

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"strconv"
	"strings"
)

func looksLikeQuery(body []byte) bool {
	return bytes.IndexByte(body, '=') > 0 && !bytes.ContainsFunc(body, func(r rune) bool { return r <= ' ' || r > '~' || r == '<' })
}

// decodeQuery keeps order and repeats, and a broken escape as it stands; net/url does none of these.
func decodeQuery(query string) []Field {
	var fields []Field
	for pair := range strings.SplitSeq(query, "&") {
		if pair != "" {
			name, value, _ := strings.Cut(pair, "=")
			fields = append(fields, Field{Name: Unescape(name, true), Value: Unescape(value, true)})
		}
	}
	return fields
}

// Unescape undoes percent-encoding, and leaves a broken escape as it stands.
func Unescape(s string, plusIsSpace bool) string {
	if !strings.ContainsAny(s, "%+") {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		b := s[i]
		if b == '+' && plusIsSpace {
			b = ' '
		} else if b == '%' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				b, i = byte(n), i+2
			}
		}
		out = append(out, b)
	}
	return string(out)
}

func decodeMultipart(body []byte, boundary string) ([]Field, Format) {
	var fields []Field
	reader := multipart.NewReader(bytes.NewReader(body), boundary)
	for len(fields) < MaxFields {
		part, err := reader.NextRawPart()
		if err == io.EOF && bytes.Contains(body, []byte("--"+boundary+"--")) { //nolint:errorlint // a wrapped EOF means a cut body
			return fields, Form
		}
		if err != nil {
			break
		}
		_, params, err := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		if err != nil {
			break
		}
		if filename, isFile := params["filename"]; isFile {
			fields = append(fields, Field{Name: params["name"], Value: filename, File: true})
			continue
		}
		value, err := io.ReadAll(part)
		if err != nil {
			break
		}
		fields = append(fields, Field{Name: params["name"], Value: string(value)})
	}
	return append(fields, summaryField(body)), Broken
}
