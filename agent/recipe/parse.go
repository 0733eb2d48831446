package recipe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/chaperone/chaperone/policy"
)

const (
	maxFileBytes = 256 << 10
	maxDepth     = 4
	maxWait      = 60
	maxRounds    = 10_000
)

var (
	recipeName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]*$`)
	valueName  = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_-]*$`)
	fixedHost  = regexp.MustCompile(`^https?://[^/?#{}\\]+([/?#]|$)`)
	unknownKey = regexp.MustCompile(`field (\S+) not found in type \S+`)
	wrongType  = regexp.MustCompile(`cannot unmarshal (.*) into \S+`)
)

// keys lists what each kind of step takes. One that ends in "?" may be left out.
var keys = map[string]string{
	doOpen: "url sends?", doBack: "", doTab: "text", doNewTab: "", doCloseTab: "text",
	doClick: "target sends? wait?", doDoubleClick: "target sends? wait?", doRightClick: "target sends? wait?",
	doHover: "target wait?", doDrag: "target to sends? wait?",
	doType: "target text? slowly? sends? wait?", doChoose: "target values sends? wait?", doTick: "target text sends? wait?",
	doPress: "key target? sends? wait?", doUpload: "values target? sends? wait?",
	doAccept: "text? sends?", doDismiss: "", doPerson: "text secret?",
	doCheck: "url? text? no_text? target? gone? no_errors? wait?",
	doRead:  "as label? target? wait?", doTable: "as columns? wait?",
	doEachRow: "target steps limit? wait?", doEachPage: "target steps limit? wait?",
}

// CheckName says why a name will not do for a recipe, whose file is named after it.
func CheckName(name string) error {
	if !isName(recipeName, name) {
		return fmt.Errorf("%.80q is not a name for a recipe; use up to 64 letters, digits, dashes, dots and underscores", name)
	}
	return nil
}

// Parse reads a recipe's file. Its errors name the line.
func Parse(data []byte) (*Recipe, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("a recipe takes at most %d KiB", maxFileBytes>>10)
	}
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return nil, plainly(err)
	}
	if len(root.Content) == 0 {
		return nil, errors.New("the file is empty")
	}
	// A later version's keys are unknown here, which would be the wrong thing to report.
	top := root.Content[0]
	if version := child(top, "version"); version != top && version.Value != strconv.Itoa(formatVersion) {
		return nil, fmt.Errorf("line %d: this Chaperone reads version %d, not %.20q", version.Line, formatVersion, version.Value)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	r := &Recipe{}
	if err := decoder.Decode(r); err != nil {
		return nil, plainly(err)
	}
	if err := decoder.Decode(&root); !errors.Is(err, io.EOF) {
		return nil, errors.New("a file holds one recipe, and this one goes on after it")
	}
	if err := r.validate(top); err != nil {
		return nil, err
	}
	return r, nil
}

func plainly(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if typed, ok := errors.AsType[*yaml.TypeError](err); ok {
		text = strings.Join(typed.Errors, "\n")
	}
	text = strings.ReplaceAll(wrongType.ReplaceAllString(text, "$1 does not fit here"), "!!map does not fit here", `a mapping does not fit here; a text that begins with "{{" needs quotes`)
	return errors.New(strings.ReplaceAll(unknownKey.ReplaceAllString(text, `unknown key "$1"`), "!!", ""))
}

// child returns a mapping's value or a list's item, or else the node itself, whose line is the next best.
func child(node *yaml.Node, key any) *yaml.Node {
	if i, ok := key.(int); ok && node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return node.Content[i]
	}
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return node
}

type validator struct {
	kinds    map[string]string
	problems []error
}

func (v *validator) object(at *yaml.Node, format string, args ...any) {
	if at.Line > 0 {
		format = "line " + strconv.Itoa(at.Line) + ": " + format
	}
	if len(v.problems) < 20 {
		v.problems = append(v.problems, fmt.Errorf(format, args...))
	}
}

// validate takes the file's top node for its lines, or an empty one.
func (r *Recipe) validate(top *yaml.Node) error {
	v := validator{kinds: map[string]string{}}
	if r.Version != formatVersion {
		v.object(top, "the recipe needs \"version: %d\"", formatVersion)
	}
	if err := CheckName(r.Name); err != nil {
		v.object(child(top, "name"), "%v", err)
	}
	if len(r.Sites) == 0 {
		v.object(child(top, "sites"), "the recipe names no sites")
	}
	for i, site := range r.Sites {
		if _, err := policy.ParseSite(site); err != nil {
			v.object(child(child(top, "sites"), i), "%v", err)
		}
	}
	for i, p := range r.Parameters {
		v.parameter(child(child(top, "parameters"), i), p)
	}
	if len(r.Steps) == 0 {
		v.object(child(top, "steps"), "the recipe has no steps")
	}
	v.steps(child(top, "steps"), r.Steps, 1, false)
	return errors.Join(v.problems...)
}

