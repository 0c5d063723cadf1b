package parallel_test

import (
	"sync/atomic"
	"testing"

	"github.com/stackmend/stackmend/internal/parallel"
)

func TestResultsKeepTheirOrderAndNoneIsLost(t *testing.T) {
	endless := func(yield func(int) bool) {
		for i := 0; yield(i); i++ {
		}
	}
	var computed atomic.Int64
	square := func(i int) int {
		computed.Add(1)
		return i * i
	}
	var yielded, discarded int
	for result := range parallel.Map(5, endless, square, func(int) { discarded++ }) {
		if result != yielded*yielded {
			t.Fatalf("result %d is %d", yielded, result)
		}
		yielded++
		if yielded == 1000 {
			break
		}
	}
	if int(computed.Load()) != yielded+discarded {
		t.Errorf("%d were computed, %d yielded and %d discarded", computed.Load(), yielded, discarded)
	}
}
