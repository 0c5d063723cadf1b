package export

import (
	"iter"

	"github.com/stackmend/stackmend/internal/memo"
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
	// Most stacks have one group. So first has a sum for each stack, and only the later ones need a
	// look-up.
	first  memo.Array[uint32]
	stacks uint32
	later  memo.Index
}

// number returns the number of a sum, which it adds if need be. Stacks first come in their order.
func (s *sums) number(stack, group uint32) uint32 {
	if stack == s.stacks {
		*s.first.At(stack), s.stacks = s.add(stack, group), stack+1
	}
	if first := *s.first.Get(stack); s.Get(first).group == group {
		return first
	}
	return s.later.Intern(uint64(stack)<<32|uint64(group), func() uint32 { return s.add(stack, group) })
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
