package model

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

type failing struct {
	Model
	err      error
	attempts []time.Time
}

func (f *failing) Generate(context.Context, Request) (Response, error) {
	f.attempts = append(f.attempts, time.Now())
	return Response{}, f.err
}

func TestRetriesAreBoundedAndWaitAsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &failing{err: &Error{Cause: Transient, Message: "busy", RetryAfter: 20 * time.Second}}
		_, err := WithRetries(f).Generate(t.Context(), Request{})
		if err.Error() != "busy (tried 5 times)" || len(f.attempts) != 5 || f.attempts[1].Sub(f.attempts[0]) != 20*time.Second {
			t.Fatalf("%v after %v", err, f.attempts)
		}
	})
}

func TestRetriesEndWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &failing{err: &Error{Cause: Transient, RetryAfter: 20 * time.Second}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := WithRetries(f).Generate(ctx, Request{}); !errors.Is(err, context.DeadlineExceeded) || len(f.attempts) != 1 {
			t.Fatalf("%v after %v", err, f.attempts)
		}
	})
}

func TestUnknownPricesStayUnknown(t *testing.T) {
	for name, known := range map[string]bool{"openai/gpt-5-2025-08-07": true, "openai/gpt-5-pro": false, "compat/gpt-5": false, "anthropic/claude-opus-5-9": false} {
		if _, got := (Info{Price: ListPrice(name)}).Cost(Usage{Input: 1}); got != known {
			t.Errorf("%s: known = %v", name, got)
		}
	}
}
