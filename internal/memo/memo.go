// Package memo holds the concurrent tables that let all cores share each piece of work.
package memo

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
)

const shardBits = 5

var seed = maphash.MakeSeed()

// Map is a map that many goroutines may use at once. Its zero value is empty.
//
// Its tables outgrow the processor's caches, so it keeps each value beside its key: a look-up
// then waits for memory once, where the built-in map waits three times.
type Map[K comparable, V any] struct {
	shards [1 << shardBits]shard[K, V]
	// Limit, if not zero, makes the map a cache: it forgets values to hold at most about this many.
	Limit int
}

type shard[K comparable, V any] struct {
	sync.Mutex
	count int
	// entries are open-addressed, and at most three quarters full. Only [Map.Warm] reads them
	// without the lock.
	entries atomic.Pointer[[]entry[K, V]]
	_       [40]byte // a cache line for each lock
}

type entry[K comparable, V any] struct {
	// hash is zero in a free entry.
	hash  atomic.Uint32
	key   K
	value V
}

func (m *Map[K, V]) shardOf(key K) (s *shard[K, V], hash uint32) {
	full := maphash.Comparable(seed, key)
	return &m.shards[full>>(64-shardBits)], uint32(full) | 1
}

// lock returns the locked shard of a key, and the key's entry or the free one where it belongs.
func (m *Map[K, V]) lock(key K) (s *shard[K, V], e *entry[K, V], hash uint32) {
	s, hash = m.shardOf(key)
	s.Lock()
	if s.entries.Load() == nil {
		s.entries.Store(new(make([]entry[K, V], 4)))
	}
	return s, find(*s.entries.Load(), key, hash), hash
}

// add stores a key that a locked shard lacks. Free is where the search for it ended.
func (m *Map[K, V]) add(s *shard[K, V], free *entry[K, V], key K, value V, hash uint32) {
	if entries := *s.entries.Load(); 4*s.count >= 3*len(entries) {
		if m.Limit > 0 && 2*s.count > m.Limit>>shardBits {
			s.forget()
		} else {
			s.entries.Store(grown(entries))
		}
		free = find(*s.entries.Load(), key, hash)
	}
	free.fill(key, value, hash)
	s.count++
}

func (s *shard[K, V]) forget() {
	entries := *s.entries.Load()
	for i := range entries {
		entries[i].fill(*new(K), *new(V), 0)
	}
	s.count = 0
}

// home is where the search for a hash starts. The top bits decide, so that growing moves through
// memory in order.
func home(hash uint32, size int) int { return int(uint64(hash) * uint64(size) >> 32) }

func find[K comparable, V any](entries []entry[K, V], key K, hash uint32) *entry[K, V] {
	for i := home(hash, len(entries)); ; i++ {
		e := &entries[i&(len(entries)-1)]
		if held := e.hash.Load(); held == 0 || held == hash && e.key == key {
			return e
		}
	}
}

func grown[K comparable, V any](old []entry[K, V]) *[]entry[K, V] {
	entries := Table[entry[K, V]](2 * len(old))
	for i := range old {
		if from := &old[i]; from.hash.Load() != 0 {
			find(entries, from.key, from.hash.Load()).fill(from.key, from.value, from.hash.Load())
		}
	}
	return &entries
}

func (e *entry[K, V]) fill(key K, value V, hash uint32) {
	e.key, e.value = key, value
	e.hash.Store(hash)
}

// WarmKeys is the most keys that [Map.Warm] takes.
const WarmKeys = 32

// Warm brings the entries of keys into the processor's cache. Fetched together, they take little
// longer than one does.
func (m *Map[K, V]) Warm(keys []K) {
	wanted := make([]*entry[K, V], 0, 2*WarmKeys)
	for _, key := range keys {
		s, hash := m.shardOf(key)
		if entries := s.entries.Load(); entries != nil {
			i := home(hash, len(*entries))
			wanted = append(wanted, &(*entries)[i], &(*entries)[min(i+1, len(*entries)-1)])
		}
	}
	for _, e := range wanted {
		e.hash.Load()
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
	if e.hash.Load() == 0 {
		m.add(s, e, key, value, hash)
	} else {
		e.value = value
	}
}

// Intern returns the value of key, calling create if it has none. Create runs under a lock, so
// it must be quick and must not use m.
func (m *Map[K, V]) Intern(key K, create func() V) V {
	s, e, hash := m.lock(key)
	defer s.Unlock()
	if e.hash.Load() != 0 {
		return e.value
	}
	value := create()
	m.add(s, e, key, value, hash)
	return value
}
