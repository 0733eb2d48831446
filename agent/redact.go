package agent

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/chaperone/chaperone/policy"
)

// masker knows no secrets, and finds card numbers and credentials in URLs by their form.
var masker = policy.NewRedactor()

// redact masks what the session knows to be secret; without one, what masker finds.
func (a *Agent) redact(text string) string {
	if a.browser != nil {
		return a.browser.Redact(text)
	}
	return masker.String(text)
}

// redactJSON masks the values of a JSON document, and keeps it valid.
func (a *Agent) redactJSON(data []byte) []byte {
	// An escape, such as \u0026 for &, hides a URL's credentials from a pass over the text.
	masked := a.redact(string(masker.JSON(data)))
	if json.Valid([]byte(masked)) {
		return []byte(masked)
	}
	// The secret was a number, or lay across an escape.
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) == nil {
		if out, err := json.Marshal(a.redactValue(value)); err == nil {
			return out
		}
	}
	return []byte(strconv.Quote("[masked]"))
}

func (a *Agent) redactValue(value any) any {
	switch v := value.(type) {
	case string:
		return a.redact(v)
	case json.Number:
		if masked := a.redact(v.String()); masked != v.String() {
			return masked
		}
	case []any:
		for i := range v {
			v[i] = a.redactValue(v[i])
		}
	case map[string]any:
		masked := map[string]any{}
		for key, item := range v {
			masked[a.redact(key)] = a.redactValue(item)
		}
		return masked
	}
	return value
}
