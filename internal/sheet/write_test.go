package sheet

import "testing"

func TestNoCellBecomesAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "+A1": "'+A1", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "\u200b=1": "'\u200b=1", "＝1": "'＝1",
		"a;=1": "a;'=1", "\t=1": "\t'=1", "-84.20": "-84.20", "+1,000": "+1,000", "a-b": "a-b", "": "",
	} {
		if got := inert(cell); got != want {
			t.Errorf("inert(%q) = %q, want %q", cell, got, want)
		}
	}
}
