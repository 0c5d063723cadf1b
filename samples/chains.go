package samples

import (
	"github.com/stackmend/stackmend/internal/memo"
)

// ChainReader decodes the chains that a batch has left in the input. Most chains were met before,
// which their hashes show, and are never asked for.
type ChainReader interface {
	// AppendChain appends the chain that was left at a place, and reports whether it is cut.
	AppendChain(dst []Address, place uint32) (chain []Address, isCut bool)
}

// chainPlace is where a row's chain lies: in the batch's addresses or, while it is unread, at start
// in the input.
type chainPlace struct {
	start, end    uint32
	isCut, unread bool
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

// AppendUnread adds a row whose chain is not s's own, but the one that [Batch.Unread] has at a place.
// The hash covers all that the chain is decoded from.
func (b *Batch) AppendUnread(s *Sample, hash uint64, place uint32) {
	b.append(s, hash, chainPlace{start: place, unread: true})
}

// AppendChain appends a row's chain to dst, and reports whether it is cut.
func (b *Batch) AppendChain(dst []Address, row int) (chain []Address, isCut bool) {
	c := b.chains[row]
	if c.unread {
		return b.Unread.AppendChain(dst, c.start)
	}
	return append(dst, b.addresses[c.start:c.end]...), c.isCut
}

// chain returns a row's chain, which the batch keeps from then on.
func (b *Batch) chain(row int) (chain []Address, isCut bool) {
	c := &b.chains[row]
	if c.unread {
		start := len(b.addresses)
		b.addresses, isCut = b.AppendChain(b.addresses, row)
		*c = chainPlace{start: uint32(start), end: uint32(len(b.addresses)), isCut: isCut}
	}
	return b.addresses[c.start:c.end:c.end], c.isCut
}
