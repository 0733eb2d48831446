package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// decodeMessagePack reads one map or array, and names its values as decodeJSON would.
func decodeMessagePack(data []byte) ([]Field, bool) {
	// Some protocols put the message's length first.
	if length, n := binary.Uvarint(data); n > 0 && n < len(data) && length == uint64(len(data[n:])) && isContainer(data[n]) {
		data = data[n:]
	}
	if len(data) == 0 || !isContainer(data[0]) {
		return nil, false
	}
	rest := bytes.NewReader(data)
	d := packDecoder{Decoder: msgpack.NewDecoder(rest), rest: rest}
	err := d.value("", 0)
	return d.fields, err == nil && rest.Len() == 0 && len(d.fields) > 0
}

func isMap(code byte) bool {
	return msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32
}

func isContainer(code byte) bool {
	return isMap(code) || msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32
}

// packDecoder walks containers itself, since the library would first make room for whatever length they claim.
type packDecoder struct {
	*msgpack.Decoder
	fieldList
	rest *bytes.Reader
}

func (d *packDecoder) value(name string, depth int) error {
	code, err := d.PeekCode()
	switch {
	case err != nil:
		return err
	case !d.hasRoom(name, depth):
		return errTooComplex
	case !isContainer(code):
		text, err := d.scalar()
		d.add(name, text)
		return err
	}
	length, empty := d.DecodeArrayLen, "[]"
	if isMap(code) {
		length, empty = d.DecodeMapLen, "{}"
	}
	count, err := length()
	if count == 0 && name != "" {
		d.add(name, empty)
	}
	for i := 0; i < count && err == nil; i++ {
		child := element(name, i)
		if isMap(code) {
			key, err := d.scalar()
			if err != nil {
				return err
			}
			child = member(name, key)
		}
		err = d.value(child, depth+1)
	}
	return err
}

func (d *packDecoder) scalar() (string, error) {
	code, err := d.PeekCode()
	switch {
	case err != nil:
		return "", err
	case isContainer(code):
		return "", errTooComplex
	case msgpcode.IsExt(code):
		_, length, err := d.DecodeExtHeader()
		return d.bytes(length, err)
	case msgpcode.IsString(code), msgpcode.IsBin(code):
		return d.bytes(d.DecodeBytesLen())
	case code == msgpcode.Nil:
		return "null", d.DecodeNil()
	}
	value, err := d.DecodeInterfaceLoose()
	return fmt.Sprint(value), err
}

func (d *packDecoder) bytes(length int, err error) (string, error) {
	if err != nil || length < 0 || length > d.rest.Len() {
		return "", errTooComplex
	}
	data := make([]byte, length)
	if err := d.ReadFull(data); err != nil || isText(data) {
		return string(data), err
	}
	return summary(data), nil
}
