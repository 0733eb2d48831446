package store

import (
	"crypto/rand"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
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

func itself[T any](value *T) []any { return []any{value} }

// marks returns n placeholders.
func marks(n int) string {
	return strings.TrimSuffix(strings.Repeat("?,", n), ",")
}

// filter builds a WHERE clause.
type filter struct {
	terms []string
	args  []any
}

func (f *filter) add(term string, args ...any) {
	f.terms = append(f.terms, term)
	f.args = append(f.args, args...)
}

func (f *filter) where() string {
	if len(f.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(f.terms, " AND ")
}

func anys[T any](values []T) []any {
	out := make([]any, len(values))
	for i, v := range values {
		out[i] = v
	}
	return out
}

// sqlLimit turns "0 means all" into SQLite's spelling.
func sqlLimit(limit int) int {
	if limit <= 0 {
		return -1
	}
	return limit
}

// newID is short enough to type. Ids are names, not credentials.
func newID(prefix string) string {
	return prefix + "_" + strings.ToLower(rand.Text()[:12])
}

func notFound(what, id string) error {
	return fmt.Errorf("%s %q: %w", what, id, ErrNotFound)
}
