package memo

import (
	"math"
	"sync/atomic"
)

// span is a stretch of time from From up to, not including, Until. The greatest Until leaves it open.
type span = struct{ From, Until int64 }

// Timed remembers values that each hold for a span of time, as all that a code index answers does.
type Timed[S ~span, V any] struct {
	// latest finds the version of a key that was put last.
	latest Index
	// bySpan finds a key's later versions, so that none is kept twice, in whatever order they come.
	bySpan   Index
	versions Array[version[V]]
	count    atomic.Uint32
}

type version[V any] struct {
	holds span
	value V
	// earlier is the number of the key's version before this one, or 0.
	earlier uint32
}

// maxVersions bounds a search. Samples come roughly in order of time, so it mostly ends at once.
const maxVersions = 8

// Get returns the value that a key has at a time, and for how long it has it.
func (c *Timed[S, V]) Get(key uint64, time int64) (value V, holds S, found bool) {
	number, found := c.latest.Find(key)
	for tries := 0; found && number != 0 && tries < maxVersions; tries++ {
		v := c.versions.Get(number)
		if v.holds.From <= time && (time < v.holds.Until || v.holds.Until == math.MaxInt64) {
			return v.value, S(v.holds), true
		}
		number = v.earlier
	}
	return value, holds, false
}

// Has reports whether a key has a value at any time.
func (c *Timed[S, V]) Has(key uint64) bool {
	_, found := c.latest.Find(key)
	return found
}

// Put gives a key a value for a span of time.
func (c *Timed[S, V]) Put(key uint64, value V, during S) {
	holds := span(during)
	add := func(earlier uint32) uint32 {
		number := c.count.Add(1)
		*c.versions.At(number) = version[V]{holds, value, earlier}
		return number
	}
	c.latest.Update(key, func(earlier uint32, found bool) uint32 {
		if !found {
			return add(0)
		}
		return c.bySpan.Intern(Key(Key(key, uint64(holds.From)), uint64(holds.Until)), func() uint32 { return add(earlier) })
	})
}
