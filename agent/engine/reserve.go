package engine

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/chaperone/chaperone/store"
)

// reserve takes budget and a slot. For a repeated key it returns the stored operation, and no func.
func (s *Session) reserve(ctx context.Context, r request) (store.Operation, func(), error) {
	for {
		s.engine.mu.Lock()
		freed := s.engine.slotFreed
		s.engine.mu.Unlock()
		stored, finished, err := s.tryReserve(ctx, r)
		if !errors.Is(err, store.ErrBusy) || r.impatient {
			return stored, finished, storeError(err)
		}
		select {
		case <-freed:
		case <-time.After(workLimit): // A lapsed lease frees its slot unannounced.
		case <-ctx.Done():
			return stored, nil, ctx.Err()
		}
	}
}

func (s *Session) tryReserve(ctx context.Context, r request) (store.Operation, func(), error) {
	e := s.engine
	limits := store.Limits{RunOperations: s.scope.MaxOperations, ActorSlots: e.config.ActorSlots, Lease: 2 * workLimit}
	if r.unmetered {
		limits.RunOperations = 0
	}
	// Nobody knows yet whether the text is meant for a secret field.
	want := store.Operation{RunID: s.scope.RunID, Actor: s.scope.Actor, Tool: r.Tool, Args: s.redactJSON(withoutText(r.Args)), IdempotencyKey: r.Key}
	e.mu.Lock()
	defer e.mu.Unlock()
	stored, duplicate, err := s.store.Reserve(ctx, want, limits)
	if err != nil {
		return stored, nil, err
	}
	if duplicate {
		if stored.Tool != want.Tool || string(stored.Args) != string(want.Args) {
			return stored, nil, fail(CodeInvalidInput, "that idempotency key was used for another call")
		}
		return stored, nil, nil
	}
	done := make(chan struct{})
	e.inFlight[stored.ID] = done
	return stored, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.inFlight, stored.ID)
		close(done)
		close(e.slotFreed)
		e.slotFreed = make(chan struct{})
	}, nil
}

// attach returns what a stored operation came to, and dispatches nothing.
func (e *Engine) attach(ctx context.Context, id string) (record, error) {
	e.mu.Lock()
	done := e.inFlight[id]
	e.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
			return record{}, ctx.Err()
		}
	}
	stored, err := e.config.Store.Operation(ctx, id)
	if err != nil {
		return record{}, err
	}
	kept := record{Result: Result{OperationID: id, Text: "That call was cut short."}}
	if len(stored.Result) > 0 {
		err = json.Unmarshal(stored.Result, &kept)
	}
	kept.Status = Status(stored.Status)
	return kept, err
}
