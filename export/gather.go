package export

import (
	"slices"
	"unsafe"
)

// A chunk has each distinct frame once, and a file repeats it in every row. The functions here do
// that repeating, and are where the time of Arrow and Parquet goes.

// arena hands out memory that is valid until reset. It soon grows to fit a whole chunk.
type arena struct {
	words []uint64
	used  int
}

func (a *arena) reset() {
	if a.used > len(a.words) {
		a.words = make([]uint64, a.used+a.used/8)
	}
	a.used = 0
}

// allocate returns n numbers of any value.
func allocate[T uint8 | uint32 | uint64](a *arena, n int) []T {
	start := a.used
	if a.used += n*int(unsafe.Sizeof(T(0)))/8 + 1; a.used > len(a.words) {
		return make([]T, n)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&a.words[start])), n)
}

// Allocate, Reallocate and Free lend the arena to the Arrow library, which counts on zeros.
func (a *arena) Allocate(size int) []byte {
	zeros := allocate[byte](a, size)
	clear(zeros)
	return zeros
}

func (a *arena) Reallocate(size int, old []byte) []byte {
	if size <= len(old) {
		return old[:size]
	}
	return append(a.Allocate(size)[:0], old...)[:size]
}

func (a *arena) Free([]byte) {}

func (a *arena) numbers(cells []cell) []uint64 {
	numbers := allocate[uint64](a, len(cells))
	for i, c := range cells {
		numbers[i] = c.number
	}
	return numbers
}

// gather returns the memory of values[item] for each item.
func gather[T uint32 | uint64](a *arena, values []T, items []uint32) []byte {
	gathered := allocate[T](a, len(items))
	for i, item := range items {
		gathered[i] = values[item]
	}
	return bytesOf(gathered)
}

// texts returns the offsets and the bytes of the items' texts.
func (a *arena) texts(cells []cell, items []uint32) [][]byte {
	offsets := append(allocate[uint32](a, len(items)+1)[:0], 0)
	for i, item := range items {
		offsets = append(offsets, offsets[i]+uint32(len(cells[item].text)))
	}
	text := allocate[byte](a, int(offsets[len(items)]))[:0]
	for _, item := range items {
		text = append(text, cells[item].text...)
	}
	return [][]byte{bytesOf(offsets), text}
}

// packBits returns a bit for each item's cell, lowest first.
func packBits(cells []cell, items []uint32, isSet func(cell) bool) []byte {
	bits := mapped(cells, func(c cell) byte { return bit(isSet(c)) })
	packed := make([]byte, 0, (len(items)+7)/8)
	for eight := range slices.Chunk(items, 8) {
		var octet byte
		for _, item := range eight {
			octet = octet>>1 | bits[item]<<7
		}
		packed = append(packed, octet>>(8-len(eight)))
	}
	return packed
}

func mapped[In, Out any](values []In, convert func(In) Out) []Out {
	converted := make([]Out, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

// firstNumbers returns 0 to n-1: the items of a column that repeats nothing.
func firstNumbers(n int) []uint32 {
	numbers := make([]uint32, n)
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	return numbers
}
