package recipe

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxFileBytes = 256 << 10

var (
	unknownKey = regexp.MustCompile(`field (\S+) not found in type \S+`)
	wrongType  = regexp.MustCompile(`cannot unmarshal (.*) into \S+`)
)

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

// plainly rewords an error of the YAML library, which speaks of Go's types.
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
