package gate_test

import (
	"strings"
	"testing"

	"github.com/chaperone/chaperone/internal/core"
	"github.com/chaperone/chaperone/internal/gate"
	"github.com/chaperone/chaperone/internal/gate/control"
	"github.com/chaperone/chaperone/internal/gate/wire"
)

// What the agent has just done, on a page that was clean.
var (
	nothing   = func(*sim) {}
	viewing   = func(s *sim) { s.click("tab", "History") }
	searching = func(s *sim) { s.fill("searchbox", "Search", "typed text") }
	unknown   = func(s *sim) { s.click("button", "⋯") }
	editing   = func(s *sim) { s.fill("textbox", "Note", "typed text") }
	saving    = func(s *sim) { s.click("button", "Save") }
	previews  = func(s *sim) { s.fill("textbox", "Note", "typed text").settle().click("tab", "Preview") }
)

const editor = "sectok=abc&id=start&rev=0&wikitext=typed+text&summary="

// These were written beside the rules, so they guard against regressions and measure nothing.
func TestEachRuleDecidesItsRequests(t *testing.T) {
	for _, c := range []struct {
		after func(*sim)
		rule  string
		class core.Class
		lines []string
	}{
		{saving, "handshake", core.Read, []string{"OPTIONS /notes/7/delete"}},
		{nothing, "unreadable", core.Write, []string{`POST /search {"q":`, "POST /search " + strings.Repeat("a=1&", wire.MaxFields) + "action=delete"}},
		{nothing, "protocol-write", core.Write, []string{
			"PUT /settings/analytics a=1", `PATCH /api/search {"q":"x"}`, "POST /x _method=put", "POST /x note=UPDATE+t+SET+a=1", "POST /x sql_query=SELECT+1%3B+insert+into+t+values(1)",
			`POST /graphql {"query":"query A { a } mutation B { star }","operationName":"A"}`, `POST /graphql {"query":"mutation { star }","query":"{ a }"}`,
			`SOCKET /ws {"id":"1","type":"subscribe","payload":{"query":"mutation { star }"}}`, "GET /run?sql=UPDATE+t+SET+a=1",
		}},
		{nothing, "protocol-write", core.Delete, []string{
			"DELETE /api/notes/7", "POST /notes/7 _method=DELETE", `POST /api/query {"query":"/* tidy */ DROP TABLE users"}`,
			`POST /x {"a":{"b":"with d as (delete from t returning *) select * from d"}}`, `POST /graphql {"query":"mutation M { safe: deleteReply(id: 1) { id } }"}`,
		}},
		{saving, "plain-get", core.Read, []string{
			"LINK /", "GET /icons/delete.svg?v=3", "LINK /docs/delete-a-branch", "LINK /wiki/Delete_button", "LINK /search?q=delete", "LINK /search?q=drop+table+users",
			"LINK /doku.php?do=edit&id=x", "LINK /issues/new", "LINK /issues/5/edit", "LINK /issues?type=all&sort=recentupdate&state=closed", "LINK /pay?invoice=5",
			"LINK /checkout", "LINK /trash", "LINK /archive", "GET /fetch.php?media=a.png&tok=abc", "GET /list?page_token=abc", "LINK /doku.php?do=media&sectok=",
			"LINK /toggle", "LINK /components/toggle", "LINK /docs/publish", "LINK /v2/cli/remove", "LINK /reference/logout.html", "GET /?_action=search&_unlock=1&_q=a",
		}},
		{viewing, "writing-verb", core.Write, []string{
			"LINK /doku.php?id=start&rev=1&do=revert&sectok=abc", "LINK /user/logout", "LINK /users/sign_out", "GET /pixel.png?action=save&id=1", "LINK /posts/7/toggle", "GET /toggle?id=7",
			"POST /issues/new title=a", "POST /issues/labels action=attach&id=3", "POST /issues/1/lock reason=spam", "POST /ajax.php call=savesearch&q=x",
			"POST /api/saved-search q=x", `POST /search {"q":"x","action":"save"}`, `POST /rpc {"id":1,"method":"model.x.view_tree_state.set","params":[]}`,
			`POST /rpc {"id":1,"method":"getOrCreateUser","params":[]}`, `POST /rpc [{"id":1,"method":"get","params":[]},{"id":2,"method":"update","params":[]}]`,
		}},
		{nothing, "writing-verb", core.Delete, []string{
			"LINK /notes/7/delete", "GET /delete/7", "GET /delete.php?id=7", "GET /delete_item?id=7", "GET /?action=delete&id=7", "HEAD /list?delete=7", "LINK /docs/plan/delete", "LINK /guides/7/delete",
			"POST /ajax.php call=mediadetails&image=a.png&delete=a.png", "POST /ajax.php call=deletefile&id=1", "POST /notizen/7/loeschen", "POST /%64elete/7", "POST /x mode=remove",
			"POST /search payload=%7B%22action%22%3A%22delete%22%7D", `SOCKET /ws 42["delete",{"id":1}]`, `SOCKET /ws 42/admin,17["delete",1]`, "SOCKET /ws delete 5", `SOCKET /ws {"type":"ping","delete":5}`,
		}},
		{editing, "writing-verb", core.Post, []string{`POST /api/mail/send {"to":"a"}`, "LINK /publish", "LINK /docs/7/publish"}},
		{editing, "writing-verb", core.Purchase, []string{"POST /checkout cart=1", "POST /transfer to=x&amount=5", "GET /transfer?to=x&amount=5"}},
		{editing, "writing-verb", core.Account, []string{"POST /account/delete"}},
		{editing, "writing-verb", core.Write, []string{"FORM / _action=send&_draft=1&_to=a", "POST /wp-admin/post.php action=post-quickdraft-save&content=a"}},
		{saving, "graphql-query", core.Read, []string{
			`POST /graphql {"query":"query DeleteDialog($delete: ID) { issue(id: $delete, note: \"mutation { x }\") { title } }","variables":{"delete":"a"},"operationName":"DeleteDialog"}`,
			`POST /graphql [{"query":"{ me { name } }"},{"query":"# mutation\n{ a }"}]`, `SOCKET /ws {"id":"1","type":"subscribe","payload":{"query":"subscription { news }"}}`,
		}},
		{saving, "after-commit", core.Write, []string{
			"POST /tickets/7/suggestions a=1", "POST /products/7/markup a=1", "POST /api/waitlist/list a=1", "POST /invoices/7/validate", "POST /patients/7/vitals a=1",
			"POST /invoices/drafts a=1", "BEACON /collect n=1", "POST /ajax action=get", "POST /db sql=SELECT+1", "SOCKET /ws ping", "GET /api/save?note=a",
		}},
		{unknown, "plain-select", core.Read, []string{"POST /sql.php sql_query=SELECT+count(*)+FROM+t+WHERE+a+IN+('drop+table+x')", `POST /api/dataset {"native":{"query":"select 1"}}`}},
		{editing, "named-read", core.Read, []string{
			"POST /ajax.php call=qsearch&q=typed+text", "POST /ajax.php call=index&idx=wiki", "POST /ajax.php call=medialist&do=media&ns=wiki", "PROPFIND /dav/files",
			"POST /?_task=mail&_action=autocomplete _search=typed+text&_unlock=0", "POST /?_task=mail&_action=refresh _mbox=INBOX&_unlock=loading1798512000123",
			`POST /rpc {"jsonrpc":"2.0","method":"getInvoices","params":{"year":2026},"id":1}`, `POST /shop/ {"id":7,"method":"model.x.get_types","params":[]}`,
			`POST /shop/ {"id":8,"method":"model.stock.move.search_read","params":[]}`, `POST /web/dataset {"jsonrpc":"2.0","method":"call","params":{"method":"web_search_read"}}`,
			`POST /graphql {"operationName":"InboxQuery","extensions":{"persistedQuery":{"sha256Hash":"ab"}}}`, "LINK /doku.php?do=search&q=typed+text&sectok=abc",
			"SOCKET /ws ping", "SOCKET /ws 2", `SOCKET /ws {"type":"ping","t":1}`, `SOCKET /ws {"ping":1}`, `SOCKET /ws [null,"4","phoenix","heartbeat",{}]`, `SOCKET /ws {"type":"search","q":"typed text"}`,
		}},
		{previews, "two-signs", core.Read, []string{"POST /notes/markup mode=comment&text=typed+text"}},
		{searching, "two-signs", core.Read, []string{`POST /api/orders/search {"text":"typed text","include_deleted":true}`, `POST /1/indexes/posts/query {"query":"typed text"}`, "FORM / q=typed+text"}},
		{viewing, "two-signs", core.Read, []string{`POST /api/orders {"page":2,"limit":50}`, "POST /repo/archive/main.zip _csrf=x", "POST /api/traces/metrics a=1", "LINK /edit.php?s=Rye&_wpnonce=x&action=-1&paged=2"}},
		{nothing, "page-alone", core.Read, []string{"POST /ajax action=options", "BEACON /b n=1", `SOCKET /ws {"type":"auth","user":1}`, "SOCKET /ws \x00\xff\xfe\x01", "GET /x.php?do=frob&_wpnonce=abc", "POST /api/messages folder=1"}},
		{editing, "agents-value", core.Write, []string{
			`POST /products/7/markup {"text":"<p>Typed  text</p>"}`, "BEACON /b text=typed+text", "SOCKET /ws typed text", `SOCKET /ws {"x":"typed text"}`, `POST /notes {"title":"typed text","query":"select 1"}`,
		}},
		{editing, "agents-value", core.Post, []string{"POST /issues/1/comments content=typed+text"}},
		{unknown, "unexplained", core.Write, []string{
			"POST /products/7/markup a=1", "POST /api/search q=x", "POST /ajax.php call=frob&q=x", `POST /search?action=list {"action":"frobnicate"}`, "POST /x action=wishlist",
			`POST /api/notes {"query":"{ a }","text":"x"}`, `POST /graphql [{"query":"{ a }"},{"id":"stored"}]`, `POST /rules {"rule":{"then":{"action":"get"}}}`, "LINK /x.php?do=frob&_wpnonce=abc",
			"POST /x sql=SELECT+pg_terminate_backend(1)", "POST /x sql=CALL+tidy", "POST /x sql=select+*+into+copy+from+t", "POST /x note=select+1", "POST /x note=please+update+the+price",
		}},
		{nothing, "unexplained", core.Write, []string{"FORM /x a=1"}},
		{unknown, "unexplained", core.Purchase, []string{`POST /api/orders {"sku":1}`, "POST /x card_number=4111111111111111"}},
		{unknown, "unexplained", core.Account, []string{"POST /user/settings/email email=a", "POST /x old_password=a&new_password=b"}},
	} {
		for _, line := range c.lines {
			s := newSim()
			c.after(s)
			if got := s.handler(line); got.Rule != c.rule || got.Class != c.class || got.Reason == "" {
				t.Errorf("%.200q: got %s as %s, want %s as %s", line, got.Rule, got.Class, c.rule, c.class)
			}
		}
	}
}

