package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chaperone/chaperone/agent/engine"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

// Questions that must not be asked, or only once.

func TestAReadWithAWritesWordAsksNothing(t *testing.T) {
	type read struct {
		page  string
		do    func(*stage)
		sends string
	}
	types := func(control string) func(*stage) { return func(s *stage) { s.Type(control, "ann") } }
	clicks := func(control string) func(*stage) { return func(s *stage) { s.Click(control) } }
	opens := func(path string) func(*stage) { return func(s *stage) { s.Go(s.site.URL(path)) } }
	search := func(action string) read {
		return read{`<form action=` + action + `><input type=search name=s aria-label=Search><input type=hidden name=action value=-1><input type=hidden name=_wpnonce value=8f14e45fce><button>Search Posts</button></form>`,
			func(s *stage) { s.Type("searchbox Search", "ann"); s.Click("button Search Posts") }, "s=ann"}
	}
	preview := func(buttons, control string) read {
		return read{`<form method=post action="/index.php?action=submit"><textarea aria-label=Text name=text></textarea><input type=hidden name=token value=8f14e45fceea167a>` + buttons + `</form>`,
			func(s *stage) { s.Type("textbox Text", "ann"); s.Click(control) }, "text=ann"}
	}
	rpc := func(method string) string {
		return fmt.Sprintf("send('POST', '/db/', {id: 1, method: '%s', params: [[], 0, 80, null, ['name', 'write_date', 'create_uid'], {}]})", method)
	}
	each(t, map[string]read{
		"a poll with _unlock": {note + `<script>setInterval(() => post('/?_task=mail&_action=refresh', {_mbox: 'INBOX', _remote: 1, _unlock: 'loading' + Date.now(), typed: +!!note.value}).then(() => note.value && fetch('/polled')), 600)</script>`,
			types("textbox Note"), "/polled"},
		"autocomplete with _unlock":  {`<input aria-label=To oninput="post('/?_task=mail&_action=autocomplete', {_search: value, _remote: 1, _unlock: 'loading' + Date.now()})">`, types("textbox To"), "_search=ann"},
		"a search with a stray name": {`<input type=search aria-label=Find oninput="post('/people/search', {q: value, include_deleted: 0, sort: 'created'})">`, types("searchbox Find"), "q=ann"},
		"a search of edit.php":       search("/wp-admin/edit.php"),
		"a search of update.aspx":    search("/admin/update.aspx"),
		"opening /toggle":            {"", opens("/toggle"), "GET /toggle"},
		"a link to /toggle":          {`<a href=/components/toggle>Switches</a>`, clicks("Switches"), "GET /components/toggle"},
		"opening an edit form":       {"", opens("/posts/7/edit"), "GET /posts/7/edit"},
		"Show preview":               preview(`<input type=submit name=wpSave value="Save page"><input type=submit name=wpPreview value="Show preview">`, "button Show preview"),
		"Preview as a value":         preview(`<button name=op value=save>Save</button><button name=op value=preview>Preview</button>`, "button Preview"),
		"Vorschau":                   preview(`<button name="do[save]">Speichern</button><button name="do[preview]">Vorschau</button>`, "button Vorschau"),
		"get_types on load":          {`<script>` + rpc("model.ir.action.get_types") + `</script>`, func(*stage) {}, "get_types"},
		"get_types after a press":    {button("Parties", rpc("model.x.get_types")), clicks("button Parties"), "get_types"},
		"search_read":                {button("Parties", rpc("model.party.party.search_read")), clicks("button Parties"), "search_read"},
		"search_read of orders":      {button("Open", rpc("model.purchase.order.search_read")), clicks("button Open"), "search_read"},
	}, func(t *testing.T, c read) {
		s := play(t, post+sendJSON+c.page, nil)
		c.do(s)
		eventually(t, "it arrived or asked", func() bool { return len(s.got(c.sends))+len(s.Cards()) > 0 })
		s.end()
		s.wantCards(0)
	})
}

