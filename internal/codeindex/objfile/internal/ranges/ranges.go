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
type Index[T any] struct {
	sorted []Range[T]
	// before counts the ranges that start before each bucket. It narrows a search to a cache line or two.
	before []int32
	buckets
}

// buckets divide the addresses from low on evenly.
type buckets struct {
	low   uint64
	shift int
}

func (b buckets) of(address uint64) uint64 { return (address - b.low) >> b.shift }

// deal makes about count buckets for some ranges, and counts those that start before each, and in all.
func deal[T any](list []Range[T], count int) (b buckets, before []int32) {
	low, high := list[0].Start, list[0].Start
	for i := range list {
		low, high = min(low, list[i].Start), max(high, list[i].Start)
	}
	b = buckets{low, max(bits.Len64(high-low)-bits.Len(uint(count)), 0)}
	before = make([]int32, b.of(high)+2)
	for i := range list {
		before[b.of(list[i].Start)+1]++
	}
	for i := 1; i < len(before); i++ {
		before[i] += before[i-1]
	}
	return b, before
}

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
	x := Index[T]{sorted: list}
	if perBucket := 4; len(list) > 16*perBucket {
		x.buckets, x.before = deal(list, len(list)/perBucket)
	}
	return x
}

// Holding yields the ranges that hold an address, from the innermost out.
func (x Index[T]) Holding(address uint64) iter.Seq[*Range[T]] {
	return func(yield func(*Range[T]) bool) {
		for i := x.startedBy(address) - 1; i >= 0; i = int(x.sorted[i].outer) {
			if address < x.sorted[i].End && !yield(&x.sorted[i]) {
				return
			}
		}
	}
}

// startedBy counts the ranges that start at an address or before.
func (x *Index[T]) startedBy(address uint64) int {
	from, to := 0, len(x.sorted)
	if bucket := x.of(address); address >= x.low && len(x.before) > 0 && bucket < uint64(len(x.before)-1) {
		from, to = int(x.before[bucket]), int(x.before[bucket+1])
	}
	return from + sort.Search(to-from, func(i int) bool { return x.sorted[from+i].Start > address })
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
	b, next := deal(list, len(list)) // next is where each bucket's next range goes
	sorted := make([]Range[T], len(list))
	for _, r := range list {
		bucket := b.of(r.Start)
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
