//go:build long

package compat

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// listGoAPI declares all that other modules can reach as one Go package, where agent/engine.Tool is
// Agent_engine_Tool. apidiff knows a type of another package by its name alone. Within one package it
// follows a type that has moved behind an alias, and looks inside an internal type that is exposed.
func listGoAPI(t *testing.T, source string) string {
	var public []*types.Package
	for _, p := range loadPackages(t, source, "./...") {
		if p.Name() != "main" && !isInternal(p.Path()) {
			public = append(public, p)
		}
	}
	return flatten(public)
}

func loadPackages(t *testing.T, source string, patterns ...string) (all []*types.Package) {
	loaded, err := packages.Load(&packages.Config{Dir: source, Mode: packages.NeedName | packages.NeedTypes}, patterns...)
	must(t, err)
	if packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages do not compile")
	}
	for _, p := range loaded {
		all = append(all, p.Types)
	}
	return all
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

type goListing struct {
	imports      map[string]bool
	declarations map[string]string
}

func flatten(public []*types.Package) string {
	l := goListing{map[string]bool{}, map[string]string{}}
	for _, p := range public {
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				l.declare(p.Scope().Lookup(name))
			}
		}
	}
	lines := []string{"package api", ""}
	for _, path := range slices.Sorted(maps.Keys(l.imports)) {
		lines = append(lines, fmt.Sprintf("import %s %q", identifier(path), path))
	}
	lines = append(lines, "")
	for _, name := range slices.Sorted(maps.Keys(l.declarations)) {
		lines = append(lines, l.declarations[name])
	}
	return strings.Join(lines, "\n") + "\n"
}

var (
	punctuation = regexp.MustCompile(`\W`)
	ownTypeName = regexp.MustCompile(`«([^»]+)»\.(\w+)`)
)

func identifier(path string) string { return punctuation.ReplaceAllString(path, "_") }

// declare adds the object, and returns its name in the listing. That is exported only if another module can spell it.
func (l goListing) declare(object types.Object) string {
	name := identifier(strings.TrimPrefix(object.Pkg().Path(), module+"/")) + "_" + object.Name()
	if object.Exported() && !isInternal(object.Pkg().Path()) {
		name = strings.ToUpper(name[:1]) + name[1:]
	}
	if _, begun := l.declarations[name]; !begun {
		l.declarations[name] = ""
		l.declarations[name] = l.declaration(name, object)
	}
	return name
}

func (l goListing) declaration(name string, object types.Object) string {
	switch object := object.(type) {
	case *types.Const:
		value := object.Val().ExactString()
		if object.Val().Kind() == constant.Float {
			number, _ := constant.Float64Val(object.Val())
			value = fmt.Sprintf("%#v + 0.0", number)
		}
		if kind := l.spell(object.Type()); !strings.HasPrefix(kind, "untyped ") {
			name += " " + kind
		}
		return "const " + name + " = " + value
	case *types.Var:
		return "var " + name + " " + l.spell(object.Type())
	case *types.Func:
		return "func " + name + l.signature(object.Type())
	}
	if alias, ok := object.Type().(*types.Alias); ok {
		return "type " + l.spell(alias) + " = " + l.spell(alias.Rhs())
	}
	return l.definedType(object.Type().(*types.Named))
}

func (l goListing) definedType(named *types.Named) string {
	head := "type " + l.spell(named) + " "
	if types.IsInterface(named) {
		return head + l.spell(named.Underlying())
	}
	lines := []string{head + l.body(named)}
	var receiver types.Type = named
	if named.TypeParams().Len() > 0 {
		var parameters []types.Type
		for parameter := range named.TypeParams().TypeParams() {
			parameters = append(parameters, parameter)
		}
		receiver, _ = types.Instantiate(nil, named, parameters, false) // Only validation can fail.
	}
	onValue := types.NewMethodSet(receiver)
	for method := range types.NewMethodSet(types.NewPointer(receiver)).Methods() {
		if name := method.Obj().Name(); token.IsExported(name) {
			star := "*"
			if onValue.Lookup(nil, name) != nil {
				star = ""
			}
			lines = append(lines, "func ("+star+l.spell(receiver)+") "+name+l.signature(method.Type()))
		}
	}
	return strings.Join(lines, "\n")
}

// body spells out what a struct embeds, since an embedded field would otherwise take the listing's name for its type.
func (l goListing) body(named *types.Named) string {
	if _, ok := named.Underlying().(*types.Struct); !ok {
		return l.spell(named.Underlying())
	}
	lines := []string{"struct {"}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(fieldNames(named, map[types.Type]bool{})))) {
		if field, _, _ := types.LookupFieldOrMethod(named, true, nil, name); field != nil {
			if _, ok := field.(*types.Var); ok {
				lines = append(lines, "\t"+name+" "+l.spell(field.Type()))
			}
		}
	}
	if !types.Comparable(named) {
		lines = append(lines, "\t_ [0]func()")
	}
	return strings.Join(append(lines, "}"), "\n")
}

func fieldNames(of types.Type, seen map[types.Type]bool) (names []string) {
	if pointer, ok := of.Underlying().(*types.Pointer); ok {
		of = pointer.Elem()
	}
	if fields, ok := of.Underlying().(*types.Struct); ok && !seen[of] {
		seen[of] = true
		for field := range fields.Fields() {
			if field.Exported() {
				names = append(names, field.Name())
			}
			if field.Embedded() {
				names = append(names, fieldNames(field.Type(), seen)...)
			}
		}
	}
	return names
}

func (l goListing) signature(of types.Type) string { return strings.TrimPrefix(l.spell(of), "func") }

// spell writes a type, and declares each of the module's own that it mentions.
func (l goListing) spell(of types.Type) string {
	own := map[string]*types.Package{}
	text := types.TypeString(of, func(p *types.Package) string {
		if !strings.HasPrefix(p.Path(), module+"/") {
			l.imports[p.Path()] = true
			return identifier(p.Path())
		}
		own[p.Path()] = p
		return "«" + p.Path() + "»"
	})
	return ownTypeName.ReplaceAllStringFunc(text, func(mention string) string {
		parts := ownTypeName.FindStringSubmatch(mention)
		return l.declare(own[parts[1]].Scope().Lookup(parts[2]))
	})
}
