//go:build long

package compat

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"
)

type object = map[string]any

func decode(t testing.TB, text string) (value any) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// at follows keys into decoded JSON, and returns the zero value if they lead to no T.
func at[T any](value any, keys ...string) T {
	for _, key := range keys {
		parent, _ := value.(object)
		value = parent[key]
	}
	found, _ := value.(T)
	return found
}

// schemaWalk turns a JSON Schema into facts. A required key is a demand in an input, and a promise in an answer.
type schemaWalk struct {
	surface
	document any
	input    bool
}

func (w schemaWalk) add(subject string, schema any) {
	w.surface.add(subject, "exists")
	if ref := at[string](schema, "$ref"); ref != "" {
		w.surface.add(subject, "%s", path.Base(ref))
		named := "api answer " + path.Base(ref)
		if w.input {
			named = "api input " + path.Base(ref)
		}
		if !w.surface[named+": exists"] {
			w.add(named, resolve(w.document, schema))
		}
	}
	for _, kind := range append(at[[]any](schema, "type"), at[string](schema, "type"), at[string](schema, "format")) {
		if kind != "" {
			w.surface.add(subject, "%s", kind)
		}
	}
	for _, value := range at[[]any](schema, "enum") {
		w.surface.add(subject, "may be %v", value)
		if w.input {
			w.surface.add(subject, demand+"a listed value")
		}
	}
	for _, name := range at[[]any](schema, "required") {
		if w.input {
			w.surface.add(subject, demand+"%s", name)
		} else {
			w.surface.add(subject, "always has %s", name)
		}
	}
	for name, property := range at[object](schema, "properties") {
		w.add(subject+"."+name, property)
	}
	for key, suffix := range map[string]string{"items": "[]", "additionalProperties": ".*"} {
		if element := at[object](schema, key); element != nil {
			w.add(subject+suffix, element)
		}
	}
	for _, choice := range append(at[[]any](schema, "anyOf"), at[[]any](schema, "oneOf")...) {
		w.add(subject, choice)
	}
}

func resolve(document, value any) any {
	if ref := at[string](value, "$ref"); ref != "" {
		return at[any](document, strings.Split(ref, "/")[1:]...)
	}
	return value
}

// wildcard matches a route's named segment. No caller sees the name.
var wildcard = regexp.MustCompile(`\{\w+\}`)

func (s surface) addAPI(t *testing.T, source string) {
	document := decode(t, read(t, source, "daemon/internal/api/openapi.json"))
	inputs, answers := schemaWalk{s, document, true}, schemaWalk{s, document, false}
	for address, methods := range at[object](document, "paths") {
		for method, operation := range at[object](methods) {
			route := "api " + strings.ToUpper(method) + " " + wildcard.ReplaceAllString(address, "{}")
			s.add(route, "exists")
			for _, scope := range at[[]any](operation, "x-scopes") {
				s.add(route, "open to %s", scope)
			}
			for _, parameter := range at[[]any](operation, "parameters") {
				if parameter = resolve(document, parameter); at[string](parameter, "in") != "path" {
					name := at[string](parameter, "in") + " " + at[string](parameter, "name")
					inputs.add(route+" "+name, at[any](parameter, "schema"))
					if at[bool](parameter, "required") {
						s.add(route, demand+"%s", name)
					}
				}
			}
			if at[bool](operation, "requestBody", "required") {
				s.add(route, demand+"a body")
			}
			for media, content := range at[object](operation, "requestBody", "content") {
				inputs.add(route+" body "+media, at[any](content, "schema"))
			}
			for status, response := range at[object](operation, "responses") {
				s.add(route, "answers %s", status)
				for media, content := range at[object](resolve(document, response), "content") {
					answers.add(fmt.Sprint(route, " ", status, " ", media), at[any](content, "schema"))
				}
			}
		}
	}
}
