// Package ranges finds the ranges that hold an address, among ranges that may nest or overlap:
// symbols, compilation units, inlined calls.
package ranges

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"sort"
)

// Range runs from Start up to, not including, End.
type Range[T any] struct {
	Start, End uint64
	Value      T
	// outer is the index of the nearest earlier range that holds Start, or -1.
	outer int32
}

// Index is a sorted list of ranges. The zero value is empty.
type Index[T any] struct{ sorted []Range[T] }

// New indexes the ranges, and takes over the slice.
func New[T any](list []Range[T]) Index[T] {
	list = Sort(list)
	for i := range list {
		outer := int32(i) - 1
		for outer >= 0 && list[outer].End <= list[i].Start {
			outer = list[outer].outer
		}
		list[i].outer = outer
	}
	return Index[T]{list}
}

// Holding yields the ranges that hold an address, from the innermost out.
func (x Index[T]) Holding(address uint64) iter.Seq[*Range[T]] {
	return func(yield func(*Range[T]) bool) {
		i := sort.Search(len(x.sorted), func(i int) bool { return x.sorted[i].Start > address }) - 1
		for ; i >= 0; i = int(x.sorted[i].outer) {
			if address < x.sorted[i].End && !yield(&x.sorted[i]) {
				return
			}
		}
	}
}

// Innermost returns the range that holds an address and starts last, or nil.
func (x Index[T]) Innermost(address uint64) *Range[T] {
	for r := range x.Holding(address) {
		return r
	}
	return nil
}

// Sort returns the ranges by start, the longer first. It may reorder its argument.
//
// Code is spread evenly over its addresses, so dealing the ranges into buckets leaves little to
// compare. That makes a large symbol table ready several times sooner.
func Sort[T any](list []Range[T]) []Range[T] {
	compare := func(a, b Range[T]) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Compare(b.End, a.End)
	}
	if slices.IsSortedFunc(list, compare) {
		return list
	}
	low, high := list[0].Start, list[0].Start
	for i := range list {
		low, high = min(low, list[i].Start), max(high, list[i].Start)
	}
	shift := max(bits.Len64(high-low)-bits.Len(uint(len(list))), 0)
	next := make([]int32, (high-low)>>shift+2) // where each bucket's next range goes
	for i := range list {
		next[(list[i].Start-low)>>shift+1]++
	}
	for i := 1; i < len(next); i++ {
		next[i] += next[i-1]
	}
	sorted := make([]Range[T], len(list))
	for _, r := range list {
		bucket := (r.Start - low) >> shift
		sorted[next[bucket]] = r
		next[bucket]++
	}
	var start int32
	for _, end := range next {
		if end > start+1 {
			slices.SortFunc(sorted[start:end], compare)
		}
		start = end
	}
	return sorted
}
