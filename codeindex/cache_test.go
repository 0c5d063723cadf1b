package codeindex

import (
	"math/rand/v2"
	"testing"
)

func TestACacheKeepsEachVersionAboutOnceInAnyOrder(t *testing.T) {
	const key, versions, length = 7, 100, 10
	var cache Cache[int64]
	random, hits := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		time := random.Int64N(versions * length)
		generation := time / length
		if value, _, found := cache.Get(key, time); !found {
			cache.Put(key, generation, Span{generation * length, (generation + 1) * length})
		} else if hits++; value != generation {
			t.Fatalf("at %d the value is %d, want %d", time, value, generation)
		}
	}
	if kept := cache.count.Load(); hits == 0 || kept > versions+1 {
		t.Errorf("%d hits, and %d versions kept of %d", hits, kept, versions)
	}
}
