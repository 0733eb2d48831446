package guard

import (
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"github.com/chaperone/chaperone/agent/engine"
)

// Pages whose every input is a message on a socket.

// dashboard sends its widgets' state as protobuf, for its first view and after each input. It reports each press by a GET too.
const dashboard = `<script>const field = (n, list) => [n << 3 | 2, list.length, ...list];
	const rerun = (widget) => s.send(new Uint8Array(field(11, [...field(1, []), ...field(2, widget ? field(1, [...field(1, bytes('$$ID-' + widget)), 16, 1]) : [])])));
	const pressed = (widget) => { new Image().src = '/pressed-' + widget.slice(0, 2) + '.png'; rerun(widget) }; hello = () => rerun()</script>` + socket +
	`<button onclick="pressed('a1f3')">North</button><button onclick="pressed('b2e4')">Recalculate</button><button onclick="pressed('c3d5')">Save</button>
	<label><input type=checkbox onchange="pressed('d4c6')">Paid</label>`

func TestAServerDrivenPageAsksBeforeTheInput(t *testing.T) {
	each(t, map[string]change{
		"a button with no verb": {control: "button Recalculate", sends: "b2"},
		"Save":                  {control: "button Save", sends: "c3"},
		"a checkbox":            {control: "checkbox Paid", sends: "d4"},
	}, func(t *testing.T, c change) {
		s := play(t, dashboard, onlyReadsOr(yes), withoutProfiles)
		s.Click("button North")
		s.Answer = no
		lacks(t, s.Refused("browser_click", args{"target": s.Ref(c.control)}), "reloaded")
		s.wantArrivals("/pressed-"+c.sends, 0)
		s.wantArrivals("ID-"+c.sends, 0)
		s.Answer = yes
		s.Click(c.control)
		s.end()
		s.wantArrivals("ID-"+c.sends, 1)
		s.wantCards(3)
	})
}

func TestAControlThatOnlyLooksIsAskedAboutOnce(t *testing.T) {
	t.Parallel()
	s := play(t, dashboard, onlyReadsOr(no), withoutProfiles)
	for range 2 {
		s.Click("button North")
		s.Click("button Recalculate")
	}
	s.later(no)
	s.Click("button North")
	s.Click("button Recalculate")
	s.wantCards(2)
	s.Refused("browser_click", args{"target": s.Ref("button Save")})
	s.end()
	s.wantArrivals("ID-a1f3", 3)
	s.wantArrivals("ID-b2e4", 3)
	s.wantArrivals("ID-c3d5", 0)
}

func TestATerminalAsksOnceForEachLine(t *testing.T) {
	type terminal struct {
		frame  string
		slowly bool
	}
	each(t, map[string]terminal{
		"keys in JSON":           {`JSON.stringify(['stdin', keys])`, true},
		"typed at once":          {`JSON.stringify(['stdin', keys])`, false},
		"bare keys":              {`keys`, true},
		"bytes behind a command": {`new Uint8Array([0, ...bytes(keys)])`, true},
	}, func(t *testing.T, c terminal) {
		s := play(t, socket+`<script>const press = (keys) => s.send(`+c.frame+`)</script><div class=xterm><textarea class=xterm-helper-textarea aria-label="Terminal input"
			oninput="[...value].forEach(press); value = ''" onkeydown="if (event.key == 'Enter') { event.preventDefault(); press('\r') }"></textarea></div>`, nil)
		s.Answer = onlyTheFirst(s.Run)
		line := func(text string) args {
			return args{"target": s.Ref("textbox Terminal input"), "text": text, "submit": true, "slowly": c.slowly}
		}
		s.Do("browser_type", line("ls ~"))
		has(t, told(s.Try("browser_type", line("rm ZZ"))), "denied")
		s.end()
		s.wantArrivals("~", 1)
		s.wantArrivals("Z", 0)
		equal(t, "messages", len(s.messages), "5")
		if s.wantCards(2); len(s.Cards()) == 2 {
			has(t, shown(s.Cards()[0]), "ls ~")
			has(t, shown(s.Cards()[1]), "rm ZZ")
		}
	})
}

// stuckLog is a log whose writers wait while it is locked.
type stuckLog struct{ sync.RWMutex }

func (l *stuckLog) Write(line []byte) (int, error) {
	l.RLock()
	defer l.RUnlock()
	return len(line), nil
}

func TestMessagesAreStillHeldAfterTheDaemonStalls(t *testing.T) {
	t.Parallel()
	var log stuckLog
	// The page's clock ends the stall, through a socket's handshake, which waits for no ruling.
	s := newStage(t, pages{"/": socket + onCue + button("Left", "s.send('move 7')") +
		`<script>later = () => { s.send('ping'); setTimeout(() => new WebSocket('/wake'), 13000) }</script>`},
		func(config *engine.Config, _ *engine.Scope) {
			// With no folder for its trace, the gate logs a warning at every step.
			config.GateTraces, config.Logger = filepath.Join(t.TempDir(), "missing"), slog.New(slog.NewTextHandler(&log, nil))
		})
	now := s.cueByStream()
	s.Answer = no
	s.load()
	func() {
		log.Lock()
		defer log.Unlock()
		now()
		s.await("/wake")
		s.wantArrivals("ping", 0)
	}()
	s.await("ping")
	s.Refused("browser_click", args{"target": s.Ref("button Left")})
	s.end()
	s.wantCards(1)
	s.wantArrivals("move 7", 0)
}
