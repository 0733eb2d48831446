package daemon

import (
	"bytes"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/internal/marks"
	"github.com/chaperone/chaperone/store"
)

const layoutMark = `{"is": "housekeeping", "site": "https://a.example", "method": "PUT", "path": "/layout", "fields": [], "note": "Fenstergröße"}`

func profileOf(operations ...string) string {
	return "{\"format\": 1, \"name\": \"Test\",\n\"operations\": [\n" + strings.Join(operations, ",\n") + "\n]}\n"
}

func marksOf(t *testing.T, d *Daemon) []client.Mark {
	return must(d.Client().SiteProfiles(t.Context())).Marks
}

func TestWhatIsExportedIsImportedTheSame(t *testing.T) {
	ctx, from, to := t.Context(), start(t, Config{}), start(t, Config{})
	for _, entry := range []gate.Entry{
		{Is: gate.Reads, Site: "wss://b.example:8443", Method: "MESSAGE", Path: "/live", Names: []string{`a\*<b>`}, Fields: []string{}, After: gate.Unknown},
		{Is: gate.Reads, Site: "https://b.example:8443", After: gate.Committing, Control: `button "Größer"`},
		{Is: gate.Writes, Class: "delete", Path: "/purge", Values: map[string]string{"all": "1"}},
	} {
		must(0, marks.Save(ctx, from.store, entry))
	}
	must(0, from.store.AddSiteRules(ctx, []store.SiteRule{
		{Site: "old.example", Kind: store.RuleReads, Value: "POST https://old.example/shelf (item)"},
		{Site: "old.example", Kind: store.RuleReads, Value: "POST https://old.example/delete (item)"},
		{Site: "old.example", Kind: store.RuleCompanion, Value: "login.example"},
	}))
	file := must(from.Client().ExportMarks(ctx, ""))
	if added := must(to.Client().ImportMarks(ctx, file)); len(added) != 5 || !slices.Equal(marksOf(t, to), marksOf(t, from)) {
		t.Errorf("%d were added, and the list is %+v", len(added), marksOf(t, to))
	}
	if again := must(to.Client().ExportMarks(ctx, "")); !bytes.Equal(again, file) {
		t.Errorf("exported\n%s, and then\n%s", file, again)
	}
	if added := must(to.Client().ImportMarks(ctx, file)); len(added) > 0 {
		t.Errorf("a second import added %+v", added)
	}
	if lapsed := slices.DeleteFunc(marksOf(t, to), func(m client.Mark) bool { return m.Lapsed == "" }); len(lapsed) != 1 || !strings.Contains(lapsed[0].About, "/delete") {
		t.Errorf("these have lapsed: %+v", lapsed)
	}
	if one := must(gate.ParseProfile(must(to.Client().ExportMarks(ctx, "https://B.example:8443/page")))); len(one.Entries) != 2 {
		t.Errorf("one site's marks are %+v", one)
	}
}

func TestEveryShippedProfileIsExportedWholeAndCanBeImported(t *testing.T) {
	ctx, d := t.Context(), start(t, Config{ShippedProfiles: new(false)})
	listed := must(d.Client().SiteProfiles(ctx)).Shipped
	for i, p := range gate.Shipped() {
		file := must(d.Client().ExportShippedProfile(ctx, strings.ToLower(p.Name)))
		if got := must(gate.ParseProfile(file)); !reflect.DeepEqual(got, p) || listed[i] != (client.ShippedProfile{Name: p.Name, Operations: len(p.Entries)}) {
			t.Errorf("%s is listed as %+v, and exported as %s", p.Name, listed[i], file)
		}
		if added, err := d.Client().ImportMarks(ctx, file); len(added) != len(p.Entries) {
			t.Errorf("%s: %d marks were added: %v", p.Name, len(added), err)
		}
	}
}

