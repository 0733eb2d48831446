package guard

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chaperone/chaperone/store"
)

// What cards, replies and the database say must be true, and hold no secret.

func TestAFieldIsSecretByItsTypeWhateverItsName(t *testing.T) {
	const secret = "Zq7vK2-horse"
	form := func(field, more string) string {
		return `<form method=post action=/in ` + more + `><input aria-label=User name=u value=ann><input aria-label=Yours name=pw id=pw ` + field + `><button>Go on</button></form>`
	}
	byScript := func(code string) string {
		return `<input type=password aria-label=Yours id=pw>` + button("Go on", code)
	}
	each(t, map[string]string{
		"a form":                 form("type=password", ""),
		"multipart":              form("type=password", "enctype=multipart/form-data"),
		"shown, by autocomplete": form("autocomplete=current-password", ""),
		"a one-time code":        form("autocomplete='section-a one-time-code'", ""),
		"JSON, under a new name": byScript("send('POST', '/in', {u: 'ann', x: pw.value})"),
		"a positional argument":  byScript("send('POST', '/in', {id: 1, method: 'db.enter', params: ['ann', pw.value]})"),
		"cleared as it is sent":  byScript("const x = pw.value; pw.value = ''; send('POST', '/in', {x})"),
		"in the address":         byScript("post('/in?x=' + pw.value)"),
		"inside a longer value":  byScript("post('/in', {who: 'ann:' + pw.value})"),
		"over a socket":          socket + byScript("s.send(JSON.stringify({x: pw.value}))"),
	}, func(t *testing.T, page string) {
		// A password manager fills the field with no key being pressed.
		s := play(t, post+sendJSON+page+`<script>pw.value = atob('WnE3dksyLWhvcnNl')</script>`, yes)
		replies := s.Look() + s.Click("button Go on")
		s.end()
		s.wantArrivals(url.QueryEscape(secret), 1)
		s.wantCards(1)
		files, err := filepath.Glob(filepath.Join(filepath.Dir(s.Dir), "test.db*"))
		must(t, err)
		stored := ""
		for _, file := range files {
			content, err := os.ReadFile(file)
			must(t, err)
			stored += string(content)
		}
		has(t, stored, s.Scope.RunID)
		for where, text := range map[string]string{"a reply": replies, "the card": fmt.Sprint(s.Cards()), "the database": stored} {
			if strings.Contains(text, secret) {
				t.Errorf("the password is in %s", where)
			}
		}
	})
}

func TestTheReplySaysWhatWasSentBeforeANo(t *testing.T) {
	each(t, map[string]string{"after a request's card": "Next", "after a control's card": "Delete"}, func(t *testing.T, control string) {
		s := play(t, post+sendJSON+button(control, "post('/a', 'title=lunch').then(() => send('PUT', '/b', {role: 'admin'}))"), nil)
		s.Answer = onlyTheFirst(s.Run)
		reply := s.press("button " + control)
		s.end()
		s.wantArrivals("POST /a", 1)
		s.wantArrivals("PUT /b", 0)
		has(t, reply, "/a: the server answered 200", "PUT /b", "denied")
		lacks(t, strings.ToLower(reply), "nothing was sent", "nothing changed")
		outcomes := map[string]string{}
		for _, r := range audit(t, s.Run).Requests {
			outcomes[r.Method] = r.Outcome
		}
		equal(t, "the record", outcomes, "map[POST:sent PUT:denied]")
	})
}

func TestWhatWasApprovedAndNotSentIsSaidOnTheCardAndInTheReply(t *testing.T) {
	each(t, map[string]change{
		"the page sends nothing": {page: button("Delete", ""), control: "button Delete"},
		"the form stops itself":  {page: `<form method=post action=/w onsubmit="return false"><button>Save</button></form>`, control: "button Save"},
		"the page gives up": {
			button("Left", "const c = new AbortController(); later = () => { c.abort(); fetch('/gone') }; fetch('/w', {method: 'POST', body: 'change', signal: c.signal})"), "button Left", "/gone"},
		"the page leaves": {button("Left", "later = () => location = '/gone'; post('/w', 'change')"), "button Left", "/gone"},
	}, func(t *testing.T, c change) {
		s := newStage(t, pages{"/": post + onCue + c.page})
		now := s.cueByStream()
		s.Answer = func(card store.Approval) store.Decision {
			if c.sends != "" {
				now()
				s.await(c.sends)
			}
			return yes(card)
		}
		s.load()
		reply := s.press(c.control)
		s.end()
		s.wantArrivals("/w", 0)
		s.wantArrivals("change", 0)
		if !regexp.MustCompile(`(?i)not sent|sent nothing|given up|nothing was sent`).MatchString(reply) {
			t.Errorf("the reply does not say that it was not sent:\n%s", reply)
		}
		s.wantCards(1)
		for _, card := range audit(t, s.Run).Approvals {
			if card.Changed == "" {
				t.Errorf("the card is %s, and does not say that it was not sent", card.State)
			}
		}
	})
}

func TestACardWhoseWriteCameLateDoesNotSayItWasUnsent(t *testing.T) {
	t.Parallel()
	s := newStage(t, pages{"/": post + onCue + button("Delete", "later = () => post('/w/delete')")})
	now := s.cueByStream()
	s.Answer = yes
	s.load()
	s.Click("button Delete")
	now()
	s.await("POST /w")
	s.end()
	s.wantCards(1)
	for _, card := range audit(t, s.Run).Approvals {
		equal(t, "the card's remark", card.Changed, "")
	}
}
