package memo

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
)

var seed = maphash.MakeSeed()

// Map is a map whose values never change.
type Map[K comparable, V any] struct {
	index   Index
	entries Array[entry[K, V]]
	count   atomic.Uint32
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

// Intern returns the value of key, calling create if it has none. Create runs under a lock, so
// it must be quick and must not use m.
func (m *Map[K, V]) Intern(key K, create func() V) V {
	return *m.place(key, func(value *V) { *value = create() })
}

// place returns where the value of key lies. Fill sets up a new one.
func (m *Map[K, V]) place(key K, fill func(*V)) *V {
	add := func() uint32 {
		number := m.count.Add(1) - 1
		e := m.entries.At(number)
		e.key = key
		fill(&e.value)
		return number
	}
	for hash := maphash.Comparable(seed, key); ; hash++ {
		if e := m.entries.Get(m.index.Intern(hash, add)); e.key == key {
			return &e.value
		}
	}
}

// Once is a map whose values are slow to compute.
type Once[K comparable, V any] struct{ values Map[K, Lazy[V]] }

// Get returns the value of key. The first caller computes it, and others for that key wait.
func (o *Once[K, V]) Get(key K, compute func() V) V {
	return *o.values.place(key, func(*Lazy[V]) {}).Get(compute)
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
