package codeindex

import (
	"sync/atomic"

	"github.com/stackmend/stackmend/internal/memo"
)

// Cache remembers values that each hold for a span of time, as all that a [View] answers does. Its
// zero value is empty, and it is safe for concurrent use.
type Cache[V any] struct {
	// latest finds the version of a key that was put last.
	latest memo.Index
	// bySpan finds a key's later versions, so that none is kept twice, in whatever order they come.
	bySpan   memo.Index
	versions memo.Array[version[V]]
	count    atomic.Uint32
}

type version[V any] struct {
	holds Span
	value V
	// earlier is the number of the key's version before this one, or 0.
	earlier uint32
}

// maxVersions bounds a search. Samples come roughly in order of time, so it mostly ends at once.
const maxVersions = 8

// Get returns the value that a key has at a time, and for how long it has it.
func (c *Cache[V]) Get(key uint64, time int64) (value V, holds Span, found bool) {
	number, found := c.latest.Find(key)
	for tries := 0; found && number != 0 && tries < maxVersions; tries++ {
		v := c.versions.Get(number)
		if v.holds.Contains(time) {
			return v.value, v.holds, true
		}
		number = v.earlier
	}
	return value, holds, false
}

// Has reports whether a key has a value at any time.
func (c *Cache[V]) Has(key uint64) bool {
	_, found := c.latest.Find(key)
	return found
}

// Put gives a key a value for a span of time.
func (c *Cache[V]) Put(key uint64, value V, holds Span) {
	add := func(earlier uint32) uint32 {
		number := c.count.Add(1)
		*c.versions.At(number) = version[V]{holds, value, earlier}
		return number
	}
	c.latest.Update(key, func(earlier uint32, found bool) uint32 {
		if !found {
			return add(0)
		}
		return c.bySpan.Intern(memo.Key(memo.Key(key, uint64(holds.From)), uint64(holds.Until)), func() uint32 { return add(earlier) })
	})
}

// Warm brings the values of a few dozen keys into the processor's cache.
func (c *Cache[V]) Warm(keys []uint64) {
	c.latest.Warm(keys)
	for _, key := range keys {
		if number, found := c.latest.Find(key); found {
			atomic.LoadUint32(&c.versions.Get(number).earlier) // a plain load would be optimized away
		}
	}
}
