package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortIsAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, mask := range []uint64{0, 7, 1<<63 | 1, 0x7f00_00ff_f000, 1<<64 - 1} {
		for _, count := range []int{0, 1, 2, 5000} {
			items := make([]Item[int], count)
			for i := range items {
				items[i] = Item[int]{random.Uint64()&mask | 1<<40, i}
			}
			want := slices.SortedStableFunc(slices.Values(items), func(a, b Item[int]) int { return cmp.Compare(a.Key, b.Key) })
			if !slices.Equal(Sort(items), want) {
				t.Errorf("%d keys within %#x are out of order", count, mask)
			}
		}
	}
}
