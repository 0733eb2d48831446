package engine

import (
	"net/http"
	"slices"
	"time"

	"github.com/chaperone/chaperone/cdpbridge/browser"
	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

const (
	maxHeld   = 50
	maxTyped  = 200
	maxShapes = 1000
)

// writes is the state of the write gate. The guard's lock guards it.
type writes struct {
	typed []string
	// addressed are the values in the address that the agent last opened.
	addressed []string
	// pressed is the name of the control last activated.
	pressed              string
	selfSent, markedRead map[string]bool
	held                 []heldRequest
	// denied keeps a page that retries from asking again, until the agent's next input.
	denied map[string]bool
	// sent holds the shown digests of approved writes, to warn of a repeat.
	sent   map[string]bool
	cover  *cover
	grants []grant
	// flights are approved writes that the server has not answered.
	flights map[*flight]bool
	// lostReply is an approved write whose answer will never come.
	lostReply string
	landed    chan struct{}
	withdrawn int
	tally     tally
}

func newWrites() writes {
	return writes{
		selfSent: map[string]bool{}, markedRead: map[string]bool{}, denied: map[string]bool{}, sent: map[string]bool{},
		flights: map[*flight]bool{}, landed: make(chan struct{}, 1),
	}
}

type heldRequest struct {
	*browser.Request
	parsed policy.Parsed
	ruling policy.Ruling
}

// grant lets out one request that a person saw.
type grant struct {
	approvalID string
	digest     string
	// shown, if set, also matches the same request made afresh.
	shown string
	until time.Time
}

func (g *guard) ruleOnWrite(r *browser.Request, p policy.Parsed, reach policy.Reach) browser.Ruling {
	// What a page says it will send is judged again when it does. A socket's message is never seen again.
	leaving := !r.Parked || r.Kind == browser.Message
	plain := r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions

	g.mu.Lock()
	ruling := g.judge(r, p, reach)
	approvalID, outcome := "", ""
	switch ruling.Action {
	case policy.Pass:
		if !plain && leaving {
			outcome = store.OutcomePassed
			if !r.AfterInput && len(g.selfSent) < maxShapes {
				g.selfSent[p.Shape()] = true
			}
		}
	case policy.Drop:
		outcome = store.OutcomeDropped
	default:
		if approvalID = g.approvalFor(r, p, ruling.Class, leaving); approvalID != "" {
			break
		}
		if g.denied[p.Shape()] || len(g.held) >= maxHeld {
			outcome, ruling.Reason = store.OutcomeDenied, "sent again after it was turned down, or one of too many"
			break
		}
		g.held = append(g.held, heldRequest{r, p, ruling})
		g.mu.Unlock()
		return browser.Ruling{Verdict: browser.Hold}
	}
	g.mu.Unlock()

	listing := store.Request{Method: r.Method, URL: r.URL, Outcome: outcome, Reason: ruling.Reason, ApprovalID: approvalID}
	if approvalID != "" && leaving {
		return g.letOut(r, p, listing)
	}
	if outcome != "" {
		g.list(listing)
	}
	if outcome == store.OutcomeDropped || outcome == store.OutcomeDenied {
		return browser.Ruling{Verdict: browser.Block}
	}
	return browser.Ruling{Verdict: browser.Pass}
}

// judge must be called under the lock.
func (g *guard) judge(r *browser.Request, p policy.Parsed, reach policy.Reach) policy.Ruling {
	if g.signsIn(r, p, reach) {
		return policy.Ruling{Action: policy.Pass, Class: policy.Read, Reason: "a sign-in through a companion host"}
	}
	if r.Incomplete {
		return policy.Ruling{Action: policy.Hold, Class: policy.Stricter(policy.Write, policy.JudgeRequest(p, policy.Traffic{AfterInput: true}).Class), Reason: "Chrome could not show what this request sends"}
	}
	return policy.JudgeRequest(p, policy.Traffic{
		AfterInput: r.AfterInput || (r.Kind == browser.Navigation && r.Method == http.MethodGet),
		Typed:      g.typed,
		Addressed:  g.addressed,
		Pressed:    g.pressed,
		SelfSent:   func(shape string) bool { return g.selfSent[shape] },
		MarkedRead: func(shape string) bool { return g.markedRead[shape] },
	})
}

// signsIn recognises the posts by which a site and its sign-in provider hand a session to each other.
func (g *guard) signsIn(r *browser.Request, p policy.Parsed, reach policy.Reach) bool {
	fromCompanion := g.destinations().Reach(policy.Request{Method: http.MethodGet, URL: r.PageURL, Kind: policy.Navigation}) == policy.Companion
	typed := func(f policy.Field) bool { return slices.Contains(g.typed, f.Value) }
	return (reach == policy.Companion || fromCompanion) && p.IsSignIn() && !slices.ContainsFunc(p.Fields, typed)
}

// approvalFor finds the approval that a write goes by, and uses it up if the write is leaving.
func (g *guard) approvalFor(r *browser.Request, p policy.Parsed, class policy.Class, leaving bool) string {
	c, id := g.cover, ""
	digest, shown := p.Digest(), p.ShownDigest()
	if i := slices.IndexFunc(g.grants, func(one grant) bool {
		return (one.digest == digest || one.shown == shown) && time.Now().Before(one.until)
	}); i >= 0 {
		id = g.grants[i].approvalID
		if leaving {
			g.grants = slices.Delete(g.grants, i, i+1)
		}
	} else if c != nil && c.admits(r, p, class) {
		id = c.approvalID
	}
	if c != nil && id != "" && leaving {
		// A retry with a fresh token or cache buster is the same write.
		c.sent[shown] = true
		if r.Chain != "" {
			c.chains[r.Chain] = true
		}
	}
	return id
}

func (g *guard) beginCover(c *cover, grants ...grant) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.sent, c.chains = map[string]bool{}, map[string]bool{}
	g.cover, g.grants = c, append(g.grants, grants...)
}

