package wire

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// decodeProtobuf reads a message without its schema, and names each value by its field numbers, as in 11.2.1.
func decodeProtobuf(data []byte) ([]Field, bool) {
	var list fieldList
	ok := list.protobuf(data, "", 0)
	return list.fields, ok && len(list.fields) > 0
}

func (l *fieldList) protobuf(data []byte, parent string, depth int) bool {
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeTag(data)
		name := member(parent, strconv.Itoa(int(number)))
		if n < 0 || !l.hasRoom(name, depth) {
			return false
		}
		data = data[n:]
		switch kind {
		case protowire.VarintType:
			var value uint64
			value, n = protowire.ConsumeVarint(data)
			l.add(name, strconv.FormatUint(value, 10))
		case protowire.Fixed32Type, protowire.Fixed64Type:
			if n = protowire.ConsumeFieldValue(number, kind, data); n > 0 {
				l.add(name, fmt.Sprintf("0x%x", data[:n]))
			}
		case protowire.BytesType:
			var value []byte
			value, n = protowire.ConsumeBytes(data)
			l.protobufBytes(value, name, depth+1)
		default:
			return false
		}
		if n < 0 {
			return false
		}
		data = data[n:]
	}
	return true
}

// protobufBytes tells a text from a nested message, which the format does not.
func (l *fieldList) protobufBytes(value []byte, name string, depth int) {
	// A nested message whose first field is a text begins with the byte of a line break.
	if isText(value) && (len(value) == 0 || value[0] != '\n') {
		l.add(name, string(value))
		return
	}
	before := len(l.fields)
	if l.protobuf(value, name, depth) {
		return
	}
	l.fields = l.fields[:before]
	if isText(value) {
		l.add(name, string(value))
	} else {
		l.add(name, summary(value))
	}
}

func isGRPC(mediaType string) bool { return strings.HasPrefix(mediaType, "application/grpc") }

// decodeGRPC reads one uncompressed message behind its flag and length.
func decodeGRPC(body []byte) ([]Field, bool) {
	const header = 5
	if len(body) < header || body[0] != 0 || int64(binary.BigEndian.Uint32(body[1:])) != int64(len(body)-header) {
		return nil, false
	}
	var list fieldList
	ok := list.protobuf(body[header:], "", 0)
	return list.fields, ok
}
