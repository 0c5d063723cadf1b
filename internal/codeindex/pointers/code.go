package pointers

import "slices"

// Code is a set of addresses that have held code. Its zero value is empty.
type Code struct {
	// ranges are sorted, and apart.
	ranges []addressRange
	// granules has a bit for each 256 KiB of memory, modulo their number, that holds any code.
	granules [granuleCount / 64]uint64
}

// addressRange includes its end, to which a last instruction that is a call returns.
type addressRange struct{ start, end uint64 }

const granuleBits, granuleCount = 18, 1 << 14

// Add adds a range of addresses. Adding in ascending order is fastest.
func (c *Code) Add(start, size uint64) {
	added := addressRange{start, start + min(size, ^start)}
	for i := range min(added.end>>granuleBits-start>>granuleBits+1, granuleCount) {
		granule := (start>>granuleBits + i) % granuleCount
		c.granules[granule/64] |= 1 << (granule % 64)
	}
	first := c.search(start)
	last := first
	for ; last < len(c.ranges) && c.ranges[last].start <= added.end; last++ {
		added = addressRange{min(added.start, c.ranges[last].start), max(added.end, c.ranges[last].end)}
	}
	c.ranges = slices.Replace(c.ranges, first, last, added)
}

// Contains reports whether an address is in the set.
func (c *Code) Contains(address uint64) bool {
	i := c.search(address)
	return i < len(c.ranges) && c.ranges[i].start <= address
}

// search returns the index of the first range that does not end before an address.
func (c *Code) search(address uint64) int {
	first, last := 0, len(c.ranges)
	for first < last {
		if middle := (first + last) / 2; c.ranges[middle].end < address {
			first = middle + 1
		} else {
			last = middle
		}
	}
	return first
}

// mayContain rules out most words at a glance. It ignores their upper half.
func (c *Code) mayContain(word uint64) bool {
	granule := word >> granuleBits % granuleCount
	return c.granules[granule/64]>>(granule%64)&1 != 0
}
