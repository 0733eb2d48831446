package graphql

import (
	"fmt"
	"slices"
	"testing"
)

func TestScan(t *testing.T) {
	for document, want := range map[string]string{
		`{ me { name } }`: "[{query  [me]}]",
		`mutation M($a: In = {b: 1}) @live { x: remove(id: "}") @skip(if: $a) { id } add }`: "[{mutation M [remove add]}]",
		"query A { ...F } # mutation {\n fragment F on mutation { a } mutation { b }":       "[{query A [F]} {mutation  [b]}]",
		`query { a(s: """ \""" ) } mutation { b } """) }`:                                   "[{query  [a]}]",
		`query { a(s: "\\") } mutation { b }`:                                               "[{query  [a]} {mutation  [b]}]",
		`red shoes`:                                                                         "[]", `query plans`: "[]", `{"a": 1}`: "[]", `{ a `: "[]", `{ a(s: ") }`: "[]",
	} {
		if got := fmt.Sprint(Scan(document)); got != want {
			t.Errorf("%s: got %s, want %s", document, got, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add(`query A($a: Int) { b: c(d: "e\"") { ...F } } # x`)
	f.Fuzz(func(t *testing.T, document string) {
		if Scan(document) == nil {
			return
		}
		if !slices.ContainsFunc(Scan(document+"\nmutation { x }"), func(op Operation) bool { return op.Type == "mutation" }) {
			t.Fatal("the document hides a mutation that follows it")
		}
	})
}
