package tally

import (
	"iter"

	"github.com/stackmend/stackmend/internal/memo"
)

// Sum is what the samples of one stack and group add up to.
type Sum struct {
	Stack, Group  uint32
	Count, Weight int64
}

// Sums are numbered in order of first appearance. Their zero value is empty.
type Sums struct {
	sums  memo.Array[Sum]
	count uint32
	// Most stacks are seen in one group only. So first has, by stack, the number of its first sum, and
	// only its later ones take a look-up.
	first  memo.Array[uint32]
	stacks uint32
	later  memo.Index
}

// Len returns the number of sums.
func (s *Sums) Len() uint32 { return s.count }

// Get returns the sum of a number.
func (s *Sums) Get(number uint32) *Sum { return s.sums.Get(number) }

// Add adds samples to a sum. Stacks must first appear in the order of their numbers.
func (s *Sums) Add(stack, group uint32, count, weight int64) {
	if stack == s.stacks {
		*s.first.At(stack) = s.begin(stack, group)
		s.stacks++
	}
	sum := s.Get(*s.first.Get(stack))
	if sum.Group != group {
		key := uint64(stack)<<32 | uint64(group)
		sum = s.Get(s.later.Intern(key, func() uint32 { return s.begin(stack, group) }))
	}
	sum.Count += count
	sum.Weight += weight
}

func (s *Sums) begin(stack, group uint32) (number uint32) {
	number = s.count
	*s.sums.At(number) = Sum{Stack: stack, Group: group}
	s.count++
	return number
}

// All yields the sums in their order.
func (s *Sums) All() iter.Seq[*Sum] {
	return func(yield func(*Sum) bool) {
		for number := range s.count {
			if !yield(s.Get(number)) {
				return
			}
		}
	}
}
