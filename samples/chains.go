package samples

import (
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Digest identifies a chain by its content. At 128 bits, no cache needs to keep the chain itself.
type Digest struct{ hi, lo uint64 }

// digestOf hashes the memory of items, whose type has neither padding nor pointers.
func digestOf[T Address | FrameID](items []T) Digest {
	size := len(items) * int(unsafe.Sizeof(items[0]))
	sum := xxh3.Hash128(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), size))
	return Digest{sum.Hi, sum.Lo}
}

// With returns the digest of what d identifies together with two numbers.
func (d Digest) With(a, b uint64) Digest { return Digest{d.hi ^ a, d.lo ^ b} }

// ChainID indexes the distinct chains of one batch.
type ChainID uint32

// Chains holds each distinct chain of a batch once.
type Chains struct {
	addresses []Address
	ends      []int
	digests   []Digest
	// slots is an open-addressing table of ChainID + 1, never more than half full.
	slots []ChainID
}

// Len returns the number of distinct chains.
func (c *Chains) Len() int { return len(c.ends) }

// Addresses returns a chain, which the caller must not change.
func (c *Chains) Addresses(id ChainID) []Address {
	start := 0
	if id > 0 {
		start = c.ends[id-1]
	}
	return c.addresses[start:c.ends[id]:c.ends[id]]
}

// Digest returns what identifies a chain across batches.
func (c *Chains) Digest(id ChainID) Digest { return c.digests[id] }

func (c *Chains) intern(chain []Address) ChainID {
	if 2*len(c.ends) >= len(c.slots) {
		c.grow()
	}
	digest := digestOf(chain)
	slot := c.slot(digest)
	if *slot == 0 {
		if len(chain) > cap(c.addresses)-len(c.addresses) {
			c.addresses = slices.Grow(c.addresses, cap(c.addresses)+len(chain)) // append grows by a quarter
		}
		c.addresses = append(c.addresses, chain...)
		c.ends = append(c.ends, len(c.addresses))
		c.digests = append(c.digests, digest)
		*slot = ChainID(len(c.ends))
	}
	return *slot - 1
}

func (c *Chains) slot(digest Digest) *ChainID {
	for i := digest.lo; ; i++ {
		slot := &c.slots[i&uint64(len(c.slots)-1)]
		if *slot == 0 || c.digests[*slot-1] == digest {
			return slot
		}
	}
}

func (c *Chains) grow() {
	c.slots = make([]ChainID, max(256, 4*len(c.slots)))
	for id, digest := range c.digests {
		*c.slot(digest) = ChainID(id + 1)
	}
}

func (c *Chains) reset() {
	clear(c.slots)
	*c = Chains{c.addresses[:0], c.ends[:0], c.digests[:0], c.slots}
}
