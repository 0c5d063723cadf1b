package export

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/zeebo/xxh3"
)

// numbering numbers values from 0, in order of first appearance. Its zero value is empty.
type numbering[T comparable] struct {
	values  []T
	numbers map[T]uint32
}

func (n *numbering[T]) number(value T) (number uint32, isNew bool) {
	if number, ok := n.numbers[value]; ok {
		return number, false
	}
	if n.numbers == nil {
		n.numbers = map[T]uint32{}
	}
	number = uint32(len(n.values))
	n.numbers[value] = number
	n.values = append(n.values, value)
	return number, true
}

// reset empties the numbering and keeps its memory.
func (n *numbering[T]) reset() {
	n.values = n.values[:0]
	clear(n.numbers)
}

// digestIndex is a numbering of things by 96 bits of their hash, for the loops in which a map would
// take several times as long. Its zero value is empty.
type digestIndex struct {
	// slots are open-addressed, and at most three quarters full.
	slots []digestSlot
	count uint32
}

type digestSlot struct {
	lo uint64
	hi uint32
	// next is the digest's number plus one, and zero in a free slot.
	next uint32
}

func (x *digestIndex) number(digest xxh3.Uint128) (number uint32, isNew bool) {
	x.reserve(1)
	s := x.find(digest.Lo, uint32(digest.Hi))
	if isNew = s.next == 0; isNew {
		x.count++
		*s = digestSlot{digest.Lo, uint32(digest.Hi), x.count}
	}
	return s.next - 1, isNew
}

// warm brings the slots of digests into the processor's cache. Fetched together, they take little
// longer than one does.
func (x *digestIndex) warm(digests []xxh3.Uint128) {
	x.reserve(len(digests))
	for _, digest := range digests {
		atomic.LoadUint32(&x.slots[x.home(digest.Lo)].next) // a plain load would be optimized away
	}
}

// home takes the top bits, so that growing moves through memory in order.
func (x *digestIndex) home(lo uint64) uint64 {
	i, _ := bits.Mul64(lo, uint64(len(x.slots)))
	return i
}

func (x *digestIndex) find(lo uint64, hi uint32) *digestSlot {
	for i := x.home(lo); ; i++ {
		if s := &x.slots[i&uint64(len(x.slots)-1)]; s.next == 0 || s.lo == lo && s.hi == hi {
			return s
		}
	}
}

func (x *digestIndex) reserve(more int) {
	for 4*(int(x.count)+more) > 3*len(x.slots) {
		old := x.slots
		x.slots = memo.Table[digestSlot](max(256, 2*len(old)))
		for _, s := range old {
			if s.next != 0 {
				*x.find(s.lo, s.hi) = s
			}
		}
	}
}

// slot returns element i of a slice, which it extends with zeros as needed. It doubles the
// capacity, where append would copy a large slice five times over.
func slot[T any, I ~uint32](s *[]T, i I) *T {
	if int(i) >= cap(*s) {
		*s = append(make([]T, 0, 2*int(i)+1), *s...)
	}
	*s = (*s)[:max(len(*s), int(i)+1)]
	return &(*s)[i]
}

// bytesOf returns the memory of numbers. All supported processors are little-endian, as the file
// formats are.
func bytesOf[T uint32 | uint64](numbers []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), len(numbers)*int(unsafe.Sizeof(T(0))))
}
