package export

import (
	"math/bits"
	"unsafe"

	"github.com/stackmend/stackmend/internal/memo"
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

// keyIndex is a numbering of integers for the loops that run once per sample, where a map takes
// several times as long. Its zero value is empty.
type keyIndex struct {
	// slots are open-addressed, and at most three quarters full.
	slots []keySlot
	count uint32
}

type keySlot struct {
	key uint64
	// next is the key's number plus one, and zero in a free slot.
	next uint32
}

func (x *keyIndex) number(key uint64) (number uint32, isNew bool) {
	if 4*int(x.count) >= 3*len(x.slots) {
		x.grow()
	}
	s := x.find(key)
	if isNew = s.next == 0; isNew {
		x.count++
		*s = keySlot{key, x.count}
	}
	return s.next - 1, isNew
}

// find starts from the top bits of a hash, so that growing moves through memory in order.
func (x *keyIndex) find(key uint64) *keySlot {
	const goldenRatio = 0x9e3779b97f4a7c15
	size := uint64(len(x.slots))
	for i, _ := bits.Mul64(key*goldenRatio, size); ; i++ {
		if s := &x.slots[i&(size-1)]; s.next == 0 || s.key == key {
			return s
		}
	}
}

func (x *keyIndex) grow() {
	old := x.slots
	x.slots = memo.Table[keySlot](max(256, 2*len(old)))
	for _, s := range old {
		if s.next != 0 {
			*x.find(s.key) = s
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
