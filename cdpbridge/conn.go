package cdpbridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/gorilla/websocket"
)

const (
	// maxMessageBytes is told to the extension, which fails a larger reply instead of sending it.
	maxMessageBytes  = 32 << 20
	defaultHeartbeat = 5 * time.Second
	// One more than the extension allows, so that it has locked down by the time this end gives up.
	missedBeats = 5
)

var pingMessage = []byte(`{"type":"ping"}`)

// conn is one authenticated socket. Its calls and groups end with it.
type conn struct {
	bridge    *Bridge
	socket    *websocket.Conn
	hello     hello
	ctx       context.Context
	cancel    context.CancelFunc
	outbox    queue[[]byte]
	workers   sync.WaitGroup
	lastID    atomic.Int64
	qualified atomic.Bool

	mu      sync.Mutex
	pending map[int64]*Pending
	groups  map[string]*Group
}

func newConn(b *Bridge, socket *websocket.Conn, h hello) *conn {
	ctx, cancel := context.WithCancel(b.ctx)
	return &conn{
		bridge: b, socket: socket, hello: h, ctx: ctx, cancel: cancel,
		pending: map[int64]*Pending{}, groups: map[string]*Group{},
	}
}

func (c *conn) alive() bool { return c.ctx.Err() == nil }

// serve reads until the socket fails, and returns why.
func (c *conn) serve() error {
	defer c.workers.Wait()
	defer c.close()
	c.workers.Go(c.write)
	c.socket.SetReadLimit(maxMessageBytes)
	for {
		if err := c.socket.SetReadDeadline(time.Now().Add(missedBeats * c.bridge.heartbeat)); err != nil {
			return err
		}
		_, data, err := c.socket.ReadMessage()
		if err != nil {
			return err
		}
		var m message
		if err := Decode(data, &m); err != nil {
			return fmt.Errorf("unreadable message: %w", err)
		}
		c.route(&m)
	}
}

func (c *conn) write() {
	defer c.close()
	for {
		data, err := c.outbox.pop(c.ctx)
		if err != nil || c.socket.WriteMessage(websocket.TextMessage, data) != nil {
			return
		}
	}
}

func (c *conn) route(m *message) {
	switch m.Type {
	case typePing:
		c.outbox.push(pingMessage)
	case typeCall:
		c.workers.Go(func() { c.outbox.push(c.answer(m)) })
	case typeReply:
		c.mu.Lock()
		p := c.pending[m.ID]
		delete(c.pending, m.ID)
		c.mu.Unlock()
		if p != nil {
			p.settle(m)
		}
	case typeEvent:
		c.mu.Lock()
		g := c.groups[m.Group]
		c.mu.Unlock()
		if g != nil {
			g.deliver(Event{
				Kind: m.Kind, Tab: m.Tab, Session: m.Session, Method: m.Method, Params: m.Params,
				Reason: m.Reason, Opener: m.Opener, URL: m.URL,
			})
		}
	}
}

// answer handles a request from one of the extension's pages.
func (c *conn) answer(m *message) []byte {
	handle := c.bridge.config.Handle
	if handle == nil {
		return errorMessage(m.ID, errors.New("this program takes no requests from the extension"))
	}
	arguments := json.RawMessage(m.Args)
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	result, err := handle(c.ctx, c.hello.ID, m.Name, arguments)
	if err != nil {
		return errorMessage(m.ID, err)
	}
	reply, err := resultMessage(typeReply, m.ID, result)
	if err != nil {
		return errorMessage(m.ID, err)
	}
	return reply
}

// close fails every call and ends every group. It may be called more than once.
func (c *conn) close() {
	c.cancel()
	_ = c.socket.Close()
	c.outbox.end(ErrDisconnected)
	c.mu.Lock()
	pending, groups := c.pending, c.groups
	c.pending, c.groups = nil, nil
	c.mu.Unlock()
	for _, p := range pending {
		p.fail(ErrDisconnected)
	}
	for _, g := range groups {
		g.end(ErrDisconnected)
	}
}

// start queues a call to one of the extension's operations.
func (c *conn) start(name string, a args) *Pending {
	p := &Pending{method: name, done: make(chan struct{})}
	if a.Method != "" {
		p.method = a.Method
	}
	id := c.lastID.Add(1)
	data, err := jsonv2.Marshal(callMessage{Type: typeCall, ID: id, Name: name, Args: a}, tolerant)
	if err != nil {
		p.fail(fmt.Errorf("encoding %s: %w", p.method, err))
		return p
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending == nil {
		p.fail(ErrDisconnected)
		return p
	}
	c.pending[id] = p
	c.outbox.push(data)
	return p
}

// call sends nothing if ctx has ended already.
func (c *conn) call(ctx context.Context, name string, a args, result any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.start(name, a).Wait(ctx, result)
}

func (c *conn) addGroup(g *Group) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.groups == nil {
		return ErrDisconnected
	}
	c.groups[g.id] = g
	return nil
}

func (c *conn) removeGroup(g *Group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.groups, g.id)
}
