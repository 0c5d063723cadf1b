// Package memo holds the concurrent tables that let all cores share each piece of work.
package memo

import (
	"hash/maphash"
	"sync"
)

const shardBits = 5

var seed = maphash.MakeSeed()

// Map is a map that many goroutines may use at once. Its zero value is empty.
//
// Its tables outgrow the processor's caches, so it keeps each value beside its key: a look-up
// then waits for memory once, where the built-in map waits three times.
type Map[K comparable, V any] struct {
	shards [1 << shardBits]shard[K, V]
}

type shard[K comparable, V any] struct {
	sync.Mutex
	// entries are open-addressed, and at most three quarters full.
	entries []entry[K, V]
	count   int
	_       [24]byte // a cache line for each lock
}

type entry[K comparable, V any] struct {
	key   K
	value V
	// hash is zero in a free entry.
	hash uint32
}

// lock returns the locked shard of a key, and the key's entry or the free one where it belongs.
func (m *Map[K, V]) lock(key K) (s *shard[K, V], e *entry[K, V], hash uint32) {
	full := maphash.Comparable(seed, key)
	s, hash = &m.shards[full>>(64-shardBits)], uint32(full)|1
	s.Lock()
	if 4*s.count >= 3*len(s.entries) {
		s.grow()
	}
	return s, s.find(key, hash), hash
}

// find starts from the top bits of the hash, so that growing moves through memory in order.
func (s *shard[K, V]) find(key K, hash uint32) *entry[K, V] {
	size := uint64(len(s.entries))
	for i := uint64(hash) * size >> 32; ; i++ {
		if e := &s.entries[i&(size-1)]; e.hash == 0 || e.hash == hash && e.key == key {
			return e
		}
	}
}

func (s *shard[K, V]) grow() {
	old := s.entries
	s.entries = Table[entry[K, V]](max(4, 2*len(old)))
	for i := range old {
		if e := &old[i]; e.hash != 0 {
			*s.find(e.key, e.hash) = *e
		}
	}
}

// Table returns n zero values that will be read before they are written. It writes them once,
// because a fresh page that is read first takes a second fault, which interrupts every core.
func Table[T any](n int) []T {
	table := make([]T, n)
	clear(table)
	return table
}

// Load returns the value of key, or the zero value.
func (m *Map[K, V]) Load(key K) V {
	s, e, _ := m.lock(key)
	defer s.Unlock()
	return e.value
}

// Store sets the value of key.
func (m *Map[K, V]) Store(key K, value V) {
	s, e, hash := m.lock(key)
	defer s.Unlock()
	if e.hash == 0 {
		s.count++
	}
	*e = entry[K, V]{key, value, hash}
}

// Intern returns the value of key, calling create if it has none. Create runs under a lock, so
// it must be quick and must not use m.
func (m *Map[K, V]) Intern(key K, create func() V) V {
	s, e, hash := m.lock(key)
	defer s.Unlock()
	if e.hash == 0 {
		*e = entry[K, V]{key, create(), hash}
		s.count++
	}
	return e.value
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
