//go:build long

package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestReleasedCommandsSettingsRoutesAndToolsRemain(t *testing.T) {
	today := listSurface(t, todaySource)
	eachRelease(t, func(t *testing.T, folder string) {
		report(t, surfaceBreaks(parseSurface(read(t, folder, surfaceFile)), today))
	})
}

// surface is a set of lines, each "subject: fact". A fact is a promise to callers, unless it begins
// with demand: then it is something that they must do.
type surface map[string]bool

const demand = "requires "

func (s surface) add(subject, format string, args ...any) {
	s[subject+": "+fmt.Sprintf(format, args...)] = true
}

func (s surface) String() string { return strings.Join(slices.Sorted(maps.Keys(s)), "\n") + "\n" }

func parseSurface(text string) surface {
	s := surface{}
	for line := range strings.Lines(text) {
		s[strings.TrimSpace(line)] = true
	}
	return s
}

// listSurface reads the source in a folder, and asks the binary under test.
func listSurface(t *testing.T, source string) surface {
	s, files := surface{}, binarySources(t, source)
	s.addCommandsAndSettings(t, source, files)
	s.addSourceNames(files)
	s.addAPI(t, source)
	s.addToolsAndExitCodes(t)
	return s
}

// surfaceBreaks returns each promise that has gone, and each new demand of a subject that was released.
func surfaceBreaks(released, today surface) (breaks []string) {
	subjects := map[string]bool{}
	for line := range released {
		subject, fact, _ := strings.Cut(line, ": ")
		subjects[subject] = true
		if !today[line] && !strings.HasPrefix(fact, demand) {
			breaks = append(breaks, "no longer true: "+line)
		}
	}
	for line := range today {
		if subject, fact, _ := strings.Cut(line, ": "); !released[line] && subjects[subject] && strings.HasPrefix(fact, demand) {
			breaks = append(breaks, "a new demand: "+line)
		}
	}
	slices.Sort(breaks)
	return breaks
}

func TestOnlyAdditionsPass(t *testing.T) {
	tool := func(schema string) surface {
		s := surface{}
		schemaWalk{surface: s, input: true}.add("tool", decode(t, schema))
		return s
	}
	released := tool(`{"type": "object", "properties": {"a": {"type": "string"}, "b": {"enum": ["x"]}}, "required": ["a"]}`)
	for rest, want := range map[string]string{
		`"b": {"enum": ["x", "y"]}, "c": {"type": "object", "required": ["d"]}}`: "",
		`"b": {"enum": ["x"]}}, "required": ["a", "b"]`:                          "a new demand: tool: requires b",
		`"b": {"enum": ["y"]}}`:                           "no longer true: tool.b: may be x",
		`"b": {"enum": ["x"]}, "a": {"type": "integer"}}`: "no longer true: tool.a: string",
	} {
		today := tool(`{"type": "object", "properties": {"a": {"type": "string"}, ` + rest + `}`)
		if got := strings.Join(surfaceBreaks(released, today), "\n"); got != want {
			t.Errorf("%s: got %q, want %q", rest, got, want)
		}
	}
}
