package export

import (
	"iter"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/zeebo/xxh3"
)

// sum is what the samples of one stack and group add up to.
type sum struct {
	stack, group  uint32
	count, weight int64
}

// sums are numbered in order of first appearance. Their zero value is empty.
type sums struct {
	memo.Array[sum]
	count uint32
	// Most stacks have one group. So first has a sum for each stack, and only the later ones, in
	// the order of laterAt, need a look-up.
	first, later []uint32
	laterAt      digestIndex
}

// number returns the number of a sum, which it adds if need be. Stacks first come in their order.
func (s *sums) number(stack, group uint32) uint32 {
	if int(stack) == len(s.first) {
		*slot(&s.first, stack) = s.add(stack, group)
	}
	if first := s.first[stack]; s.At(first).group == group {
		return first
	}
	i, isNew := s.laterAt.number(xxh3.Hash128(bytesOf([]uint32{stack, group})))
	if isNew {
		*slot(&s.later, i) = s.add(stack, group)
	}
	return s.later[i]
}

func (s *sums) add(stack, group uint32) uint32 {
	*s.At(s.count) = sum{stack: stack, group: group}
	s.count++
	return s.count - 1
}

func (s *sums) all() iter.Seq[*sum] {
	return func(yield func(*sum) bool) {
		for i := uint32(0); i < s.count && yield(s.At(i)); i++ {
		}
	}
}
