package daemon

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"github.com/chaperone/chaperone/agent/runs/chores"
	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/store"
)

const sampleRecipe = `version: 1
name: pay
sites: [example.com]
parameters: [{name: amount, kind: number}]
steps:
  - {do: open, url: "https://example.com/"}
  - {do: type, target: {role: textbox, name: Amount}, text: "{{amount}}"}
`

func asJSON(value any) string { return string(must(json.Marshal(value))) }

type exchange struct {
	route, body string
	status      int
	holds       string
}

// converse sends the requests in their order, as the owner.
func converse(t *testing.T, d *Daemon, exchanges []exchange) {
	t.Helper()
	for _, e := range exchanges {
		got := ask(t, d, strings.Replace(e.route, " ", " "+client.Prefix, 1), bearer(d.tokens.Owner), e.body)
		if got.status != e.status || !strings.Contains(got.body, e.holds) {
			t.Errorf("%s %.80s: %d %s, want %d with %s", e.route, e.body, got.status, got.body, e.status, e.holds)
		}
	}
}

func TestTheRoutesOfChoresThatRepeat(t *testing.T) {
	d := start(t, Config{})
	task := "/runs/" + must(d.store.CreateRun(t.Context(), store.Run{Actor: "owner", Kind: "task", Task: "x", State: store.RunFailed})).ID
	file := asJSON(client.RecipeFile{Source: sampleRecipe})
	rows := func(data string) string {
		return asJSON(client.RecipeRun{Rows: []byte(data), RowsName: "march.csv", Allow: []string{"example.com"}})
	}
	converse(t, d, []exchange{
		{"GET /recipes", "", 200, "[]"},
		{"POST /recipes", file, 200, `"unaccepted":["example.com"]`},
		{"POST /recipes", file, 409, "pay"},
		{"POST /recipes", asJSON(client.RecipeFile{Source: sampleRecipe + "permit: [purchase]\n", Replace: true}), 400, "line 8"},
		{"POST /recipes", asJSON(client.RecipeFile{Source: sampleRecipe, Name: "../config"}), 400, "name"},
		{"POST /recipes", asJSON(client.RecipeFile{Source: sampleRecipe + strings.Repeat("#", chores.MaxRecipeBytes), Name: "big"}), 400, "256"},
		{"POST /recipes", asJSON(client.RecipeFile{Source: strings.Repeat("#", 1<<20)}), 413, "1048576"},
		{"GET /recipes/pay", "", 200, `"steps":["`},
		{"GET /recipes/other", "", 404, "`chaperone recipe list`"},
		{"POST /recipes/pay/mend", "", 409, "mend"},
		{"POST /recipes/pay/runs", `{"values": {"amount": "1"}}`, 400, "--allow example.com"},
		{"POST /recipes/pay/runs", `{"values": {"amount": "many"}, "allow": ["example.com"]}`, 400, "amount"},
		{"POST /recipes/pay/runs", `{"value": {}}`, 400, "unknown field"},
		{"POST /recipes/pay/runs", rows("amount\n1\nmany\n"), 400, "many"},
		{"POST /recipes/pay/runs", rows(strings.Repeat("1\n", chores.MaxRowsBytes/2+1)), 400, "split it"},
		{"POST /recipes/pay/runs", strings.Repeat(" ", 8<<20+1), 413, "8388608"},
		{"POST /runs/none/recipe", `{"name": "x"}`, 404, "there is no run"},
		{"GET " + task + "/rows", "", 404, "rows"},
		{"GET " + task + "/results?format=pdf", "", 400, "csv or xlsx"},
		{"POST " + task + "/review", `{"review_id": "x"}`, 400, "an empty list skips"},
		{"POST /schedules", `{"recipe": "pay", "when": "whenever", "values": {"amount": "1"}, "allow": ["example.com"]}`, 400, "whenever"},
		{"POST /schedules", `{"recipe": "pay", "when": "0 9 1 1 *", "zone": "Asia/Tokyo", "values": {"amount": "1"}, "allow": ["example.com"]}`, 200, `"next":"`},
		{"GET /schedules", "", 200, "Asia/Tokyo"},
		{"DELETE /schedules/none", "", 404, "`chaperone schedule list`"},
		{"GET /grants", "", 200, "[]"},
		{"DELETE /grants/none", "", 404, "`chaperone grant list`"},
	})
	must(0, d.Client().RemoveSchedule(t.Context(), must(d.Client().Schedules(t.Context()))[0].ID))
	converse(t, d, []exchange{{"DELETE /recipes/pay", "", 204, ""}, {"GET /recipes", "", 200, "[]"}, {"GET /schedules", "", 200, "[]"}})
}

