package samples

import (
	"encoding/binary"
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
)

// Walk is a chain as a frame-pointer walk leaves it in a file: in words of 8 bytes, little-endian.
// Most chains were met before, which their hashes show, so a batch only borrows the words.
type Walk struct {
	// Kernel holds the kernel's pc and return addresses, if the sample was taken there.
	Kernel []byte
	// PC and Callers are the user pc and the return addresses behind it.
	PC      uint64
	Callers []byte
	// Named, if set, is the whole chain in their place: the numbers of frames that are given by name.
	Named []uint32
}

// chainPlace is where a row's chain lies: in a walk, or else in the batch's addresses.
type chainPlace struct {
	walk          Walk
	start, end    uint32
	isWalk, isCut bool
}

// Append adds a row. It borrows s.StackBytes and copies all else, so the caller may reuse s.
func (b *Batch) Append(s *Sample) {
	start := len(b.addresses)
	b.addresses = append(b.addresses, s.Chain...)
	hash := memo.Hash(memo.Bytes(s.Chain))
	if s.ChainIsCut {
		hash++
	}
	b.append(s, hash, chainPlace{start: uint32(start), end: uint32(len(b.addresses)), isCut: s.ChainIsCut})
}

// AppendWalk is like [Batch.Append], but borrows a walk in place of s.Chain.
func (b *Batch) AppendWalk(s *Sample, walk Walk) {
	hash := memo.Key(walk.PC, memo.Hash(walk.Callers))
	if len(walk.Kernel) > 0 {
		hash = memo.Key(hash, memo.Hash(walk.Kernel))
	}
	if len(walk.Named) > 0 {
		hash = memo.Key(hash, memo.Hash(memo.Bytes(walk.Named)))
	}
	if s.ChainIsCut {
		hash++
	}
	b.append(s, hash, chainPlace{walk: walk, isWalk: true, isCut: s.ChainIsCut})
}

// AppendChain appends a row's chain to dst, and reports whether it is cut.
func (b *Batch) AppendChain(dst []Address, row int) (chain []Address, isCut bool) {
	c := &b.chains[row]
	if !c.isWalk {
		return append(dst, b.addresses[c.start:c.end]...), c.isCut
	}
	if len(c.walk.Named) > 0 {
		for _, number := range c.walk.Named {
			dst = append(dst, Address{Raw: uint64(number), Kind: Named})
		}
		return dst, c.isCut
	}
	if kernel := c.walk.Kernel; len(kernel) > 0 {
		dst = append(dst, Address{Raw: binary.LittleEndian.Uint64(kernel), Kind: Exact, Mode: Kernel})
		dst = appendReturns(dst, kernel[8:], Kernel)
	}
	dst = append(dst, Address{Raw: c.walk.PC, Kind: Exact})
	return appendReturns(dst, c.walk.Callers, User), c.isCut
}

func appendReturns(dst []Address, words []byte, mode Mode) []Address {
	dst = slices.Grow(dst, len(words)/8)
	for ; len(words) >= 8; words = words[8:] {
		dst = append(dst, Address{Raw: binary.LittleEndian.Uint64(words), Mode: mode})
	}
	return dst
}

// chain returns a row's chain, which the batch keeps from then on.
func (b *Batch) chain(row int) (chain []Address, isCut bool) {
	c := &b.chains[row]
	if c.isWalk {
		start := len(b.addresses)
		b.addresses, _ = b.AppendChain(b.addresses, row)
		*c = chainPlace{start: uint32(start), end: uint32(len(b.addresses)), isCut: c.isCut}
	}
	return b.addresses[c.start:c.end:c.end], c.isCut
}
