package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// The types here convert a field to its column and back, so that one list of
// pointers serves both to scan a record and to write it.

type timeColumn struct{ at *time.Time }

func (c timeColumn) Value() (driver.Value, error) { return micros(*c.at), nil }

func (c timeColumn) Scan(src any) error {
	n, ok := src.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", src)
	}
	if n != 0 {
		*c.at = time.UnixMicro(n).UTC()
	}
	return nil
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

type jsonColumn struct{ target any }

func (c jsonColumn) Value() (driver.Value, error) {
	data, err := json.Marshal(c.target)
	return string(data), err
}

func (c jsonColumn) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("JSON is stored as %T", src)
	}
	return json.Unmarshal([]byte(text), c.target)
}

// rawColumn keeps JSON byte for byte. Anything else, such as a model's broken
// arguments, is kept as a JSON string: the record is not lost, and still encodes.
type rawColumn struct{ raw *json.RawMessage }

func (c rawColumn) Value() (driver.Value, error) {
	switch {
	case len(*c.raw) == 0:
		return nil, nil
	case json.Valid(*c.raw):
		return []byte(*c.raw), nil
	}
	return json.Marshal(string(*c.raw))
}

func (c rawColumn) Scan(src any) error {
	if data, ok := src.([]byte); ok {
		*c.raw = append(json.RawMessage(nil), data...)
	}
	return nil
}
