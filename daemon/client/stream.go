package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// Stream is a flow of events. It ends with the context that opened it, or with Close.
type Stream struct {
	ctx   context.Context
	body  io.Closer
	lines *bufio.Reader
}

func (c *Client) stream(ctx context.Context, method, path string, in any) (*Stream, error) {
	body, err := c.open(ctx, method, path, in)
	if err != nil {
		return nil, err
	}
	return &Stream{ctx, body, bufio.NewReader(body)}, nil
}

// FromNow makes Events skip the past.
const FromNow = -1

// Events streams the events that follow the one with the id after, of one run or, with "", of all.
func (c *Client) Events(ctx context.Context, runID string, after int64) (*Stream, error) {
	values := url.Values{"run": {runID}}
	if after != FromNow {
		values.Set("after", strconv.FormatInt(after, 10))
	}
	return c.stream(ctx, http.MethodGet, "/events?"+values.Encode(), nil)
}

// Next waits for the next event.
func (s *Stream) Next() (event Event, err error) {
	for {
		line, err := s.lines.ReadBytes('\n')
		if err != nil {
			return event, lost(s.ctx)
		}
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			return event, json.Unmarshal(data, &event)
		}
	}
}

// Close ends the stream.
func (s *Stream) Close() error { return s.body.Close() }

// Session is a run that the caller drives, a tool at a time. It lives as long as its Stream, which
// tells of the run's state and approvals; so a caller that dies leaves no tab behind.
type Session struct {
	*Stream
	RunID  string
	client *Client
}

// OpenSession starts a session, with the spec's Task as its title.
func (c *Client) OpenSession(ctx context.Context, spec Spec) (*Session, error) {
	stream, err := c.stream(ctx, http.MethodPost, "/sessions", spec)
	if err != nil {
		return nil, err
	}
	first, err := stream.Next()
	if err != nil {
		_ = stream.Close()
		return nil, err
	}
	return &Session{stream, first.RunID, c}, nil
}

// Call uses a tool. It blocks while a person decides; ending ctx withdraws the question.
func (s *Session) Call(ctx context.Context, tool ToolCall) (ToolResult, error) {
	return call[ToolResult](ctx, s.client, http.MethodPost, at("/sessions", s.RunID)+"/calls", tool)
}
