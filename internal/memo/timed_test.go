package memo

import (
	"math/rand/v2"
	"testing"
)

func TestACacheKeepsEachVersionAboutOnceInAnyOrder(t *testing.T) {
	const key, versions, length = 7, 100, 10
	var cache Timed[span, int64]
	random, hits := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		time := random.Int64N(versions * length)
		generation := time / length
		value, _, found := cache.Get(key, time)
		if !found {
			cache.Put(key, generation, span{generation * length, (generation + 1) * length})
			continue
		}
		hits++
		if value != generation {
			t.Fatalf("at %d the value is %d, want %d", time, value, generation)
		}
	}
	if kept := cache.count.Load(); hits == 0 || kept > versions+1 {
		t.Errorf("%d hits, and %d versions kept of %d", hits, kept, versions)
	}
}
