package ranges

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestHoldingEqualsASearchOfAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		point := rapid.OneOf(rapid.Uint64Range(0, 40), rapid.Uint64())
		list, address := make([]Range[int], rapid.IntRange(0, 200).Draw(t, "count")), point.Draw(t, "address")
		var got, want []int
		for i := range list {
			list[i] = Range[int]{Start: point.Draw(t, "start"), End: point.Draw(t, "end"), Value: i}
			if list[i].Start <= address && address < list[i].End {
				want = append(want, i)
			}
		}
		inner := address
		for r := range New(list).Holding(address) {
			if r.Start > inner {
				t.Fatalf("%+v comes after a range that starts at %d", r, inner)
			}
			got, inner = append(got, r.Value), r.Start
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("got ranges %v, want %v", got, want)
		}
	})
}
