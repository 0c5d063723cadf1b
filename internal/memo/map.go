package memo

import "sync"

// Map is a typed [sync.Map] whose values never change.
type Map[K comparable, V any] struct {
	values   sync.Map
	creating sync.Mutex
}

// Intern returns the value of key, calling create if it has none. Create runs once for a key and
// under a lock, so it must be quick and must not use m.
func (m *Map[K, V]) Intern(key K, create func() V) V {
	if value, ok := m.values.Load(key); ok {
		return *value.(*V)
	}
	m.creating.Lock()
	defer m.creating.Unlock()
	value, ok := m.values.Load(key)
	if !ok {
		value = new(create())
		m.values.Store(key, value)
	}
	return *value.(*V)
}

// Once is a map whose values are slow to compute.
type Once[K comparable, V any] struct{ values sync.Map }

// Get returns the value of key. The first caller computes it, and others for that key wait.
func (o *Once[K, V]) Get(key K, compute func() V) V {
	value, ok := o.values.Load(key)
	if !ok {
		value, _ = o.values.LoadOrStore(key, new(Lazy[V]))
	}
	return *value.(*Lazy[V]).Get(compute)
}

// Lazy is a value that is computed when it is first asked for.
type Lazy[T any] struct {
	once  sync.Once
	value T
}

// Get returns the value. The first caller computes it, and others wait.
func (l *Lazy[T]) Get(compute func() T) *T {
	l.once.Do(func() { l.value = compute() })
	return &l.value
}
