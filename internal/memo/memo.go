// Package memo holds the concurrent tables that let all cores share each piece of work.
package memo

import (
	"hash/maphash"
	"sync"
)

const shardCount = 64

var seed = maphash.MakeSeed()

// Map is a map that many goroutines may use at once. Its zero value is empty.
type Map[K comparable, V any] struct {
	shards [shardCount]shard[K, V]
}

type shard[K comparable, V any] struct {
	sync.Mutex
	values map[K]V
	_      [48]byte // a cache line for each lock
}

func (m *Map[K, V]) lock(key K) *shard[K, V] {
	s := &m.shards[maphash.Comparable(seed, key)%shardCount]
	s.Lock()
	if s.values == nil {
		s.values = map[K]V{}
	}
	return s
}

// Load returns the value of key, or the zero value.
func (m *Map[K, V]) Load(key K) V {
	s := m.lock(key)
	defer s.Unlock()
	return s.values[key]
}

// Store sets the value of key.
func (m *Map[K, V]) Store(key K, value V) {
	s := m.lock(key)
	defer s.Unlock()
	s.values[key] = value
}

// Intern returns the value of key, calling create if it has none. Create runs under a lock, so
// it must be quick and must not use m.
func (m *Map[K, V]) Intern(key K, create func() V) V {
	s := m.lock(key)
	defer s.Unlock()
	value, ok := s.values[key]
	if !ok {
		value = create()
		s.values[key] = value
	}
	return value
}

// Once is a map whose values are slow to compute. Its zero value is empty.
type Once[K comparable, V any] struct {
	values Map[K, *onceValue[V]]
}

type onceValue[V any] struct {
	once  sync.Once
	value V
}

// Get returns the value of key. The first caller computes it, and others for that key wait.
func (o *Once[K, V]) Get(key K, compute func() V) V {
	v := o.values.Intern(key, func() *onceValue[V] { return new(onceValue[V]) })
	v.once.Do(func() { v.value = compute() })
	return v.value
}