func (v *validator) parameter(at *yaml.Node, p Parameter) {
	_, twice := v.kinds[p.Name]
	v.kinds[p.Name] = p.Kind
	switch {
	case !isName(valueName, p.Name):
		v.object(at, "%.80q is not a name for a parameter; use letters, digits, dashes and underscores", p.Name)
	case twice:
		v.object(at, "there are two parameters named %s", p.Name)
	case !slices.Contains([]string{"", KindText, KindNumber, KindDate, KindBoolean, KindFile}, p.Kind):
		v.object(at, "a kind is text, number, date, boolean or file, not %.40q", p.Kind)
	case p.Default != "":
		if _, err := p.Check(p.Default); err != nil {
			v.object(at, "%v", err)
		}
	}
}

func (v *validator) steps(list *yaml.Node, steps []Step, depth int, inRow bool) {
	for i, s := range steps {
		at := child(list, i)
		v.shape(at, s)
		v.templates(at, s)
		for _, target := range []*Target{s.Target, s.To, s.Gone} {
			if target != nil && target.Role == "" {
				v.object(at, "a target needs a role")
			} else if target != nil && target.ThisRow && !inRow {
				v.object(at, "this_row is for the steps of an each_row")
			}
		}
		if depth == maxDepth && len(s.Steps) > 0 {
			v.object(at, "loops nest at most %d deep", maxDepth-1)
			continue
		}
		v.steps(child(at, "steps"), s.Steps, depth+1, inRow || s.Do == doEachRow)
	}
}

func (v *validator) shape(at *yaml.Node, s Step) {
	takes, known := keys[s.Do]
	if !known {
		v.object(at, "a step cannot do %.40q; it can do %s", s.Do, strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
		return
	}
	var given map[string]json.RawMessage
	encoded, _ := json.Marshal(s)       // Plain data only.
	_ = json.Unmarshal(encoded, &given) // It was JSON a moment ago.
	delete(given, "do")
	for key := range strings.FieldsSeq(takes) {
		key, optional := strings.CutSuffix(key, "?")
		if !optional && given[key] == nil {
			v.object(at, "%s needs %q", s.Do, key)
		}
		delete(given, key)
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		v.object(child(at, key), "%s takes no %q", s.Do, key)
	}
	number, notNumber := strconv.Atoi(s.Text)
	switch {
	case s.Wait < 0 || s.Wait > maxWait:
		v.object(at, "wait is at most %d seconds", maxWait)
	case s.Limit < 0 || s.Limit > maxRounds:
		v.object(at, "limit is at most %d", maxRounds)
	case s.As != "" && !isName(valueName, s.As):
		v.object(at, "%.80q is not a name for a result; use letters, digits, dashes and underscores", s.As)
	case s.Do == doOpen && s.URL != "" && !fixedHost.MatchString(s.URL):
		v.object(at, "a url begins with http:// or https:// and a host, which no parameter may be part of")
	case s.Do == doCheck && len(s.conditions()) == 0:
		v.object(at, "check has nothing to check")
	case s.Do == doRead && (s.Label == "") == (s.Target == nil):
		v.object(at, "read needs either a label or a target")
	case (s.Do == doTab || s.Do == doCloseTab) && (notNumber != nil || number < 1):
		v.object(at, "a tab's text is its number, from 1")
	case s.Do == doTick && s.Target != nil && !slices.Contains([]string{"checkbox", "radio", "switch", "menuitemcheckbox"}, s.Target.Role):
		v.object(at, "tick is for a checkbox, a radio or a switch")
	case s.Do == doTick && s.Text != "true" && s.Text != "false" && !v.isBoolean(s.Text):
		v.object(at, "tick's text is true, false or a boolean parameter")
	}
}

// isBoolean reports whether a text is one boolean parameter and nothing else.
func (v *validator) isBoolean(text string) bool {
	match := placeholder.FindStringSubmatch(text)
	return match != nil && match[0] == text && v.kinds[match[1]] == KindBoolean
}

func (v *validator) templates(at *yaml.Node, s Step) {
	if s.Do == doType && namesSecret(s.Text) {
		s.Text = ""
	}
	check := func(text string) string {
		for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
			_, known := v.kinds[match[1]]
			if strings.HasPrefix(match[1], "secret:") {
				v.object(at, "a secret must be the whole text of a type step, as in \"{{secret:NAME}}\"")
			} else if !known && match[1] != braces {
				v.object(at, "there is no parameter %.80q", match[1])
			}
		}
		return text
	}
	s.mapped(check)
	check(s.URL)
}

// isName counts the length itself: a counted repeat of all letters would take megabytes at each start.
func isName(pattern *regexp.Regexp, name string) bool {
	return utf8.RuneCountInString(name) <= 64 && pattern.MatchString(name)
}
