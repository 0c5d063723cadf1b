package record

import (
	"maps"
	"slices"
	"sort"
)

// addresses is a sorted set.
type addresses []uint64

// within returns the addresses that lie in a range, or return to its end.
func (a addresses) within(start, size uint64) addresses {
	first, _ := slices.BinarySearch(a, start)
	a = a[first:]
	return a[:sort.Search(len(a), func(i int) bool { return a[i]-start > size })]
}

func sortedAddresses(set map[uint64]bool) addresses { return slices.Sorted(maps.Keys(set)) }
