package memo

import (
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/zeebo/xxh3"
)

const shardBits = 4

// Index finds numbers by 64-bit keys. The key of something larger is its hash: among a million
// things, two share one in about one run of 30 million.
type Index struct {
	// tables are open-addressed, and at most three quarters full.
	tables [1 << shardBits]atomic.Pointer[[]slot]
	shards [1 << shardBits]struct {
		sync.Mutex
		count int
		_     [48]byte // a cache line for each lock
	}
}

type slot struct {
	// next is the number plus one, and zero in a free slot. It is written last and read first,
	// atomically.
	next      uint32
	low, high uint32
}

func (s *slot) hash() uint64 { return uint64(s.high)<<32 | uint64(s.low) }

// salt is odd. It keeps an input from choosing keys that collide or crowd together.
var salt = rand.Uint64() | 1

// Hash returns the key of some bytes, which differs from run to run.
func Hash(data []byte) uint64 { return xxh3.HashSeed(data, salt) }

// Bytes returns the memory of items, to hash or to write. T must have neither pointers nor padding.
// All supported processors are little-endian, as the file formats are.
func Bytes[T any](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(items[0])))
}

// HashString is [Hash] for a string.
func HashString(text string) uint64 { return xxh3.HashStringSeed(text, salt) }

// Key joins two values into one key. Pairs that differ in only one of them never share a key.
func Key(a, b uint64) uint64 {
	a = hashOf(a ^ a>>32)
	return (a ^ a>>32) + b
}

// hashOf spreads a key's bits over the top ones, and never maps two keys to one.
func hashOf(key uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	key *= salt
	return (key ^ key>>32) * goldenRatio
}

// home is where the search for a hash starts. The bits after the shard's decide, so that growing
// moves through memory in order.
func home(table []slot, hash uint64) uint64 {
	i, _ := bits.Mul64(hash<<shardBits, uint64(len(table)))
	return i
}

func shardOf(hash uint64) uint64 { return hash >> (64 - shardBits) }

// search returns the slot of a hash, or the free one where it belongs, and what that held.
func search(table []slot, hash uint64) (s *slot, next uint32) {
	for i := home(table, hash); ; i++ {
		s = &table[i&uint64(len(table)-1)]
		next = atomic.LoadUint32(&s.next)
		if next == 0 || s.hash() == hash {
			return s, next
		}
	}
}

// Find returns the number of a key.
func (x *Index) Find(key uint64) (number uint32, found bool) {
	hash := hashOf(key)
	if table := x.tables[shardOf(hash)].Load(); table != nil {
		_, next := search(*table, hash)
		return next - 1, next != 0
	}
	return 0, false
}

// Intern returns the number of a key, calling add if it has none. Add runs under a lock, so it
// must be quick and must not use x.
func (x *Index) Intern(key uint64, add func() uint32) uint32 {
	if number, found := x.Find(key); found {
		return number
	}
	return x.Update(key, func(number uint32, found bool) uint32 {
		if !found {
			number = add()
		}
		return number
	})
}

// Update gives a key the number that update makes of its present one, under a lock.
func (x *Index) Update(key uint64, update func(number uint32, found bool) uint32) uint32 {
	hash := hashOf(key)
	shard, table := &x.shards[shardOf(hash)], &x.tables[shardOf(hash)]
	shard.Lock()
	defer shard.Unlock()
	if shard.count == 0 {
		table.Store(new(make([]slot, 8)))
	} else if old := *table.Load(); 4*shard.count >= 3*len(old) {
		table.Store(new(grown(old)))
	}
	s, next := search(*table.Load(), hash)
	number := update(next-1, next != 0)
	if next == 0 {
		s.low, s.high = uint32(hash), uint32(hash>>32)
		shard.count++
	}
	atomic.StoreUint32(&s.next, number+1)
	return number
}

func grown(old []slot) []slot {
	const small = 1 << 9
	table := Table[slot](max(2*len(old), min(4*len(old), small)))
	for _, from := range old {
		if from.next != 0 {
			to, _ := search(table, from.hash())
			*to = from
		}
	}
	return table
}
