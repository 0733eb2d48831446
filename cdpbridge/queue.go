package cdpbridge

import (
	"context"
	"sync"
)

// queue is an unbounded FIFO, so that the socket's reader never waits for a consumer.
type queue[T any] struct {
	mu    sync.Mutex
	items []T
	err   error
	wake  chan struct{} // set while somebody waits
}

// push does nothing once the queue has ended.
func (q *queue[T]) push(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil {
		q.items = append(q.items, item)
		q.wakeAll()
	}
}

// end makes pop return err after the queued items. The first error stays.
func (q *queue[T]) end(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil {
		q.err = err
		q.wakeAll()
	}
}

func (q *queue[T]) wakeAll() {
	if q.wake != nil {
		close(q.wake)
		q.wake = nil
	}
}

func (q *queue[T]) pop(ctx context.Context) (T, error) {
	var none T
	for {
		q.mu.Lock()
		if len(q.items) > 0 {
			item := q.items[0]
			q.items[0], q.items = none, q.items[1:]
			q.mu.Unlock()
			return item, nil
		}
		if err := q.err; err != nil {
			q.mu.Unlock()
			return none, err
		}
		if q.wake == nil {
			q.wake = make(chan struct{})
		}
		wake := q.wake
		q.mu.Unlock()
		select {
		case <-wake:
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}
