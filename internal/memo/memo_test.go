package memo_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stackmend/stackmend/internal/memo"
)

func TestEachValueIsMadeOnce(t *testing.T) {
	const keys = 20_000
	var (
		values  memo.Once[int, *int]
		flat    memo.Flat[*int]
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
				value = *flat.Get(uint64(key), func() *int {
					made.Add(1)
					return value
				})
				if *value != -key || value != array.Peek(uint32(key)) {
					t.Errorf("key %d has the value %d", key, *value)
				}
			}
		})
	}
	workers.Wait()
	if made.Load() != 2*keys {
		t.Errorf("%d values were made for %d keys in two tables", made.Load(), keys)
	}
}

func TestListsComeBackWhole(t *testing.T) {
	var lists memo.Lists[uint32]
	var workers sync.WaitGroup
	for seed := range uint64(4) {
		workers.Go(func() {
			random, w := rand.New(rand.NewPCG(seed, 0)), lists.Writer()
			var list []uint32
			stored := map[uint32][]uint32{}
			for range 5000 {
				// Each shares a tail with the one before, and some are longer than a page.
				head := make([]uint32, random.IntN(1+random.IntN(700)))
				for i := range head {
					head[i] = random.Uint32() >> (1 + random.IntN(31))
				}
				list = append(head, list[random.IntN(len(list)+1):]...)
				number := w.Intern(list)
				if again := w.Intern(list); again != number {
					t.Errorf("one list has the numbers %d and %d", number, again)
				}
				stored[number] = list
			}
			for number, want := range stored {
				if got := lists.Append(nil, number); !slices.Equal(got, want) {
					t.Errorf("list %d is %v, want %v", number, got, want)
					return
				}
			}
		})
	}
	workers.Wait()
}

// Callers nest keys and add small numbers to them, which must not cancel out.
func TestNearbyPairsHaveDifferentKeys(t *testing.T) {
	const n = 64
	keys := map[uint64]bool{}
	for i := range uint64(n * n * n) {
		process, pc, flags := i%n, 0x400000+i/n%n, i/n/n
		keys[memo.Key(memo.Key(1, process), memo.Key(memo.Key(2, pc), flags))] = true
	}
	if len(keys) != n*n*n {
		t.Errorf("%d keys for %d triples", len(keys), n*n*n)
	}
}
