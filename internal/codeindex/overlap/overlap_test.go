package overlap

import (
	"math/rand/v2"
	"testing"
)

func TestAnswersEqualALinearSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{0, 1, 2, 15, 16, 17, 255, 256, 700, 5000} {
		for _, base := range []uint64{0, 1<<64 - 600} {
			draw := func() Range { return Of(base+random.Uint64N(600), 1+random.Uint64N(1<<random.IntN(11))) }
			ranges := make([]Range, count)
			for i := range ranges {
				ranges[i] = draw()
			}
			x := New(count, func(i int) Range { return ranges[i] })
			for range 500 {
				asked, position := draw(), random.IntN(count+1)
				wantPrevious, wantHolder, wantNext := -1, None, None
				for i, r := range ranges {
					holds := r.First <= asked.First && asked.First <= r.Last
					if holds && i < position {
						wantPrevious = i
					} else if holds {
						wantHolder = min(wantHolder, i)
					}
					if i >= position && r.First <= asked.Last && asked.First <= r.Last {
						wantNext = min(wantNext, i)
					}
				}
				previous, holder := x.Around(asked.First, position)
				if next := x.Next(asked, position); previous != wantPrevious || holder != wantHolder || next != wantNext {
					t.Fatalf("%d ranges, %x at %d: got %d, %d, %d; want %d, %d, %d",
						count, asked, position, previous, holder, next, wantPrevious, wantHolder, wantNext)
				}
			}
		}
	}
}
