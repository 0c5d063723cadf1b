package parallel

import "sync"

// Pool lends out workers, each to one goroutine at a time. Unlike a [sync.Pool] it loses none, so
// they can keep what they have learned or counted. Its zero value is empty.
type Pool[T any] struct {
	mu   sync.Mutex
	idle []*T
}

// Take returns an idle worker, or else a new one.
func (p *Pool[T]) Take(create func() *T) *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return create()
	}
	worker := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return worker
}

// Return takes a worker back.
func (p *Pool[T]) Return(worker *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, worker)
}

// All returns the workers, of which none may be out.
func (p *Pool[T]) All() []*T { return p.idle }
