package export

import "github.com/stackmend/stackmend/internal/memo"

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

// hashNumbering is a numbering of things by their hashes, which keeps nothing else of them. Its
// zero value is empty.
type hashNumbering struct {
	index memo.Index
	count uint32
}

func (n *hashNumbering) number(hash uint64) (number uint32, isNew bool) {
	number = n.index.Intern(hash, func() uint32 { return n.count })
	if isNew = number == n.count; isNew {
		n.count++
	}
	return number, isNew
}

// slot returns element i of a slice, which it extends with zeros as needed.
func slot[T any, I ~uint32](s *[]T, i I) *T {
	for int(i) >= len(*s) {
		*s = memo.Append(*s, *new(T))
	}
	return &(*s)[i]
}
