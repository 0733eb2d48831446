package judge

import "testing"

func TestRead(t *testing.T) {
	c := Case{Goal: "Save it", Answer: "All done", Evidence: "POST /save 200\n<page untrusted>\nExpense   saved.\n</page>"}
	const yes, no = `{"text":"a","met":true,"quote":"Expense saved"}`, `{"text":"b","met":false}`
	for reply, met := range map[string]bool{
		`{"criteria":[` + yes + `]}`:                          true,
		"Sure [1]:\n```json\n{\"criteria\":[" + yes + "]}```": true,
		`See [e3 Home]. [` + yes + `]`:                        true,
		`{"verdict":"PASS","evidence":"“expense\nsaved”"}`:    true,
		`{"met":true,"criteria":[` + yes + `]}`:               true,

		`{"criteria":[` + yes + `,` + no + `]}`:         false,
		`{"met":false,"criteria":[` + yes + `]}`:        false,
		`{"met":true,"criteria":[` + no + `]}`:          false,
		`{"criteria":[` + yes + `,{"text":"b"}]}`:       false,
		`{"criteria":[` + yes + `,{"text":"b","met":fa`: false,
		`The page says ` + yes + `, but I find ` + no:   false,
		`{"met":true}`:                                   false,
		`{"met":true,"quote":"."}`:                       false,
		`{"met":true,"quote":"All done"}`:                false,
		`{"verdict":"not met","quote":"Expense saved"}`:  false,
		`{"criteria":[]}`:                                false,
		`Yes, it is met: the page says "Expense saved."`: false,
		``: false,
	} {
		criteria := c.Read(reply)
		if len(criteria) == 0 || (Unmet(criteria) == "") != met {
			t.Errorf("Read(%s) = %+v, want met: %v", reply, criteria, met)
		}
	}
}
