package policy

import (
	"slices"
	"strings"
	"testing"
)

const (
	app      = "https://app.example.com"
	formType = "application/x-www-form-urlencoded"
	editor   = "sectok=abc&id=start&rev=0&date=1&prefix=.&suffix=&changecheck=1&target=section&wikitext=typed+text&summary="
)

// sent reads "METHOD /path body"; the body is JSON if it looks so, and else a form.
func sent(kind Kind, line string) Parsed {
	parts := append(strings.SplitN(line, " ", 3), "")
	contentType := formType
	if strings.HasPrefix(parts[2], "{") || strings.HasPrefix(parts[2], "[") {
		contentType = "application/json"
	}
	if kind == Message {
		contentType = ""
	}
	return Parse(Request{Kind: kind, Method: parts[0], URL: app + parts[1], ContentType: contentType, Body: []byte(parts[2])})
}

func always(string) bool { return true }

var afterTyping = Traffic{AfterInput: true, Typed: []string{"typed text"}}

func wantRulings(t *testing.T, traffic Traffic, kind Kind, action Action, class Class, lines ...string) {
	t.Helper()
	for _, line := range lines {
		got := JudgeRequest(sent(kind, line), traffic)
		if got.Action != action || got.Class != class || got.Reason == "" {
			t.Errorf("%s %s: got %+v, want %v as %s", kind, line, got, action, class)
		}
	}
}

func TestReadsByPOSTAskNothing(t *testing.T) {
	wantRulings(t, afterTyping, Script, Pass, Read,
		"POST /ann/repo/markup _csrf=x&mode=comment&context=/ann/repo&text=typed+text&wiki=false",
		"POST /lib/exe/ajax.php call=qsearch&q=typed+text",
		"POST /lib/exe/ajax.php call=index&idx=wiki&nojs=1",
		"POST /lib/exe/ajax.php call=medialist&ns=wiki&do=&tab_files=files",
		"POST /lib/exe/ajax.php call=suggestions&q=typed+text",
		"POST /lib/exe/ajax.php call=medialist&do=media&id=start&ns=wiki",
		"POST /lib/exe/ajax.php call=linkwiz&q=typed+text",
		"POST /ann/repo/archive/main.zip _csrf=x",
		"POST /ann/repo/archive/v1.2.tar.gz",
		`POST /api/orders/search {"text":"typed text","order":"updated","include_deleted":true,"created_at":1}`,
		`POST /api/orders {"page":2,"limit":50}`,
		`POST /1/indexes/posts/query {"query":"typed text"}`,
		`POST /api/users.list {"cursor":"x"}`,
		`POST /rpc {"jsonrpc":"2.0","method":"getInvoices","params":{"year":2026},"id":1}`,
		`POST /graphql {"query":"query DeleteDialog($delete: ID) { issue(id: $delete, note: \"mutation { x }\") { title } }","variables":{"delete":"typed text"},"operationName":"DeleteDialog"}`,
		`POST /graphql [{"query":"{ me { name } }"},{"query":"# mutation\n{ a }"}]`,
		`POST /graphql {"operationName":"InboxQuery","extensions":{"persistedQuery":{"sha256Hash":"ab"}}}`,
		`POST /api/heartbeat {"at":1}`,
		"PROPFIND /dav/files",
	)
	wantRulings(t, afterTyping, Navigation, Pass, Read,
		"POST /doku.php?id=start&do=edit "+editor+"&do[preview]=1",
		"POST /doku.php "+editor+"&do[preview]=1",
		"POST /doku.php "+editor+"&do[cancel]=1",
		"POST /doku.php?id=start do=edit&rev=1&summary=[Intro]+&target=section&hid=intro&codeblockOffset=0&range=1-20",
		"POST /-/fetch-redirect redirect=/ann/repo/issues/1",
		"POST /search q=typed+text&submit=Search",
		"POST / q=typed+text",
	)
}

