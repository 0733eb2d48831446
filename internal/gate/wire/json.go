package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

var errTooComplex = errors.New("beyond the limits")

// decodeJSON names each value by its path, as in items[0].id. It reads tokens,
// since decoding into a map would hide the first of two equal keys. Several
// values in a row, as in newline-delimited JSON, are all read.
func decodeJSON(text []byte) ([]Field, bool) {
	d := newJSONDecoder(text)
	for d.More() {
		if err := d.value("", 0); err != nil {
			return nil, false
		}
	}
	_, err := d.Token()
	return d.fields, errors.Is(err, io.EOF)
}

// Scalars returns the values in a JSON text, each named by its path.
func Scalars(text []byte) []Field {
	fields, _ := decodeJSON(text)
	return fields
}

type jsonDecoder struct {
	*json.Decoder
	fieldList
}

func newJSONDecoder(text []byte) *jsonDecoder {
	d := &jsonDecoder{Decoder: json.NewDecoder(bytes.NewReader(text))}
	d.UseNumber()
	return d
}

func (d *jsonDecoder) value(name string, depth int) error {
	if !d.hasRoom(name, depth) {
		return errTooComplex
	}
	token, err := d.Token()
	if err != nil {
		return err
	}
	open, nested := token.(json.Delim)
	if !nested {
		if token == nil {
			token = "null"
		}
		d.add(name, fmt.Sprint(token))
		return nil
	}
	count := 0
	for ; d.More(); count++ {
		child := element(name, count)
		if open == '{' {
			key, err := d.Token()
			if err != nil {
				return err
			}
			child = member(name, fmt.Sprint(key))
		}
		if err := d.value(child, depth+1); err != nil {
			return err
		}
	}
	closing, err := d.Token()
	if count == 0 && name != "" {
		d.add(name, fmt.Sprint(open)+fmt.Sprint(closing))
	}
	return err
}

// withInnerJSON puts the values of JSON that travels inside a field in that field's place.
func withInnerJSON(fields []Field) []Field {
	holdsJSON := func(f Field) bool { return strings.HasPrefix(f.Value, `{"`) || strings.HasPrefix(f.Value, `[{`) }
	if !slices.ContainsFunc(fields, holdsJSON) {
		return fields
	}
	var all []Field
	for _, f := range fields {
		if !holdsJSON(f) || f.Secret || len(all) >= MaxFields {
			all = append(all, f)
			continue
		}
		d := newJSONDecoder([]byte(f.Value))
		if err := d.value(f.Name, 0); err != nil || d.InputOffset() < int64(len(strings.TrimSpace(f.Value))) {
			d.fields = []Field{f}
		}
		all = append(all, d.fields...)
	}
	return all
}
