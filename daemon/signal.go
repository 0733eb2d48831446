package daemon

import "sync"

// signal wakes any number of listeners. Its zero value is ready.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// changed returns a channel that the next announce closes.
func (s *signal) changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