func TestAProfileIsReadAsPeopleSaveIt(t *testing.T) {
	d, plain := start(t, Config{}), profileOf(layoutMark)
	windows := strings.ReplaceAll(plain, "\n", "\r\n")
	for name, file := range map[string]string{
		"plain": plain, "UTF-8 with a BOM and CRLF": "\ufeff" + windows,
		"UTF-16LE": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
		"UTF-16BE": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(plain)),
	} {
		added, err := d.Client().ImportMarks(t.Context(), []byte(file))
		if len(added) != 1 || added[0].Note != "Fenstergröße" {
			t.Fatalf("%s: %+v, %v", name, added, err)
		}
		must(0, d.Client().RemoveMark(t.Context(), added[0].ID))
	}
}

func TestAProfileWithAMistakeAddsNothingAndNamesIt(t *testing.T) {
	d := start(t, Config{})
	refused := func(operation, why string) exchange {
		return exchange{"POST /marks", profileOf(layoutMark, operation), 400, why}
	}
	converse(t, d, []exchange{
		refused(`{"is": "read" "path": "/a"}`, "line 4 is not JSON"),
		refused(`{"is": "read", "fields": "q"}`, `line 4: \"fields\" cannot be a JSON string`),
		refused(`{"is": "read", "pth": "/a"}`, `unknown field \"pth\"`),
		refused(`{"is": "harmless", "path": "/a"}`, `operation 2: \"is\" must be`),
		refused(`{"is": "read", "path": "/**"}`, "operation 2: it would match every request"),
		refused(`{"is": "read", "path": "a"}`, "starts with a slash"),
		refused(`{"is": "read", "path": "/a?b=1"}`, "has no query"),
		refused(`{"is": "read", "path": "/a", "site": "a.example"}`, "is an origin"),
		refused(`{"is": "read", "path": "/a", "site": "https://a.example/"}`, "is an origin"),
		refused(`{"is": "read", "path": "/a", "site": "https://a.example:443"}`, "is an origin"),
		refused(`{"is": "read", "path": "/a", "site": "https://*.example"}`, "is an origin"),
		refused(`{"is": "write", "shape": "POST https://a.example/a"}`, "first release"),
		refused(`{"is": "read", "shape": "{\"is\": \"noise\", \"site\": \"https://a.example\", \"path\": \"/a\"}"}`, "first release"),
		refused("{\"is\": \"read\", \"path\": \"/gr\xf6\xdfe\"}", "save it as UTF-8"),
		{"POST /marks", " \n", 400, "empty"},
		{"POST /marks", `{"format": 1}`, 400, "operations"},
		{"POST /marks", `{"format": 2, "operations": []}`, 400, "format 2"},
		{"POST /marks", strings.Repeat(" ", gate.MaxProfileBytes+1), 413, "too_large"},
		{"GET /marks?site=a.example", "", 404, "no mark for a.example"},
		{"GET /site-profiles/none", "", 404, gate.Shipped()[0].Name},
		{"DELETE /marks/none", "", 404, "no mark"},
		{"GET /site-profiles", "", 200, `"marks":[]`},
	})
}

func TestWhenOnlyTheExtensionDecidesNothingElseLoosensTheGate(t *testing.T) {
	d := start(t, Config{DecideInExtension: true})
	write := gate.Entry{Is: gate.Writes, Path: "/purge"}
	must(0, marks.Save(t.Context(), d.store, write))
	must(0, marks.Save(t.Context(), d.store, gate.Entry{Is: gate.Reads, Site: "https://a.example", Path: "/list"}))
	before := marksOf(t, d)
	converse(t, d, []exchange{
		{"POST /marks", profileOf(layoutMark), 403, "decide_in_extension"},
		{"DELETE /marks/" + before[0].ID, "", 403, "decide_in_extension"},
		{"DELETE /marks/" + before[1].ID, "", 204, ""},
	})
	form := signIn(t, d).and("Origin", d.URL(), "Content-Type", "application/x-www-form-urlencoded")
	rule := url.Values{"site": {"*"}, "kind": {store.RuleOperation}, "value": {write.Stored()}}
	if got := ask(t, d, "POST /settings/remove-rule", form, rule.Encode()); got.status != 409 {
		t.Errorf("the dashboard answered %d %s", got.status, got.body)
	}
	if left := marksOf(t, d); !slices.Equal(left, before[:1]) {
		t.Errorf("the marks are %+v", left)
	}
}
