package record

import "slices"

// addresses is a sorted set.
type addresses []uint64

// touch reports whether any address lies in a range, or returns to its end.
func (a addresses) touch(start, size uint64) bool {
	i, _ := slices.BinarySearch(a, start)
	return i < len(a) && a[i]-start <= size
}
