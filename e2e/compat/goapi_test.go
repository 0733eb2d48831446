//go:build long

package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
)

func TestReleasedGoNamesStillCompile(t *testing.T) {
	today := listGoAPI(t, todaySource)
	eachRelease(t, func(t *testing.T, folder string) { report(t, goBreaks(t, read(t, folder, goAPIFile), today)) })
}

var importLine = regexp.MustCompile(`(?m)^import \w+ "(.+)"$`)

// goBreaks returns what apidiff finds incompatible between two listings.
func goBreaks(t *testing.T, released, today string) (breaks []string) {
	var paths []string
	for _, match := range importLine.FindAllStringSubmatch(released+today, -1) {
		paths = append(paths, match[1])
	}
	outside := loaded{}
	if len(paths) > 0 {
		for _, p := range loadPackages(t, todaySource, paths...) {
			outside[p.Path()] = p
		}
	}
	for _, change := range apidiff.Changes(typeCheck(t, "api", released, outside), typeCheck(t, "api", today, outside)).Changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	return breaks
}

type loaded map[string]*types.Package

func (l loaded) Import(path string) (*types.Package, error) { return l[path], nil }

func typeCheck(t *testing.T, path, source string, imports loaded) *types.Package {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, 0)
	must(t, err)
	checked, err := (&types.Config{Importer: imports, IgnoreFuncBodies: true}).Check(path, files, []*ast.File{file}, nil)
	must(t, err)
	return checked
}

func TestAMovedTypeIsJudgedByWhatItHolds(t *testing.T) {
	const card = "type Card struct{ ID string }; func (Card) Open(); "
	list := func(leaf, first string) string {
		all := loaded{}
		all["leaf"] = typeCheck(t, module+"/internal/leaf", "package leaf; "+leaf, all)
		all["first"] = typeCheck(t, module+"/first", `package first; import "leaf"; `+first, all)
		second := typeCheck(t, module+"/second", `package second; import "first"; type Row struct{ first.Card }; func Show(first.Card)`, all)
		return flatten([]*types.Package{all["first"], second})
	}
	released := list("", card)
	for _, c := range []struct{ leaf, first, want string }{
		{card, "type Card = leaf.Card", ""},
		{card + "func (*Card) Close(); type List[T any] []T; func (List[E]) At() E", "type Card = leaf.Card; var All leaf.List[int]", ""},
		{"type Card struct{ ID int }; func (Card) Open()", "type Card = leaf.Card", "ID: changed from string to int"},
		{"type Card struct{ ID string }", "type Card = leaf.Card", "Open: removed"},
		{"", "type Card struct{ ID string; hidden []int }; func (Card) Open()", "comparable"},
	} {
		got := strings.Join(goBreaks(t, released, list(c.leaf, c.first)), "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s; %s: got %q, want %q", c.leaf, c.first, got, c.want)
		}
	}
}
