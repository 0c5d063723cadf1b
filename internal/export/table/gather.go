package table

import (
	"slices"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
)

// A chunk has each distinct frame once, and a file repeats it in every row. The functions here do
// that repeating, and are where the time of Arrow and Parquet goes.

// gather returns the memory of values[item] for each item, which it keeps in scratch.
func gather[T uint32 | uint64](scratch *[]T, values []T, items []uint32) []byte {
	gathered := slices.Grow((*scratch)[:0], len(items))[:len(items)]
	for i, item := range items {
		gathered[i] = values[item]
	}
	*scratch = gathered
	return memo.Bytes(gathered)
}

// appendBits appends a bit for each item's cell, lowest first.
func appendBits(dst []byte, cells []cell, items []uint32, isSet func(cell) bool) []byte {
	bits := tally.Map(cells, func(c cell) byte { return bit(isSet(c)) })
	if !slices.Contains(bits, 1) {
		return append(dst, make([]byte, (len(items)+7)/8)...)
	}
	for eight := range slices.Chunk(items, 8) {
		var octet byte
		for _, item := range eight {
			octet = octet>>1 | bits[item]<<7
		}
		dst = append(dst, octet>>(8-len(eight)))
	}
	return dst
}

// firstNumbers returns 0 to n-1: the items of a column that repeats nothing.
func firstNumbers(n int) []uint32 {
	numbers := make([]uint32, n)
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	return numbers
}