func TestOnlyTheExtensionMayGrantOrTickWhenThatIsSet(t *testing.T) {
	d := start(t, Config{DecideInExtension: true})
	run := must(d.store.CreateRun(t.Context(), store.Run{Actor: "owner", Kind: "recipe", Task: "x", State: store.RunWaiting}))
	card := must(d.store.CreateApproval(t.Context(), store.Approval{
		RunID: run.ID, Kind: store.KindAction, Class: "write", Summary: "Save", Subject: store.Subject{Site: "example.com", Control: "Save"},
	}))
	converse(t, d, []exchange{
		{"POST /approvals/" + card.ID + "/decision", `{"approve": true, "choice": "grant", "grant": {"count": 1, "expires_at": "2100-01-01T00:00:00Z"}}`, 403, "decide_in_extension"},
		{"POST /runs/" + run.ID + "/review", `{"review_id": "x", "rows": [1]}`, 403, "decide_in_extension"},
	})
	form := signIn(t, d).and("Origin", d.URL(), "Content-Type", "application/x-www-form-urlencoded")
	for _, path := range []string{"/approvals/" + card.ID + "/grant", "/runs/" + run.ID + "/tick", "/runs/" + run.ID + "/take-over"} {
		if got := ask(t, d, "POST "+path, form, "count=1&hours=1&rows=1"); got.status != 409 || !strings.Contains(got.body, "Only the extension") {
			t.Errorf("%s: %d %s", path, got.status, got.body)
		}
	}
	if state := must(d.store.Approval(t.Context(), card.ID)).State; state != store.Pending || len(must(d.store.Grants(t.Context()))) > 0 {
		t.Errorf("the card is %s, or a grant was made", state)
	}
}

func TestASecretsValueComesBackNowhere(t *testing.T) {
	const value = "made-up-for-this-test"
	keyring.MockInit()
	d := start(t, Config{LogToFile: true, LogLevel: "debug"})
	owner, page := bearer(d.tokens.Owner), signIn(t, d).and("Origin", d.URL(), "Content-Type", "application/x-www-form-urlencoded")
	put := func(name, origin, value string) answer {
		return ask(t, d, "PUT /api/v1/secrets/"+name, owner, asJSON(client.SecretValue{Origin: origin, Value: value}))
	}
	answers := []answer{
		put("bank", "https://bank.example/login", value), ask(t, d, "POST /secrets/set", page, "name=shop&origin=https://shop.example&value="+value),
		put("bad", "ftp://bank.example", value), put("bad", "https://bank.example", value+"\nmore"), put("b%20d", "https://bank.example", value),
	}
	for i, want := range []int{204, 200, 400, 400, 400} {
		if answers[i].status != want {
			t.Errorf("storing %d: %d %s", i, answers[i].status, answers[i].body)
		}
	}
	if got := must(d.vault.Reveal("shop", "https://shop.example")); got != value {
		t.Errorf("the keychain holds %q", got)
	}
	for _, route := range apiRoutes(t, d) {
		if strings.HasPrefix(route, "GET") {
			answers = append(answers, ask(t, d, strings.NewReplacer(" ", " /api/v1", "{id}", "bank").Replace(route), owner, ""))
		}
	}
	secretsPage := ask(t, d, "GET /secrets", page, "")
	if !strings.Contains(secretsPage.body, "https://bank.example<") || strings.Contains(secretsPage.body, "no-keychain") {
		t.Errorf("the page: %s", secretsPage.body)
	}
	for _, got := range append(answers, secretsPage, ask(t, d, "GET /api/v1/secrets/bank", owner, "")) {
		if strings.Contains(got.body, value) {
			t.Errorf("the value came back: %s", got.body)
		}
	}
	must(0, filepath.WalkDir(d.config.Home, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), value) {
			t.Errorf("the value is in %s", path)
		}
		return err
	}))
	converse(t, d, []exchange{
		{"GET /secrets", "", 200, `"name":"bank","origin":"https://bank.example"`}, {"DELETE /secrets/bank", "", 204, ""}, {"DELETE /secrets/bank", "", 404, "`chaperone secret list`"},
	})
}

func TestWithNoKeychainASecretIsRefused(t *testing.T) {
	keyring.MockInitWithError(errors.New("no session bus"))
	d := start(t, Config{})
	converse(t, d, []exchange{
		{"PUT /secrets/bank", `{"origin": "https://bank.example", "value": "x"}`, 503, `"no_keychain","message":"the OS keychain cannot be used`},
		{"GET /secrets", "", 200, "[]"},
	})
	if page := ask(t, d, "GET /secrets", signIn(t, d), ""); !strings.Contains(page.body, "no keychain that Chaperone can reach") {
		t.Errorf("the page: %s", page.body)
	}
}
