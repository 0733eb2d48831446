package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/chaperone/chaperone/daemon/client"
	"github.com/chaperone/chaperone/store"
)

const (
	eventBatch     = 200
	keepAliveEvery = 15 * time.Second
)

func (s *Server) events(ctx context.Context, r request) (any, error) {
	runID, err := s.runParameter(ctx, r)
	if err != nil {
		return nil, err
	}
	after, err := s.Store.LastEventID(ctx)
	if err != nil {
		return nil, err
	}
	if after, err = r.number("after", after); err != nil {
		return nil, err
	}
	if last, err := strconv.ParseInt(r.Header.Get("Last-Event-ID"), 10, 64); err == nil {
		after = last
	}
	release, err := s.limits.stream(r.caller.Name)
	if err != nil {
		return nil, err
	}
	defer release()
	s.stream(ctx, r, runID, after, func(store.Event) bool { return true })
	return streamed{}, nil
}

// stream sends the wanted events until the caller leaves or its token is revoked.
func (s *Server) stream(ctx context.Context, r request, runID string, after int64, wanted func(store.Event) bool) {
	r.w.Header().Set("Content-Type", "text/event-stream")
	keepAlive := time.NewTicker(keepAliveEvery)
	defer keepAlive.Stop()
	for {
		changed := s.Store.Changed()
		events, err := s.Store.Events(ctx, after, runID, eventBatch)
		if _, tokenErr := s.Tokens.Identify(ctx, r.Request); err != nil || tokenErr != nil {
			return
		}
		for _, event := range events {
			if after = event.ID; wanted(event) && s.send(ctx, r.w, event) != nil {
				return
			}
		}
		if http.NewResponseController(r.w).Flush() != nil {
			return
		}
		if len(events) == eventBatch {
			continue
		}
		select {
		case <-changed:
		case <-keepAlive.C:
			fmt.Fprint(r.w, ": still here\n\n")
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) send(ctx context.Context, w http.ResponseWriter, stored store.Event) error {
	event, err := s.withRecord(ctx, stored)
	if errors.Is(err, store.ErrNotFound) {
		event = client.Event{Event: stored}
	} else if err != nil {
		return err
	}
	data, err := json.Marshal(event)
	if err == nil {
		_, err = fmt.Fprintf(w, "id: %d\nevent: %s\ndata: %s\n\n", event.ID, event.Type, data)
	}
	return err
}

func (s *Server) withRecord(ctx context.Context, stored store.Event) (client.Event, error) {
	event := client.Event{Event: stored}
	switch stored.Type {
	case store.EventRun:
		run, err := s.Store.Run(ctx, stored.Subject)
		event.Run = &run
		return event, err
	case store.EventApproval:
		card, err := s.Store.Approval(ctx, stored.Subject)
		event.Approval = &card
		return event, err
	case store.EventStep:
		id, _ := strconv.ParseInt(stored.Subject, 10, 64)
		steps, err := s.Store.Steps(ctx, stored.RunID, id-1, 1)
		if len(steps) == 1 {
			event.Step = &steps[0]
		}
		return event, err
	}
	return event, nil
}
