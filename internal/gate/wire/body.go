package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"
)

// Format is the decoder that read a body.
type Format string

// The formats. A request without a body has none.
const (
	Form Format = "form"
	JSON Format = "json"
	XML  Format = "xml"
	// Framed is JSON with bytes around it, as in a binary socket frame.
	Framed      Format = "framed"
	Protobuf    Format = "protobuf"
	MessagePack Format = "messagepack"
	// Word is a socket message of one word or number, such as "ping".
	Word Format = "word"
	// Opaque is in no format that is read here.
	Opaque Format = "opaque"
	// Broken is in a known format, but damaged or beyond the limits, so it may hide anything.
	Broken Format = "broken"
)

// Readable reports whether the fields show all that the body says.
func (f Format) Readable() bool { return f != Opaque && f != Broken }

// BodyField names the one field of a body that has none of its own.
const BodyField = "(body)"

// The limits of decoding. A body beyond one is Broken.
const (
	MaxBody      = 4 << 20
	MaxFields    = 5000
	maxDepth     = 64
	maxFieldName = 1024
)

func decodeBody(r Request) ([]Field, Format) {
	if len(r.Body) > MaxBody || r.Incomplete {
		return []Field{summaryField(r.Body)}, Broken
	}
	mediaType, params, _ := mime.ParseMediaType(r.ContentType)
	declaredForm := mediaType == "application/x-www-form-urlencoded"
	switch {
	case mediaType == "multipart/form-data":
		return decodeMultipart(r.Body, params["boundary"])
	case mediaType == "application/graphql" && utf8.Valid(r.Body):
		return []Field{{Name: "query", Value: string(r.Body)}}, Form
	case isGRPC(mediaType):
		if fields, ok := decodeGRPC(r.Body); ok {
			return fields, Protobuf
		}
	}

	// JSON often travels under another type. If it could be read as the form
	// that it claims to be, the server will read it so.
	text := bytes.TrimSpace(r.Body)
	if r.Kind == Message {
		text = text[len(socketIOHeader.Find(text)):]
	}
	if len(text) > 0 && (text[0] == '{' || text[0] == '[') && (!declaredForm || !bytes.ContainsAny(text, "=&")) {
		if fields, ok := decodeJSON(text); ok {
			return fields, JSON
		}
		if strings.Contains(mediaType, "json") || json.Valid(text) {
			return []Field{wholeField(r.Body)}, Broken
		}
	}
	if declaredForm || r.Kind != Message && (mediaType == "" || mediaType == "text/plain") && looksLikeQuery(r.Body) {
		if bytes.Count(r.Body, []byte("&")) >= MaxFields {
			return []Field{wholeField(r.Body)}, Broken
		}
		return decodeQuery(string(r.Body)), Form
	}
	return decodeUndeclared(r, mediaType)
}

// decodeUndeclared tries the formats that a socket, or a careless page, sends without saying so.
func decodeUndeclared(r Request, mediaType string) ([]Field, Format) {
	// A file sent as the whole body is no operation, whatever its bytes happen to parse as.
	mayBe := func(format string) bool {
		return r.Kind == Message || strings.Contains(mediaType, format) || mediaType == "" || mediaType == "application/octet-stream"
	}
	if strings.HasSuffix(mediaType, "xml") && !strings.HasPrefix(mediaType, "image/") {
		if fields, ok := decodeXML(r.Body); ok {
			return fields, XML
		}
	}
	if r.Kind == Message && oneWord.Match(r.Body) {
		return []Field{wholeField(r.Body)}, Word
	}
	if binary := !isText(r.Body); binary && mayBe("pack") {
		if fields, ok := decodeMessagePack(r.Body); ok {
			return fields, MessagePack
		}
	}
	if (!isText(r.Body) || strings.Contains(mediaType, "proto")) && mayBe("proto") {
		if fields, ok := decodeProtobuf(r.Body); ok {
			return fields, Protobuf
		}
	}
	if r.Kind == Message {
		if fields, ok := decodeFramed(r.Body); ok {
			return fields, Framed
		}
	}
	return []Field{wholeField(r.Body)}, Opaque
}

// isText is true of what a person could have typed.
func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool { return r < ' ' && r != '\n' && r != '\r' && r != '\t' })
}

func wholeField(body []byte) Field {
	if !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0 {
		return summaryField(body)
	}
	return Field{Name: BodyField, Value: string(body)}
}

func summaryField(body []byte) Field { return Field{Name: BodyField, Value: summary(body)} }

func summary(data []byte) string {
	return fmt.Sprintf("(%d bytes, digest %s)", len(data), Digest(string(data))[:32])
}

// fieldList gathers a decoder's fields within the limits.
type fieldList struct{ fields []Field }

func (l *fieldList) add(name, value string) {
	l.fields = append(l.fields, Field{Name: name, Value: value})
}

func (l *fieldList) hasRoom(name string, depth int) bool {
	return depth <= maxDepth && len(l.fields) < MaxFields && len(name) <= maxFieldName
}

func member(parent, key string) string {
	if parent == "" {
		return key
	}
	return parent + "." + key
}

func element(parent string, index int) string { return fmt.Sprintf("%s[%d]", parent, index) }
