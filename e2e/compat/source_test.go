//go:build long

package compat

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// addCommandsAndSettings lays testdata/probe_test.go over the main package, which nothing can
// import. The text of --help would not do: it hides the types of most flags.
func (s surface) addCommandsAndSettings(t *testing.T, source string) {
	probe, err := filepath.Abs("testdata/probe_test.go")
	must(t, err)
	overlay, err := json.Marshal(object{"Replace": object{"cmd/daemon/compat_probe_test.go": probe}})
	must(t, err)
	overlayFile, factsFile := filepath.Join(t.TempDir(), "overlay.json"), filepath.Join(t.TempDir(), "facts")
	must(t, os.WriteFile(overlayFile, overlay, 0o600))
	command := exec.Command("go", "test", "-overlay", overlayFile, "-vet=off", "-count=1", "./cmd/daemon", "-run", "^TestProbe$", "-facts", factsFile)
	command.Dir = source
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("the probe: %v\n%s", err, output)
	}
	maps.Copy(s, parseSurface(read(t, factsFile)))
}

var (
	routePattern = regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE) /\S*$`)
	ownVariable  = regexp.MustCompile(`^(CHAPERONE_[A-Z_]+|NO_COLOR)$`)
	pathConstant = regexp.MustCompile(`(Path|Prefix)$`)
)

// addSourceNames finds what no running program lists: the dashboard's routes, the fixed paths beside
// them, and the variables that are not settings.
func (s surface) addSourceNames(t *testing.T, source string) {
	command := exec.Command("go", "list", "-deps", "-f", `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`, "./cmd/daemon")
	command.Dir = source
	paths, err := command.Output()
	must(t, err)
	routes, cases := map[string]string{}, map[string][]string{}
	for path := range strings.Lines(string(paths)) {
		file, err := parser.ParseFile(token.NewFileSet(), strings.TrimSpace(path), nil, 0)
		must(t, err)
		inDashboard := file.Name.Name == "dashboard"
		for node := range ast.Preorder(file) {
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