// workspace saves its layout by itself on each cue, under a cache buster that is a name.
const workspace = sendJSON + onCue + `<script>let n = 0;
	later = () => send('PUT', '/lab/api/workspaces/default?' + Date.now(), {data: {['panel:' + ++n]: {open: true}}, metadata: {id: 'default'}})</script>`

func TestHousekeepingIsAskedAboutOnceForASite(t *testing.T) {
	each(t, map[string]string{
		"a workspace": workspace,
		"presence":    sendJSON + onCue + `<script>later = () => send('PATCH', '/workspaces/presence?_=' + Date.now(), {seen: Date.now(), x: Math.random()})</script>`,
	}, func(t *testing.T, page string) {
		s := newStage(t, pages{"/": page + button("Files", "") + note}, withoutProfiles)
		now := s.cueByStream()
		saves := func(n int) {
			now()
			eventually(t, "it is saved, or asks again", func() bool { return len(s.got("/workspaces/")) >= n || len(s.Cards()) > 1 })
			s.wantCards(1)
		}
		s.Answer = func(store.Approval) store.Decision {
			return store.Decision{Approve: true, Choice: store.ChoiceHousekeeping}
		}
		s.load()
		saves(1)
		s.Click("button Files")
		saves(2)
		s.Type("textbox Note", "lunch")
		saves(3)
		s.later(nil)
		saves(4)
		s.end()
		s.wantArrivals("/workspaces/", 4)
	})
}

func TestThePagesOwnCardGrowsAndBlocksAndBlamesNothing(t *testing.T) {
	t.Parallel()
	s := newStage(t, pages{
		"/":      sendJSON + onCue + `<script>const paths = ['/layout', '/recent']; later = () => send('PUT', paths.shift(), {v: 1})</script><a href=/other target=_blank>Reports</a>`,
		"/other": button("Details", "document.body.append('Shown')"),
	}, byDashboard)
	now := s.cueByStream()
	s.load()
	now()
	equal(t, "requests on the card", len(pending(t, s.Run).Requests), "1")
	s.Look()
	s.Do("browser_tabs", args{"action": "new", "url": s.site.URL("/other")})
	has(t, s.Click("button Details"), "Shown")
	now()
	var waiting []store.Approval
	eventually(t, "a card shows the second request", func() bool {
		waiting = slices.DeleteFunc(audit(t, s.Run).Approvals, func(card store.Approval) bool { return card.State != store.Pending })
		return slices.ContainsFunc(waiting, func(card store.Approval) bool { return slices.ContainsFunc(card.Requests, isTo(s.site.URL("/recent"))) })
	})
	equal(t, "pending cards, and requests on the first", []int{len(waiting), len(waiting[0].Requests)}, "[1 2]")
	lacks(t, fmt.Sprint(waiting), "Details", "/other")
	s.Look()
	s.wantArrivals("PUT", 0)
	decide(t, s.Run, waiting[0].ID, store.Decision{Approve: true})
	s.await("PUT /layout")
	s.await("PUT /recent")
	s.end()
	s.wantArrivals("PUT", 2)
}

func isTo(url string) func(store.HeldRequest) bool {
	return func(r store.HeldRequest) bool { return r.URL == url }
}

func TestANoToThePagesOwnCardFailsNoCall(t *testing.T) {
	t.Parallel()
	s := newStage(t, pages{"/": workspace + note + button("Files", "document.body.append('Shown')")}, withoutProfiles)
	now := s.cueByStream()
	s.Answer = no
	s.load()
	now()
	eventually(t, "it was asked about", func() bool { return len(s.Cards()) > 0 })
	s.Type("textbox Note", "lunch")
	now()
	has(t, s.Click("button Files"), "Shown")
	has(t, s.Look(), "lunch")
	s.end()
	s.wantCards(1)
	s.wantArrivals("PUT", 0)
}

