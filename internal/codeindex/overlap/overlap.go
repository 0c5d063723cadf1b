// Package overlap indexes a list of address ranges that may overlap in any way, as code does when
// its memory is reused. The list is usually in order of time, and every answer is a position in it.
// A question takes logarithmic time, however many ranges meet at an address.
package overlap

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
)

// Range is the addresses from First to Last, both included.
type Range struct{ First, Last uint64 }

// Of returns the range of size bytes at start, or of as many as memory has. Size must not be 0.
func Of(start, size uint64) Range { return Range{start, start + min(size-1, math.MaxUint64-start)} }

// None is the position after all others, which stands for no range.
const None = math.MaxInt32

// Index is safe for concurrent use.
//
// Two ranges overlap if one holds the first address of the other. So the index has one part that
// finds the ranges which hold an address, and one that finds those which begin within a range.
type Index struct {
	// edges cuts the addresses into segments, each of which a range holds wholly or not at all.
	edges []uint64
	// holders is a segment tree: node n has the children 2n and 2n+1, and the segments are its
	// second half. A range is listed at the fewest nodes that make it up. The list of node n is
	// holders[bounds[n]:bounds[n+1]], and ascends.
	holders []int32
	bounds  []int

	// firsts holds the first address of each range, sorted, and levels[0] their positions. In
	// levels[k], each block of fanOut^k of those positions is sorted.
	firsts []uint64
	levels [][]int32
}

const fanOut = 16

// New indexes the ranges at the positions from 0 up to count.
func New(count int, rangeAt func(position int) Range) *Index {
	x := new(Index)
	x.indexHolders(count, rangeAt)
	x.indexFirsts(count, rangeAt)
	return x
}

func (x *Index) indexHolders(count int, rangeAt func(int) Range) {
	x.edges = make([]uint64, 0, 2*count)
	for i := range count {
		x.edges = append(x.edges, rangeAt(i).First, rangeAt(i).Last+1)
	}
	slices.Sort(x.edges)
	x.edges = slices.Compact(x.edges)

	// Find where each node's list ends, and then fill the lists backward.
	x.bounds = make([]int, 2*len(x.edges)+1)
	leaves := make([]leafRange, count)
	for i := range leaves {
		leaves[i] = leafRange{x.leaf(rangeAt(i).First), x.leaf(rangeAt(i).Last)}
		for node := range leaves[i].nodes() {
			x.bounds[node]++
		}
	}
	for node := 1; node < len(x.bounds); node++ {
		x.bounds[node] += x.bounds[node-1]
	}
	x.holders = make([]int32, x.bounds[len(x.bounds)-1])
	for i := count - 1; i >= 0; i-- {
		for node := range leaves[i].nodes() {
			x.bounds[node]--
			x.holders[x.bounds[node]] = int32(i)
		}
	}
}

// leafRange is one of the index's ranges, as the nodes of its first and its last segment.
type leafRange struct{ first, last int }

// nodes yields the fewest that make up the range.
func (r leafRange) nodes() iter.Seq[int] {
	return func(yield func(int) bool) {
		for lo, hi := r.first, r.last+1; lo < hi; lo, hi = (lo+1)/2, hi/2 {
			if lo%2 == 1 && !yield(lo) || hi%2 == 1 && !yield(hi-1) {
				return
			}
		}
	}
}

// leaf returns the node of the segment that holds an address, or 0 if it lies below them all.
func (x *Index) leaf(address uint64) int {
	i, onEdge := slices.BinarySearch(x.edges, address)
	switch {
	case onEdge:
		return len(x.edges) + i
	case i == 0:
		return 0
	}
	return len(x.edges) + i - 1
}

func (x *Index) indexFirsts(count int, rangeAt func(int) Range) {
	level := make([]int32, count)
	x.firsts = make([]uint64, count)
	for i := range level {
		level[i], x.firsts[i] = int32(i), rangeAt(i).First
	}
	slices.SortFunc(level, func(a, b int32) int { return cmp.Compare(x.firsts[a], x.firsts[b]) })
	slices.Sort(x.firsts)
	x.levels = [][]int32{level}
	for size := fanOut; size <= count; size *= fanOut {
		level = slices.Clone(level)
		for block := range slices.Chunk(level, size) {
			slices.Sort(block)
		}
		x.levels = append(x.levels, level)
	}
}

// Holders yields the ranges that hold an address, in a few lists that each ascend. The lists are
// the index's own, and other addresses share them.
func (x *Index) Holders(address uint64) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		for node := x.leaf(address); node > 0; node /= 2 {
			if list := x.holders[x.bounds[node]:x.bounds[node+1]]; len(list) > 0 && !yield(list) {
				return
			}
		}
	}
}

// Around returns the last range before a position that holds an address, or -1, and the first from
// that position on, or [None].
func (x *Index) Around(address uint64, position int) (previous, next int) {
	previous, next = -1, None
	for list := range x.Holders(address) {
		i, _ := slices.BinarySearch(list, int32(position))
		if i > 0 {
			previous = max(previous, int(list[i-1]))
		}
		if i < len(list) {
			next = min(next, int(list[i]))
		}
	}
	return previous, next
}

// Next returns the first range from a position on that overlaps r, or [None].
func (x *Index) Next(r Range, position int) int {
	if position >= len(x.firsts) {
		return None
	}
	_, next := x.Around(r.First, position)
	search := func(block []int32) {
		if i, _ := slices.BinarySearch(block, int32(position)); i < len(block) {
			next = min(next, int(block[i]))
		}
	}
	// The ranges from lo up to hi begin inside r. Take small blocks off both ends, until what is
	// left consists of larger ones.
	lo, hi, size := x.countUpTo(r.First), x.countUpTo(r.Last), 1
	for _, level := range x.levels {
		for ; lo < hi && lo%(size*fanOut) != 0; lo += size {
			search(level[lo : lo+size])
		}
		for ; lo < hi && hi%(size*fanOut) != 0; hi -= size {
			search(level[hi-size : hi])
		}
		size *= fanOut
	}
	return next
}

// countUpTo returns how many ranges begin at or below an address.
func (x *Index) countUpTo(address uint64) int {
	return sort.Search(len(x.firsts), func(i int) bool { return x.firsts[i] > address })
}