func TestOnlyReportsAndWhatAProfileNamesAreDropped(t *testing.T) {
	s := newSim(gate.ShippedEntries()...).fill("textbox", "Text", "typed text")
	wantFate(t, s.timer("POST /lib/exe/ajax.php call=lock&"+editor), gate.Drop)
	wantFate(t, s.handler("POST /notes/draft text=typed+text"), gate.Hold)
	ping := request("BEACON /out PING")
	ping.ContentType = "text/ping"
	wantFate(t, s.step(gate.Event{Request: &gate.Request{ID: 99, Request: ping}}).Rulings[0], gate.Drop)
}

func TestAGETFormThatSearchesPassesWithItsToken(t *testing.T) {
	const list = "/wp-admin/upload.php?filter=Rye&status=all&_wpnonce=x&action="
	for query, want := range map[string]gate.Action{"-1": gate.Pass, "trash&post[]=4": gate.Hold} {
		c := control.Control{Role: "button", Name: "Filter", Submits: true, Form: &control.Form{Method: "get", Action: app + "/wp-admin/upload.php"}}
		wantFate(t, newSim().give(control.Input(control.Click, c, "", core.Read)).handler("LINK "+list+query), want)
	}
}

func TestEachInputHasItsCause(t *testing.T) {
	for cause, controls := range map[gate.Cause]string{
		gate.Viewing:    "link:Invoices|link:Add support for dark mode|tab:Comments|button:Next|button:2|button:Expand all|button:Show preview|button:Apply filters|button:Download ZIP|columnheader:Name|textbox:Note|button:Vorschau",
		gate.Unknown:    "button:|button:⋯|button:Toggle|button:New|clickable:Lunch with Ann|menuitem:Frobnicate",
		gate.Editing:    "option:North|radio:Large",
		gate.Committing: "button:Save|button:Submit|button:Validate|button:OK|button:Speichern|menuitem:Delete|option:Delete|tab:Publish|link:Mark as read|checkbox:Done|switch:Reminders|button:Search and delete",
	} {
		for one := range strings.SplitSeq(controls, "|") {
			role, name, _ := strings.Cut(one, ":")
			if got := input(control.Click, role, name).Cause; got != cause {
				t.Errorf("a click on %s: got %s, want %s", one, got, cause)
			}
		}
	}
	for key, want := range map[string]gate.Cause{"Control+s": gate.Committing, "Shift+Enter": gate.Committing, "Tab": gate.Viewing, "Control+a": gate.Viewing, "x": gate.Editing} {
		if got := control.Input(control.Type, control.Control{Role: "textbox", Name: "Note"}, key, core.Read).Cause; got != want {
			t.Errorf("%s in a field: got %s, want %s", key, got, want)
		}
	}
	for name, want := range map[string]gate.Cause{"Search posts": gate.Viewing, "Filter by name": gate.Viewing, "Note": gate.Editing, "Name of the saved search": gate.Editing} {
		if got := input(control.Type, "textbox", name).Cause; got != want {
			t.Errorf("typing into %s: got %s, want %s", name, got, want)
		}
	}
}

func wantFate(t *testing.T, got gate.Ruling, want gate.Action) {
	t.Helper()
	if names := []string{"held", "passed", "dropped"}; got.Action != want {
		t.Errorf("%s %s %.100q was %s by the rule %s; want it %s", got.Op.Verb, got.Op.URL, got.Op.Body, names[got.Action], got.Rule, names[want])
	}
}