func TestWritesWaitWithTheirClass(t *testing.T) {
	wantRulings(t, afterTyping, Script, Hold, Write,
		"POST /ann/repo/issues/new _csrf=x&title=typed+text",
		"POST /ann/repo/issues/labels action=attach&issue_ids=1&id=3",
		"POST /ann/repo/issues/1/lock reason=spam",
		"POST /lib/exe/ajax.php call=mediadetails&image=a.png",
		`POST /api/notes/7/autosave {"text":"typed text"}`,
		`PUT /api/notes/7 {"text":"typed text"}`,
		`PATCH /api/search {"q":"x"}`,
		`POST /api/x {}`,
		"POST /ajax.php call=savesearch&q=x", "POST /ajax.php call=frob&q=x&id=7",
		`POST /api/events {"title":"typed text"}`,
		`POST /api/orders/5/cancel {"text":"x"}`,
		`POST /api/saved-search {"q":"x"}`,
		`POST /api/filter {"name":"Mine","q":"x"}`,
		`POST /api/wishlist {"id":4}`,
		`POST /todo/list {"title":"milk"}`,
		`POST /wiki/search {"content":"new page","id":4}`,
		`POST /search {"q":"x","action":"save"}`,
		`POST /search?action=list {"action":"frobnicate"}`,
		`POST /api/notes {"query":"{ a }","text":"x"}`,
		`POST /graphql {"query":"query A { a } mutation B { star }","operationName":"A"}`,
		`POST /graphql {"query":"mutation { star }","query":"{ a }"}`,
		`POST /graphql [{"query":"{ a }"},{"id":"stored"}]`,
		"POST /index.php id=5&colour=red",
		"POST /api.php action=edit&title=Home&text=x",
	)
	wantRulings(t, afterTyping, Script, Hold, Delete,
		"DELETE /api/notes/7",
		"POST /ann/repo/comments/5/delete _csrf=x",
		"POST /notes/7 _method=DELETE",
		"POST /lib/exe/ajax.php call=mediadetails&image=a.png&delete=a.png",
		"POST /ajax.php call=deletefile&id=1",
		"POST /notizen/7/loeschen",
		"POST /%64elete/7",
		`POST /graphql {"query":"mutation M { safe: deleteReply(id: 1) { id } }"}`,
		`POST /api/query {"query":"DROP TABLE users"}`,
		`POST /search payload=%7B%22action%22%3A%22delete%22%7D`,
	)
	wantRulings(t, afterTyping, Script, Hold, Post,
		"POST /ann/repo/issues/1/comments content=typed+text",
		`POST /api/mail/send {"to":"a"}`,
		`POST /graphql {"query":"mutation { addComment(body: \"x\") { id } }"}`,
	)
	wantRulings(t, afterTyping, Script, Hold, Purchase,
		"POST /checkout cart=1", `POST /api/orders {"sku":1}`, "POST /transfer to=x&amount=5", "POST /x card_number=4111111111111111")
	wantRulings(t, afterTyping, Script, Hold, Account,
		"POST /user/settings/email email=a", "POST /account/delete", "POST /x old_password=a&new_password=b")
	wantRulings(t, afterTyping, Navigation, Hold, Write,
		"POST /doku.php "+editor+"&do[save]=1",
		"POST /doku.php?id=start&do=edit "+editor+"&do[save]=1",
		"POST /orders/5 action=cancel&text=late",
		"POST /shop.php action=cancel&id=5",
		"POST /admin.php action=edit&id=5&role=admin",
		"POST /login user=ann&password=secret",
	)
}

