package runs

import (
	"slices"
	"sync"
)

// queue hands out slots in the order in which they were asked for.
type queue struct {
	mu      sync.Mutex
	free    int
	waiting []ticket
}

// ticket is closed when its holder has a slot.
type ticket chan struct{}

func (q *queue) join() ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := make(ticket)
	q.waiting = append(q.waiting, t)
	q.admit()
	return t
}

// leave gives up the ticket's place in line, or its slot.
func (q *queue) leave(t ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.waiting, t); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	} else if t != nil {
		q.free++
		q.admit()
	}
}

func (q *queue) admit() {
	for ; q.free > 0 && len(q.waiting) > 0; q.free-- {
		close(q.waiting[0])
		q.waiting = q.waiting[1:]
	}
}
