// Package radix sorts by 64-bit keys, several times as fast as by comparisons.
package radix

// Item is a value with the key to sort it by.
type Item[T any] struct {
	Key   uint64
	Value T
}

// Sort returns the items by key. Those with equal keys keep their order. It may reorder its argument.
func Sort[T any](items []Item[T]) []Item[T] {
	const digitBits = 11
	const digits = 1 << digitBits
	// Addresses have most of their bits in common, and those need no pass.
	var differing uint64
	for i := range items {
		differing |= items[i].Key ^ items[0].Key
	}
	spare := make([]Item[T], len(items))
	for shift := 0; differing>>shift != 0; shift += digitBits {
		for differing>>shift&1 == 0 {
			shift++
		}
		var next [digits]uint32 // where the next item with each digit goes
		for i := range items {
			next[items[i].Key>>shift%digits]++
		}
		var place uint32
		for digit, count := range next {
			next[digit], place = place, place+count
		}
		for _, item := range items {
			digit := item.Key >> shift % digits
			spare[next[digit]] = item
			next[digit]++
		}
		items, spare = spare, items
	}
	return items
}