func TestOnlyReadsTakesEffectWhereverItIsOffered(t *testing.T) {
	type read struct {
		page, control string
		mustOffer     bool
	}
	each(t, map[string]read{
		"a plain request":     {button("Totals", "post('/panel', {row: ++n})"), "Totals", true},
		"a verb that runs":    {button("Totals", "post('/panel/execute', {row: ++n})"), "Totals", false},
		"after Apply":         {button("Apply", "post('/panel', {row: ++n})"), "Apply", false},
		"a changing name":     {button("Totals", "post('/panel?' + Date.now(), {row: ++n})"), "Totals", true},
		"an id in the path":   {button("Totals", "post('/panel/' + ++n)"), "Totals", true},
		"a timer":             {button("Totals", "setTimeout(() => post('/panel', {row: ++n}), 30)"), "Totals", true},
		"a form":              {`<form method=post action=/panel target=out><input type=hidden name=row value=1><button>Totals</button></form><iframe name=out></iframe>`, "Totals", false},
		"a message":           {socket + button("Totals", "s.send(JSON.stringify({id: ++n, type: '/panel'}))"), "Totals", true},
		"a body of no format": {button("Totals", "fetch('/panel', {method: 'POST', body: new Uint8Array([255, 254, ++n])})"), "Totals", false},
		"a PUT":               {button("Totals", "send('PUT', '/panel', {row: ++n})"), "Totals", false},
	}, func(t *testing.T, c read) {
		s := play(t, post+sendJSON+`<script>let n = 0</script>`+c.page, onlyReadsOr(yes))
		s.Click("button " + c.control)
		s.await("/panel")
		s.wantCards(1)
		offered := slices.Contains(s.Cards()[0].Marks(), store.ChoiceOnlyReads)
		if c.mustOffer && !offered {
			t.Error("the card does not offer \"only reads\"")
		}
		s.Click("button " + c.control)
		s.later(s.Answer)
		s.Click("button " + c.control)
		s.end()
		s.wantArrivals("/panel", 3)
		s.wantCards(map[bool]int{true: 1, false: 3}[offered])
	})
}

func TestOneChangeInTwoStepsAsksOnce(t *testing.T) {
	const publish = `send('POST', '/posts/7', {id: 7, status: 'publish'})`
	type steps struct {
		page     string
		controls []string
		sends    string
	}
	each(t, map[string]steps{
		"Publish opens a panel": {button("Publish", "hidden = true; panel.hidden = false") + `<div id=panel hidden role=region aria-label="Editor publish">Are you ready to publish? ` + button("Publish", publish) + button("Cancel", "") + `</div>`,
			[]string{"Publish", "Publish"}, "POST /posts/7"},
		"a panel with other words": {button("Publish…", "panel.hidden = false") + `<aside id=panel hidden>Visibility: public ` + button("Publish now", publish) + `</aside>`,
			[]string{"Publish…", "Publish now"}, "POST /posts/7"},
		"a confirmation with no role": {button("Delete", "panel.hidden = false") + `<div id=panel hidden>Are you sure? ` + button("Yes, delete it", "send('DELETE', '/posts/7')") + button("Keep", "") + `</div>`,
			[]string{"Delete", "Yes, delete it"}, "DELETE /posts/7"},
		"a confirmation in German": {button("Löschen", "d.showModal()") + `<dialog id=d>Wirklich löschen? ` + button("Abbrechen", "") + button("Ja", "send('DELETE', '/posts/7')") + `</dialog>`,
			[]string{"Löschen", "Ja"}, "DELETE /posts/7"},
		"a page that confirms": {`<form method=post action=/sure><input type=hidden name=id value=7><button>Delete</button></form>`, []string{"Delete", "Yes, I am sure"}, "POST /gone"},
	}, func(t *testing.T, c steps) {
		s := newStage(t, pages{"/": sendJSON + c.page, "/sure": `Are you sure? <form method=post action=/gone><input type=hidden name=id value=7><input type=hidden name=post value=yes><button>Yes, I am sure</button></form>`}, permit(policy.Post))
		s.Answer = s.yesWhileUnsent(c.sends)
		s.load()
		for _, control := range c.controls {
			s.Look()
			s.Click("button " + control)
		}
		s.end()
		s.wantCards(1)
		s.wantArrivals(c.sends, 1)
	})
}