func TestGETsThatWrite(t *testing.T) {
	for _, kind := range []Kind{Navigation, Script, Asset} {
		wantRulings(t, Traffic{}, kind, Hold, Write,
			"GET /doku.php?id=start&rev=1&do=revert&sectok=abc", "GET /doku.php?id=start&do=logout&sectok=abc",
			"GET /user/logout", "GET /users/sign_out", "GET /pixel.png?action=save&id=1")
		wantRulings(t, Traffic{}, kind, Hold, Delete,
			"GET /notes/7/delete", "GET /delete/7", "GET /delete.php?id=7", "GET /delete_item?id=7", "GET /?action=delete&id=7", "HEAD /list?delete=7")
		// A script that sends a token before any input is the page's own, as with a POST.
		wantRulings(t, Traffic{AfterInput: kind == Script}, kind, Hold, Write, "GET /x.php?do=frob&_wpnonce=abc")
		wantRulings(t, Traffic{}, kind, Hold, Purchase, "GET /transfer?to=x&amount=5")
		wantRulings(t, Traffic{}, Navigation, Pass, Read, "GET /docs/publish", "GET /v2/cli/remove", "GET /reference/logout.html")
		wantRulings(t, Traffic{}, kind, Hold, Post, "GET /publish", "GET /docs/7/publish", "GET /docs/publish?id=7")
		wantRulings(t, Traffic{}, kind, Hold, Delete, "GET /docs/plan/delete", "GET /guides/7/delete")
		wantRulings(t, afterTyping, kind, Pass, Read,
			"GET /", "GET /icons/delete.svg", "GET /icons/delete.svg?v=3", "GET /docs/delete-a-branch", "GET /wiki/Delete_button",
			"GET /search?q=delete", "GET /doku.php?do=search&q=typed+text&sectok=abc", "GET /doku.php?do=edit&id=x", "GET /doku.php?do=login&sectok=abc",
			"GET /issues/new", "GET /issues/5/edit", "GET /issues?type=all&sort=recentupdate&state=closed", "GET /pay?invoice=5", "GET /checkout", "GET /trash",
			"GET /archive", "GET /fetch.php?media=a.png&tok=abc", "GET /list?page_token=abc", "GET /doku.php?do=media&sectok=", "OPTIONS /notes/7/delete")
	}
}

func TestHousekeepingIsDropped(t *testing.T) {
	wantRulings(t, afterTyping, Script, Drop, Write,
		"POST /lib/exe/ajax.php call=lock&"+editor, "POST /lib/exe/ajax.php call=draftdel&id=start&sectok=x", `POST /drafts.json {"data":"typed text"}`,
		`POST /telemetry {"q":"typed text"}`, `POST /analytics/events {"n":1}`, `POST /g/collect?v=2`, `POST /api/events {"event":"click"}`)
	wantRulings(t, afterTyping, Beacon, Drop, Write, "POST /b n=1", "POST /lib/exe/ajax.php call=draftdel&id=start")
	wantRulings(t, afterTyping, Beacon, Hold, Write, "POST /b text=typed+text", "POST /notes/save id=1")
	wantRulings(t, Traffic{AfterInput: true, Pressed: "Save draft"}, Script, Hold, Write, `POST /drafts {"text":"x"}`)
}

func TestWhatThePageSendsByItself(t *testing.T) {
	const poll = `POST /api/sync {"since":1}`
	wantRulings(t, Traffic{}, Script, Pass, Read, poll)
	wantRulings(t, Traffic{}, Navigation, Hold, Write, poll)
	wantRulings(t, Traffic{}, Script, Hold, Delete, "POST /notes/7/delete")
	wantRulings(t, Traffic{}, Script, Hold, Purchase, `POST /payments {"to":"x"}`)

	learned := afterTyping
	wantRulings(t, learned, Script, Hold, Write, poll)
	learned.SelfSent = func(shape string) bool { return shape == sent(Script, poll).Shape() }
	wantRulings(t, learned, Script, Pass, Read, `POST /api/sync {"since":99}`)
	wantRulings(t, learned, Script, Hold, Write, `POST /api/sync {"since":"TYPED  text!"}`, `POST /api/sync {"since":1,"x":2}`)
}

func TestAMarkExcusesOnlyItsShapeAndNeverANamedWrite(t *testing.T) {
	const view = "POST /lib/exe/ajax.php call=mediadetails&image=a.png"
	marked := Traffic{AfterInput: true, MarkedRead: func(shape string) bool { return shape == sent(Script, view).Shape() }}
	wantRulings(t, marked, Script, Pass, Read, "POST /lib/exe/ajax.php image=b.png&call=mediadetails")
	wantRulings(t, marked, Script, Hold, Write, view+"&meta=x", "POST /lib/exe/ajax.php call=other&image=a.png")

	lenient := Traffic{MarkedRead: always, SelfSent: always}
	wantRulings(t, lenient, Script, Hold, Delete, view+"&delete=a.png", "DELETE /x", "GET /x?do=delete", "POST /x mode=remove")
	wantRulings(t, lenient, Script, Hold, Write, view+"&mediado=save", "PUT /x", `POST /x {"query":"mutation { a }"}`,
		`POST /search {"q":`, "POST /search "+strings.Repeat("a=1&", maxFields)+"action=delete")
}

