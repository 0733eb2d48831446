//go:build long

package compat

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// sourceFile is one of the module's own files that the binary is built from.
type sourceFile struct {
	*ast.File
	path string
}

func binarySources(t *testing.T, source string) (files []sourceFile) {
	paths := goCommand(t, source, "list", "-deps", "-f", `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`, mainPackage)
	for line := range strings.Lines(paths) {
		path := strings.TrimSpace(line)
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		must(t, err)
		files = append(files, sourceFile{file, path})
	}
	return files
}

func goCommand(t *testing.T, source string, args ...string) string {
	var stderr strings.Builder
	command := exec.Command("go", args...)
	command.Dir, command.Stderr, command.Env = source, &stderr, append(os.Environ(), "CHAPERONE_HOME="+t.TempDir())
	output, err := command.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, &stderr)
	}
	return string(output)
}

// addCommandsAndSettings runs the program with testdata/probe.go laid beside its root command, in
// whichever package that is. The text of --help would not do: it hides the types of most flags.
func (s surface) addCommandsAndSettings(t *testing.T, source string, files []sourceFile) {
	file, root := rootCommand(t, files)
	text, from, to := read(t, file.path), root.Pos()-file.FileStart, root.End()-file.FileStart
	probePath := filepath.Join(filepath.Dir(file.path), "compat_probe.go")
	overlay, err := json.Marshal(object{"Replace": object{
		file.path: tempFile(t, text[:from]+"probeRoot("+text[from:to]+")"+text[to:]),
		probePath: tempFile(t, strings.Replace(read(t, "testdata/probe.go"), "package main", "package "+file.Name.Name, 1)),
	}})
	must(t, err)
	maps.Copy(s, parseSurface(goCommand(t, source, "run", "-overlay", tempFile(t, string(overlay)), mainPackage, "version")))
}

// rootCommand finds the expression &cobra.Command{Use: "chaperone", …}.
func rootCommand(t *testing.T, files []sourceFile) (sourceFile, ast.Node) {
	for _, file := range files {
		for node := range ast.Preorder(file.File) {
			if address, ok := node.(*ast.UnaryExpr); ok {
				if value, ok := address.X.(*ast.CompositeLit); ok && slices.ContainsFunc(value.Elts, namesTheProgram) {
					return file, address
				}
			}
		}
	}
	t.Fatal(`no file of the binary has &cobra.Command{Use: "chaperone"}`)
	return sourceFile{}, nil
}

func namesTheProgram(element ast.Expr) bool {
	pair, ok := element.(*ast.KeyValueExpr)
	return ok && types.ExprString(pair.Key) == "Use" && literal(pair.Value) == "chaperone"
}

func tempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	write(t, path, text)
	return path
}

var (
	routePattern = regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE) /\S*$`)
	ownVariable  = regexp.MustCompile(`^(CHAPERONE_[A-Z_]+|NO_COLOR)$`)
	pathConstant = regexp.MustCompile(`(Path|Prefix)$`)
)

// addSourceNames finds what no running program lists: the dashboard's routes, the fixed paths beside
// them, and the variables that are not settings.
func (s surface) addSourceNames(files []sourceFile) {
	routes, cases := map[string]string{}, map[string][]string{}
	for _, file := range files {
		inDashboard := file.Name.Name == "dashboard"
		for node := range ast.Preorder(file.File) {
			switch node := node.(type) {
			case *ast.BasicLit:
				if text := literal(node); ownVariable.MatchString(text) {
					s.add("variable "+text, "exists")
				} else if inDashboard && routePattern.MatchString(text) {
					s.add("dashboard "+wildcard.ReplaceAllString(text, "{}"), "exists")
				}
			case *ast.ValueSpec:
				if len(node.Values) == 1 && pathConstant.MatchString(node.Names[0].Name) && strings.HasPrefix(literal(node.Values[0]), "/") {
					s.add("path "+wildcard.ReplaceAllString(literal(node.Values[0]), "{}"), "exists")
				}
			case *ast.KeyValueExpr:
				if handler, ok := node.Value.(*ast.SelectorExpr); ok && inDashboard && routePattern.MatchString(literal(node.Key)) {
					routes[literal(node.Key)] = handler.Sel.Name
				}
			case *ast.FuncDecl:
				if inDashboard {
					cases[node.Name.Name] = append(cases[node.Name.Name], caseLabels(node)...)
				}
			}
		}
	}
	for route, handler := range routes {
		// Such a handler tells its commands apart by the last segment.
		if strings.HasSuffix(route, "/{command}") || strings.HasSuffix(route, "/{change}") {
			for _, label := range cases[handler] {
				s.add("dashboard "+wildcard.ReplaceAllString(route, "{}"), "may end in %s", label)
			}
		}
	}
}

func caseLabels(function *ast.FuncDecl) (labels []string) {
	for node := range ast.Preorder(function) {
		if clause, ok := node.(*ast.CaseClause); ok {
			for _, label := range clause.List {
				if text := literal(label); text != "" {
					labels = append(labels, text)
				}
			}
		}
	}
	return labels
}

// literal returns the text of a string literal, and "" for any other expression.
func literal(expression ast.Expr) (text string) {
	if basic, ok := expression.(*ast.BasicLit); ok && basic.Kind == token.STRING {
		text, _ = strconv.Unquote(basic.Value)
	}
	return text
}
