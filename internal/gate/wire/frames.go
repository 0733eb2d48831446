package wire

import (
	"bytes"
	"regexp"
	"strings"
)

// socketIOHeader is what precedes the JSON of a socket.io packet: its type, a namespace, and an id for the answer.
var socketIOHeader = regexp.MustCompile(`^\d{1,2}(?:\d+-)?(?:/[^,\[{]*,)?\d*`)

// oneWord is a message too small to carry anything but its own name.
var oneWord = regexp.MustCompile(`^(?s:.{1,2}|\d{0,2}[A-Za-z_]{1,30}\n?)$`)

// FrameField names the text around the JSON in a frame.
const FrameField = "(frame)"

// maxFraming is how many bytes may surround the JSON in a frame: enough for a table of offsets and a channel's name.
const maxFraming = 128

// decodeFramed reads the JSON objects in a message that wraps them in a header or a separator.
func decodeFramed(frame []byte) ([]Field, bool) {
	var fields []Field
	var framing []byte
	for rest := frame; len(rest) > 0; {
		if !bytes.HasPrefix(rest, []byte(`{"`)) && !bytes.HasPrefix(rest, []byte(`{}`)) {
			if framing, rest = append(framing, rest[0]), rest[1:]; len(framing) > maxFraming {
				return nil, false
			}
			continue
		}
		d := newJSONDecoder(rest)
		d.fields = fields
		if d.value("", 0) != nil {
			return nil, false
		}
		// An empty object adds no field, so it counts as framing, or a frame could hold millions.
		if len(d.fields) == len(fields) {
			framing = append(framing, 0)
		}
		fields, rest = d.fields, rest[d.InputOffset():]
		if len(framing) > maxFraming {
			return nil, false
		}
	}
	if len(fields) == 0 {
		return nil, false
	}
	if text := strings.Join(framingWords.FindAllString(string(framing), -1), " "); text != "" {
		fields = append([]Field{{Name: FrameField, Value: text}}, fields...)
	}
	return fields, true
}

// framingWords leaves out single bytes, which in a binary header are lengths and offsets.
var framingWords = regexp.MustCompile(`[!-~]{3,}`)