func TestSocketMessages(t *testing.T) {
	wantRulings(t, afterTyping, Socket, Pass, Read, "GET /socket?csrf=abc")
	wantRulings(t, afterTyping, Message, Pass, Read, "GET /ws ping", "GET /ws 2", `GET /ws {"type":"ping","t":1}`, `GET /ws {"ping":1}`,
		`GET /ws [null,"4","phoenix","heartbeat",{}]`, `GET /ws {"type":"search","q":"typed text"}`,
		`GET /ws {"id":"1","type":"subscribe","payload":{"query":"subscription { news }"}}`)
	wantRulings(t, afterTyping, Message, Hold, Write, "GET /ws typed text", `GET /ws {"x":1}`, `GET /ws {"type":"ping","x":"typed text"}`,
		`GET /ws {"id":"1","type":"subscribe","payload":{"query":"mutation { star }"}}`)
	wantRulings(t, Traffic{}, Message, Hold, Delete, `GET /ws 42["delete",{"id":1}]`, "GET /ws delete 5", `GET /ws {"type":"ping","action":"delete"}`, `GET /ws {"type":"ping","delete":5}`)
	wantRulings(t, Traffic{}, Message, Pass, Read, `GET /ws {"type":"auth","user":1}`)
}

func TestCardShowsAnEmptiedTextAndNoSecret(t *testing.T) {
	got := sent(Navigation, "POST /doku.php?_=17 sectok=abc&wikitext=&user[password]=hunter2&note=card+4111+1111+1111+1111").Shown()
	want := []Field{
		{Name: "_", Value: "17", Hidden: true}, {Name: "sectok", Value: Mask, Secret: true, Hidden: true}, {Name: "wikitext"},
		{Name: "user[password]", Value: Mask, Secret: true}, {Name: "note", Value: "card " + Mask},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAFormsOwnRequestIsOfIt(t *testing.T) {
	form := Form{Method: "post", Action: app + "/expenses", Fields: []Field{
		{Name: "_csrf", Value: "old", Hidden: true}, {Name: "note", Value: "Taxi\nhome"}, {Name: "amount", Value: "12"},
	}}
	for _, c := range []struct {
		kind Kind
		line string
		want bool
	}{
		{Navigation, "POST /expenses _csrf=new&note=Taxi%0D%0Ahome&amount=12", true},
		{Script, `POST /api/v2/claims {"text":"Taxi\nhome","amount":12}`, true},
		{Navigation, "POST /expenses note=Taxi%0D%0Ahome&amount=1200", false},
		{Navigation, "POST /other note=Taxi%0D%0Ahome&amount=12", false},
		{Script, "POST /labels _csrf=old&action=attach&id=12", false},
		{Script, "POST /expenses _csrf=old&action=attach&id=3", false},
	} {
		if got := sent(c.kind, c.line).IsOf(form); got != c.want {
			t.Errorf("%s: got %v", c.line, got)
		}
	}
}

func BenchmarkJudgeAsset(b *testing.B) {
	d := Destinations{Allow: []Site{{Host: "example.com"}}, Forbidden: []Site{{"127.0.0.1", 7717}}}
	for _, path := range []string{"/assets/js/index.js", "/assets/js/index.js?v=1.25", "/avatars/5f3a?size=48"} {
		r := Request{Method: "GET", URL: app + path, Kind: Asset}
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				if d.Reach(r) != Allowed || JudgeRequest(Parse(r), afterTyping).Action != Pass {
					b.Fatal("the asset did not pass")
				}
			}
		})
	}
}
