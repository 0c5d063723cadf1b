package tally

import "github.com/stackmend/stackmend/internal/memo"

// Numbering numbers values from 0, in order of first appearance. Its zero value is empty.
type Numbering[T comparable] struct {
	Values  []T
	numbers map[T]uint32
}

// Number returns the place of a value in Values, where it adds it if need be.
func (n *Numbering[T]) Number(value T) (number uint32, isNew bool) {
	if number, ok := n.numbers[value]; ok {
		return number, false
	}
	if n.numbers == nil {
		n.numbers = map[T]uint32{}
	}
	number = uint32(len(n.Values))
	n.numbers[value] = number
	n.Values = append(n.Values, value)
	return number, true
}

// Reset empties the numbering and keeps its memory.
func (n *Numbering[T]) Reset() {
	n.Values = n.Values[:0]
	clear(n.numbers)
}

// HashNumbering is a [Numbering] of things by their hashes, which keeps nothing else of them. Its
// zero value is empty.
type HashNumbering struct {
	Count uint32
	index memo.Index
}

// Number returns the number of a hash.
func (n *HashNumbering) Number(hash uint64) (number uint32, isNew bool) {
	number = n.index.Intern(hash, func() uint32 { return n.Count })
	isNew = number == n.Count
	if isNew {
		n.Count++
	}
	return number, isNew
}

// Slot returns element i of a slice, which it extends with zeros as needed.
func Slot[T any, I ~uint32](s *[]T, i I) *T {
	for int(i) >= len(*s) {
		*s = memo.Append(*s, *new(T))
	}
	return &(*s)[i]
}

// Map returns what convert makes of each value.
func Map[In, Out any](values []In, convert func(In) Out) []Out {
	converted := make([]Out, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}