// endCover reports whether an approved action or request is left with no known outcome.
func (g *guard) endCover() (unanswered bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.cover
	g.cover = nil
	g.grants = slices.DeleteFunc(g.grants, func(one grant) bool { return one.shown == "" })
	return c != nil && !c.answered || len(g.flights) > 0 || g.lostReply != ""
}

// coverUsed reports whether the open cover has let anything out.
func (g *guard) coverUsed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.cover != nil && len(g.cover.sent) > 0
}

// redoGrant returns the approval of a request that the agent may make afresh, if there is one.
func (g *guard) redoGrant() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.grants = slices.DeleteFunc(g.grants, func(one grant) bool { return time.Now().After(one.until) })
	if len(g.grants) == 0 {
		return ""
	}
	return g.grants[0].approvalID
}

// noteInput records what the agent put into the page, which no request of the page's own may carry.
func (g *guard) noteInput(pressed string, values ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.denied)
	g.pressed = pressed
	for _, value := range values {
		if value != "" && !slices.Contains(g.typed, value) {
			g.typed = append(g.typed[max(0, len(g.typed)-maxTyped+1):], value)
		}
	}
}

func (g *guard) noteAddress(values []string) {
	g.noteInput("")
	g.mu.Lock()
	defer g.mu.Unlock()
	g.addressed = values
}

func (g *guard) repeats(h heldRequest) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.sent[h.parsed.ShownDigest()]
}

func (g *guard) markRead(shape string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.markedRead[shape] = true
}

func (g *guard) takeHeld() []heldRequest {
	g.mu.Lock()
	defer g.mu.Unlock()
	held := g.held
	g.held = nil
	return held
}

// deny fails held requests in their page.
func (g *guard) deny(held []heldRequest, approvalID, why string) {
	g.mu.Lock()
	for _, h := range held {
		g.denied[h.parsed.Shape()] = true
	}
	g.mu.Unlock()
	for _, h := range held {
		h.Reject()
		g.list(store.Request{Method: h.Method, URL: h.URL, Outcome: store.OutcomeDenied, Reason: why, ApprovalID: approvalID})
	}
}

// withdraw closes the gate on all that waits or was granted.
func (g *guard) withdraw(why string) {
	g.deny(g.takeHeld(), "", why)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.grants = nil
	g.withdrawn++
	if g.cover != nil {
		g.cover.class = policy.Read
	}
}

// withdrawals counts the times that the gate was closed, each of which voids an earlier yes.
func (g *guard) withdrawals() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.withdrawn
}

func (g *guard) holding() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.held) > 0
}
