package memo

import (
	"math/bits"
	"unsafe"
)

// Recent is a direct-mapped cache that belongs to one goroutine. It grows while it misses often,
// until it would outgrow a core's own cache. The key 0 has the zero value from the start.
type Recent[T any] struct {
	slots  []recentSlot[T]
	misses int
}

type recentSlot[T any] struct {
	value T
	key   uint64
}

const minRecentSlots, maxRecentBytes = 256, 512 << 10

// Place spreads keys evenly over the places of a table.
func Place(key uint64, places int) int {
	i, _ := bits.Mul64(hashOf(key), uint64(places))
	return int(i)
}

// Get returns the value of a key, or nil. It is valid until the next Put.
func (r *Recent[T]) Get(key uint64) *T {
	if i := Place(key, len(r.slots)); i < len(r.slots) && r.slots[i].key == key {
		return &r.slots[i].value
	}
	return nil
}

// Put gives a key a value, and may forget others.
func (r *Recent[T]) Put(key uint64, value T) {
	r.misses++
	if r.misses > 4*len(r.slots) && len(r.slots)*int(unsafe.Sizeof(r.slots[0])) < maxRecentBytes {
		r.slots, r.misses = Table[recentSlot[T]](max(4*len(r.slots), minRecentSlots)), 0
	}
	i := Place(key, len(r.slots))
	r.slots[i].key, r.slots[i].value = key, value
}

// Clear forgets all values.
func (r *Recent[T]) Clear() { clear(r.slots) }
