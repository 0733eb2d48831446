package answer

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// CSV exports the table so that no spreadsheet takes a cell for a formula.
func (t *Table) CSV() []byte {
	// Without the byte order mark, Excel misreads UTF-8.
	out := bytes.NewBufferString("\ufeff")
	writer := csv.NewWriter(out)
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		safe := make([]string, len(row))
		for i, cell := range row {
			safe[i] = inert(cell)
		}
		_ = writer.Write(safe) // A buffer cannot fail.
	}
	writer.Flush()
	return out.Bytes()
}

var (
	number = regexp.MustCompile(`^[-+]?[0-9][0-9.,]*%?$`)
	// Where lists are separated by semicolons or tabs, a spreadsheet starts a new cell at one.
	innerFormula = regexp.MustCompile(`([;\t\r\n])([\s"]*[-+=@])`)
)

func inert(cell string) string {
	if number.MatchString(cell) {
		return cell
	}
	cell = innerFormula.ReplaceAllString(cell, "$1'$2")
	start := strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	if strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
		return "'" + cell
	}
	return cell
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
