package codeindex

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
)

// tenant is a code object or a mapping, as a range of addresses and of times.
type tenant struct {
	first, last uint64
	life        Span
	// index is the tenant's place in Log.Code or Log.Mappings.
	index int
}

func newTenant(start, size uint64, life Span, index int) tenant {
	return tenant{start, start + min(size-1, math.MaxUint64-start), life, index}
}

// timeline finds the tenants of an address in logarithmic time, however often it was reused.
type timeline struct {
	// tenants is sorted by birth, so positions in it compare as births do.
	tenants []tenant
	// edges cuts the addresses into stretches that each tenant covers wholly or not at all.
	edges []uint64
	// nodes is a segment tree over the stretches. Each node lists the positions of the tenants
	// that cover it, ascending.
	nodes [][]int32
	// byFirst holds all positions, sorted by first address and then by birth.
	byFirst []int32
}

func (t *timeline) build() {
	slices.SortFunc(t.tenants, func(a, b tenant) int {
		return cmp.Or(cmp.Compare(a.life.From, b.life.From), cmp.Compare(a.index, b.index))
	})
	t.edges, t.byFirst = make([]uint64, 0, 2*len(t.tenants)), make([]int32, 0, len(t.tenants))
	for i, tenant := range t.tenants {
		t.edges = append(t.edges, tenant.first, tenant.last+1)
		t.byFirst = append(t.byFirst, int32(i))
	}
	slices.Sort(t.edges)
	t.edges = slices.Compact(t.edges)
	slices.SortFunc(t.byFirst, func(a, b int32) int {
		return cmp.Or(cmp.Compare(t.tenants[a].first, t.tenants[b].first), cmp.Compare(a, b))
	})

	t.nodes = make([][]int32, 2*len(t.edges))
	for i, tenant := range t.tenants {
		for lo, hi := t.leaf(tenant.first), t.leaf(tenant.last)+1; lo < hi; lo, hi = (lo+1)/2, hi/2 {
			if lo%2 == 1 {
				t.nodes[lo] = append(t.nodes[lo], int32(i))
			}
			if hi%2 == 1 {
				t.nodes[hi-1] = append(t.nodes[hi-1], int32(i))
			}
		}
	}
}

// leaf returns the node of the stretch that holds address, or 0 if it lies below them all.
func (t *timeline) leaf(address uint64) int {
	i, onEdge := slices.BinarySearch(t.edges, address)
	switch {
	case onEdge:
		return len(t.edges) + i
	case i == 0:
		return 0
	}
	return len(t.edges) + i - 1
}

// split cuts positions, which ascend, into those born by time and those born after it.
func (t *timeline) split(positions []int32, time int64) (by, after []int32) {
	n := sort.Search(len(positions), func(i int) bool { return t.tenants[positions[i]].life.From > time })
	return positions[:n], positions[n:]
}

// around returns the last tenant of address that was born by time, and the first born after it.
// Either may be nil.
func (t *timeline) around(address uint64, time int64) (previous, next *tenant) {
	last, first := int32(-1), int32(len(t.tenants))
	for node := t.leaf(address); node > 0; node /= 2 {
		by, after := t.split(t.nodes[node], time)
		if len(by) > 0 {
			last = max(last, by[len(by)-1])
		}
		if len(after) > 0 {
			first = min(first, after[0])
		}
	}
	if last >= 0 {
		previous = &t.tenants[last]
	}
	if int(first) < len(t.tenants) {
		next = &t.tenants[first]
	}
	return previous, next
}

// bornAt yields the tenants of address that were born at the given time.
func (t *timeline) bornAt(address uint64, time int64) iter.Seq[*tenant] {
	return func(yield func(*tenant) bool) {
		for node := t.leaf(address); node > 0; node /= 2 {
			by, _ := t.split(t.nodes[node], time)
			for _, position := range slices.Backward(by) {
				tenant := &t.tenants[position]
				if tenant.life.From != time {
					break
				}
				if !yield(tenant) {
					return
				}
			}
		}
	}
}

// overwritten returns when the first tenant was born that is younger than old and overlaps it.
func (t *timeline) overwritten(old *tenant) int64 {
	when := Always.Until
	if _, next := t.around(old.first, old.life.From); next != nil {
		when = next.life.From
	}
	above := func(positions []int32, address uint64) int {
		return sort.Search(len(positions), func(i int) bool { return t.tenants[positions[i]].first > address })
	}
	inside := t.byFirst[above(t.byFirst, old.first):above(t.byFirst, old.last)]
	for len(inside) > 0 {
		sameFirst := above(inside, t.tenants[inside[0]].first)
		if _, after := t.split(inside[:sameFirst], old.life.From); len(after) > 0 {
			when = min(when, t.tenants[after[0]].life.From)
		}
		inside = inside[sameFirst:]
	}
	return when
}