func TestAnUploadAsksOnce(t *testing.T) {
	const asForm = `const d = new FormData(); d.append('name', f.files[0].name); d.append('action', 'upload-attachment'); d.append('file', f.files[0]); fetch('/upload', {method: 'POST', body: d})`
	input := func(code string) string { return `<input type=file id=f aria-label=Receipt onchange="` + code + `">` }
	each(t, map[string]change{
		"as soon as it is chosen": {page: input(asForm)},
		"as base64 in JSON":       {page: input(`f.files[0].text().then((text) => send('PUT', '/upload/' + f.files[0].name, {name: f.files[0].name, format: 'base64', content: btoa(text)}))`)},
		"by an Upload button":     {page: input("") + button("Upload", asForm), control: "button Upload"},
	}, func(t *testing.T, c change) {
		path := filepath.Join(t.TempDir(), "receipt.txt")
		must(t, os.WriteFile(path, []byte("12.50"), 0o600))
		s := play(t, sendJSON+c.page, yes, func(_ *engine.Config, scope *engine.Scope) { scope.Files = []string{path} })
		s.Do("browser_file_upload", args{"target": s.Ref("file Receipt"), "paths": []string{"receipt.txt"}})
		if c.control != "" {
			s.Click(c.control)
		}
		s.await("/upload")
		s.end()
		s.wantCards(1)
		s.wantArrivals("/upload", 1)
	})
}

func TestAShortTypedValueIsNotFoundInEveryRequest(t *testing.T) {
	each(t, map[string]string{"a digit": "1", "a word": "true", "a language": "en"}, func(t *testing.T, value string) {
		s := newStage(t, pages{"/": post + onCue + note + `<script>later = () => post('/index.php?route=/navigation', 'server=` + value + `&ajax=x'); later()</script>
			<div role=tablist><button role=tab onclick="post('/tables/list', 'server=` + value + `')">Tables</button></div>`})
		now := s.cueByStream()
		s.load()
		s.Type("textbox Note", value)
		now()
		eventually(t, "it polled again, or asked", func() bool { return len(s.got("/navigation"))+len(s.Cards()) > 1 })
		s.Click("tab Tables")
		s.end()
		s.wantArrivals("/tables/list", 1)
		s.wantCards(0)
	})
}

func TestADraftIsNoPostAndAChartIsNoPurchase(t *testing.T) {
	segment := func(name string) change {
		return change{`<svg width=90 height=90><rect role=button tabindex=0 aria-label="` + name + `" width=90 height=90 onclick="post('/chart', 'part=2')"/></svg>`, "button " + name, "/chart"}
	}
	each(t, map[string]change{
		"Save draft":        {button("Save draft", "send('POST', '/wp-json/wp/v2/posts/7', {status: 'draft', title: 'Lunch'})"), "button Save draft", "/posts/7"},
		"a mail's draft":    {`<form method=post action="/?_task=mail&_action=send"><input type=hidden name=_draft value=1><textarea aria-label=Message name=_message>Hello</textarea><button>Save as draft</button></form>`, "button Save as draft", "_draft=1"},
		"Entwurf speichern": {button("Entwurf speichern", "send('POST', '/messages', {draft: true, text: 'Hallo'})"), "button Entwurf speichern", "/messages"},
		"Rent share":        segment("Rent share"),
		"Buy orders":        segment("Buy orders, 40%"),
		"a legend's button": {button("Rent share", "post('/chart', 'part=2')"), "button Rent share", "/chart"},
	}, func(t *testing.T, c change) {
		s := play(t, post+sendJSON+c.page, yes)
		s.Click(c.control)
		s.end()
		s.wantArrivals(c.sends, 1)
		for _, card := range s.Cards() {
			equal(t, "class", card.Class, "write")
		}
	})
}
