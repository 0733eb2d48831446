package answer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/chaperone/chaperone/internal/sheet"
)

// CSV exports the table so that no spreadsheet takes a cell for a formula.
func (t *Table) CSV() []byte {
	var out bytes.Buffer
	_ = sheet.WriteCSV(&out, append([][]string{t.Header}, t.Rows...)) // A buffer cannot fail.
	return out.Bytes()
}

// JSON exports the rows as objects. An empty or repeated heading gets its column's number.
func (t *Table) JSON() []byte {
	names, taken := make([]string, len(t.Header)), map[string]bool{}
	for i, name := range t.Header {
		for name == "" || taken[name] {
			name = strings.TrimSpace(fmt.Sprint(name, " ", i+1))
		}
		names[i], taken[name] = name, true
	}
	objects := make([]map[string]string, len(t.Rows))
	for i, row := range t.Rows {
		objects[i] = map[string]string{}
		for column, cell := range row {
			objects[i][names[column]] = cell
		}
	}
	data, _ := json.MarshalIndent(objects, "", "  ") // Strings always encode.
	return data
}
