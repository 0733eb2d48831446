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

func wantRulings(t *testing.T, traffic Traffic, action Action, class Class, lines ...string) {
	t.Helper()
	for _, line := range lines {
		got := JudgeRequest(sent(Script, line), traffic)
		if got.Action != action || got.Class != class || got.Reason == "" {
			t.Errorf("%s: got %+v, want %v as %s", line, got, action, class)
		}
	}
}

// The rules have their own tests. This shows that each part of Traffic reaches them.
func TestJudgeRequestForwardsToTheGate(t *testing.T) {
	const poll, view = `POST /api/sync {"since":1}`, "POST /ajax.php call=mediapanel&image=a.png"
	pressed := func(name string) Traffic { return Traffic{AfterInput: true, Pressed: name} }
	wantRulings(t, Traffic{}, Pass, Read, poll, "GET /")
	wantRulings(t, Traffic{}, Hold, Delete, "POST /notes/7/delete")
	wantRulings(t, Traffic{Addressed: []string{"by address"}}, Hold, Write, "POST /api/x v=by+address")
	wantRulings(t, afterTyping, Hold, Write, poll, view)
	wantRulings(t, afterTyping, Pass, Read, "POST /ajax.php call=qsearch&q=typed+text")
	wantRulings(t, afterTyping, Drop, Write, "POST /lib/exe/ajax.php call=lock&"+editor)
	wantRulings(t, pressed("Search"), Pass, Read, "POST /tickets/suggestions q=a")
	wantRulings(t, pressed("Submit"), Hold, Write, "POST /tickets/suggestions q=a")

	learned := afterTyping
	learned.SelfSent = func(shape string) bool { return shape == sent(Script, poll).Shape() }
	wantRulings(t, learned, Pass, Read, `POST /api/sync {"since":99}`)
	wantRulings(t, learned, Hold, Write, `POST /api/sync {"since":"TYPED  text!"}`, `POST /api/sync {"since":1,"x":2}`)

	marked := Traffic{AfterInput: true, MarkedRead: always}
	wantRulings(t, marked, Pass, Read, view)
	wantRulings(t, marked, Hold, Delete, view+"&delete=a.png", "DELETE /x", "GET /x?do=delete", "POST /x mode=remove")
	wantRulings(t, marked, Hold, Write, view+"&mediado=save", "PUT /x", `POST /x {"query":"mutation { a }"}`, `POST /search {"q":`)
}

// Grants and the first release's marks are stored under these.
func TestShapesKeepTheirForm(t *testing.T) {
	for line, want := range map[string]string{
		"POST /doku.php?id=start&do=edit&_=17 sectok=a&wikitext=b&do[save]=1": `POST ` + app + `/doku.php "save" (do, do[save], id, sectok, wikitext)`,
		`PUT /notes/7 {"tags":["a","b"],"to":{"x y":1}}`:                      `PUT ` + app + `/notes/{id} (tags[], to.x+y)`,
		`POST /rpc {"id":1,"method":"a.b","params":[]}`:                       `POST ` + app + `/rpc "a.b" (id, method, params)`,
	} {
		if got := sent(Script, line).Shape(); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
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
