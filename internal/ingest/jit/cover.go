package jit

import (
	"math"
	"slices"
)

// cover answers which of a list of address ranges, which may overlap in any way, comes first at an
// address, and which is the next in the list to overlap a given one.
type cover struct {
	// edges are the ranges' distinct ends, sorted. They cut the addresses into segments.
	edges []uint64
	// whole and part are a segment tree, whose leaves are its second half. They hold the first range
	// that was laid on a whole node, and the first that begins or ends under it.
	whole, part []int32
	// next holds for each range the first later one that overlaps it, or none.
	next []int32
	// isFirst marks the ranges that no earlier one overlaps.
	isFirst []bool
}

const none = math.MaxInt32

func newCover(count int, rangeAt func(i int) (start, size uint64)) *cover {
	c := &cover{edges: make([]uint64, 0, 2*count), next: make([]int32, count), isFirst: make([]bool, count)}
	ends := func(i int) (uint64, uint64) {
		start, size := rangeAt(i)
		return start, start + min(size, math.MaxUint64-start)
	}
	for i := range count {
		start, end := ends(i)
		c.edges = append(c.edges, start, end)
	}
	slices.Sort(c.edges)
	c.edges = slices.Compact(c.edges)
	c.whole = slices.Repeat([]int32{none}, 2*len(c.edges))
	c.part = slices.Clone(c.whole)

	leaves := make([][2]int, count)
	for i := count - 1; i >= 0; i-- {
		start, end := ends(i)
		lo, hi := c.leaf(start), c.leaf(end)
		leaves[i], c.next[i] = [2]int{lo, hi}, c.first(lo, hi)
		c.lay(lo, hi, int32(i))
	}
	for i, l := range leaves {
		c.isFirst[i] = int(c.first(l[0], l[1])) >= i
	}
	return c
}

// firstAt returns the first range that holds an address.
func (c *cover) firstAt(address uint64) (index int, ok bool) {
	if len(c.edges) == 0 || address < c.edges[0] {
		return 0, false
	}
	leaf := c.leaf(address)
	first := c.first(leaf, leaf+1)
	return int(first), first != none
}

// leaf returns the node of the segment that holds an address.
func (c *cover) leaf(address uint64) int {
	i, found := slices.BinarySearch(c.edges, address)
	if !found {
		i--
	}
	return len(c.edges) + i
}

// lay adds a range, which comes before all that are in the tree.
func (c *cover) lay(lo, hi int, index int32) {
	visit(lo, hi, func(node int) { c.whole[node], c.part[node] = index, index }, func(node int) { c.part[node] = index })
}

// first returns the first range that touches the leaves from lo up to hi.
func (c *cover) first(lo, hi int) int32 {
	first := int32(none)
	visit(lo, hi, func(node int) { first = min(first, c.part[node]) }, func(node int) { first = min(first, c.whole[node]) })
	return first
}

// visit calls inside for the fewest nodes that make up the leaves from lo up to hi, and above for
// the nodes on the way from the first and the last of those leaves to the root.
func visit(lo, hi int, inside, above func(node int)) {
	if lo >= hi {
		return
	}
	for _, leaf := range [...]int{lo, hi - 1} {
		for node := leaf; node > 0; node /= 2 {
			above(node)
		}
	}
	for ; lo < hi; lo, hi = (lo+1)/2, hi/2 {
		if lo%2 == 1 {
			inside(lo)
		}
		if hi%2 == 1 {
			inside(hi - 1)
		}
	}
}
