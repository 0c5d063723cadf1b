package memo_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stackmend/stackmend/internal/memo"
)

func TestEachValueIsMadeOnce(t *testing.T) {
	const keys = 20_000
	var (
		values  memo.Once[int, *int]
		array   memo.Array[int]
		made    atomic.Int64
		workers sync.WaitGroup
	)
	for range 4 {
		workers.Go(func() {
			for key := range keys {
				value := values.Get(key, func() *int {
					made.Add(1)
					*array.At(uint32(key)) = -key
					return array.At(uint32(key))
				})
				if *value != -key || value != array.Peek(uint32(key)) {
					t.Errorf("key %d has the value %d", key, *value)
				}
			}
		})
	}
	if workers.Wait(); made.Load() != keys {
		t.Errorf("%d values were made for %d keys", made.Load(), keys)
	}
}

func TestALimitedMapForgets(t *testing.T) {
	const keys, limit = 100_000, 10_000
	cache := memo.Map[int, int]{Limit: limit}
	for key := range keys {
		cache.Warm([]int{key})
		if cache.Store(key, key+1); cache.Load(key) != key+1 {
			t.Fatalf("key %d was forgotten at once", key)
		}
	}
	held := 0
	for key := range keys {
		if value := cache.Load(key); value == key+1 {
			held++
		} else if value != 0 {
			t.Fatalf("key %d has the value %d", key, value)
		}
	}
	if held == 0 || held > limit {
		t.Errorf("it holds %d values", held)
	}
}
