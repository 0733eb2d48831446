package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strconv"
	"strings"
	"unicode/utf8"
)

type bodyFormat int

const (
	noBody bodyFormat = iota
	formBody
	jsonBody
	// opaqueBody is in no format that is read here.
	opaqueBody
	// partialBody is in a known format, but broken or beyond the limits, so it may hide anything.
	partialBody
)

const (
	opaqueName   = "(body)"
	maxBody      = 8 << 20
	maxFields    = 5000
	maxJSONDepth = 64
	maxFieldName = 1024
)

func parseBody(r Request) ([]Field, bodyFormat) {
	if len(r.Body) > maxBody {
		return []Field{summaryField(r.Body)}, partialBody
	}
	mediaType, params, _ := mime.ParseMediaType(r.ContentType)
	declaredForm := mediaType == "application/x-www-form-urlencoded"
	if mediaType == "multipart/form-data" {
		return parseMultipart(r.Body, params["boundary"])
	}
	if mediaType == "application/graphql" && utf8.Valid(r.Body) {
		return []Field{{Name: "query", Value: string(r.Body)}}, formBody
	}

	// JSON often travels under another type. If it could be read as the form
	// that it claims to be, the server will read it so.
	text := bytes.TrimSpace(r.Body)
	if r.Kind == Message {
		text = bytes.TrimLeft(text, "0123456789") // a frame type, as in 42["event"]
	}
	if len(text) > 0 && (text[0] == '{' || text[0] == '[') && (!declaredForm || !bytes.ContainsAny(text, "=&")) {
		if fields, ok := flattenJSON(text); ok {
			return fields, jsonBody
		}
		if strings.Contains(mediaType, "json") || json.Valid(text) {
			return []Field{opaqueField(r.Body)}, partialBody
		}
	}
	if declaredForm || r.Kind != Message && (mediaType == "" || mediaType == "text/plain") && looksLikeQuery(r.Body) {
		if bytes.Count(r.Body, []byte("&")) >= maxFields {
			return []Field{opaqueField(r.Body)}, partialBody
		}
		return parseQuery(string(r.Body)), formBody
	}
	return []Field{opaqueField(r.Body)}, opaqueBody
}

func looksLikeQuery(body []byte) bool {
	return bytes.IndexByte(body, '=') > 0 && !bytes.ContainsFunc(body, func(r rune) bool { return r <= ' ' || r > '~' || r == '<' })
}

func opaqueField(body []byte) Field {
	if !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0 {
		return summaryField(body)
	}
	return Field{Name: opaqueName, Value: string(body)}
}

func summaryField(body []byte) Field {
	return Field{Name: opaqueName, Value: fmt.Sprintf("(%d bytes, digest %s)", len(body), Digest(string(body))[:32])}
}

// parseQuery keeps order and repeats, and a broken escape as it stands; net/url does none of these.
func parseQuery(query string) []Field {
	var fields []Field
	for pair := range strings.SplitSeq(query, "&") {
		if pair != "" {
			name, value, _ := strings.Cut(pair, "=")
			fields = append(fields, Field{Name: unescape(name, true), Value: unescape(value, true)})
		}
	}
	return fields
}

func unescape(s string, plusIsSpace bool) string {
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

func parseMultipart(body []byte, boundary string) ([]Field, bodyFormat) {
	var fields []Field
	reader := multipart.NewReader(bytes.NewReader(body), boundary)
	for len(fields) < maxFields {
		part, err := reader.NextRawPart()
		if err == io.EOF && bytes.Contains(body, []byte("--"+boundary+"--")) { //nolint:errorlint // a wrapped EOF means a cut body
			return fields, formBody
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
	return append(fields, summaryField(body)), partialBody
}

var errTooComplex = errors.New("beyond the limits")

// flattenJSON names each value by its path, as in items[0].id. It reads tokens,
// since decoding into a map would hide the first of two equal keys. Several
// values in a row, as in newline-delimited JSON, are all read.
func flattenJSON(text []byte) ([]Field, bool) {
	f := flattener{Decoder: json.NewDecoder(bytes.NewReader(text))}
	f.UseNumber()
	for f.More() {
		if err := f.value("", 0); err != nil {
			return nil, false
		}
	}
	_, err := f.Token()
	return f.fields, errors.Is(err, io.EOF)
}

type flattener struct {
	*json.Decoder
	fields []Field
}

func (f *flattener) value(name string, depth int) error {
	if depth > maxJSONDepth || len(f.fields) >= maxFields || len(name) > maxFieldName {
		return errTooComplex
	}
	token, err := f.Token()
	if err != nil {
		return err
	}
	open, nested := token.(json.Delim)
	if !nested {
		if token == nil {
			token = "null"
		}
		f.fields = append(f.fields, Field{Name: name, Value: fmt.Sprint(token)})
		return nil
	}
	count := 0
	for ; f.More(); count++ {
		child := name + "[" + strconv.Itoa(count) + "]"
		if open == '{' {
			key, err := f.Token()
			if err != nil {
				return err
			}
			if child = fmt.Sprint(key); name != "" {
				child = name + "." + child
			}
		}
		if err := f.value(child, depth+1); err != nil {
			return err
		}
	}
	closing, err := f.Token()
	if count == 0 && name != "" {
		f.fields = append(f.fields, Field{Name: name, Value: fmt.Sprint(open) + fmt.Sprint(closing)})
	}
	return err
}
