package repeats

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

// sequence is a step in bytes.
type sequence struct{ literals, match, distance int }

// code writes one of a sequence's three numbers: a symbol for its range, through the format's predefined
// state machine, and then its place in that range as plain bits.
type code struct {
	// least and extraBits describe the range of each symbol.
	least, extraBits []int
	// symbols has the symbol of each small value. From there on, each range is twice the last.
	symbols   []uint8
	stateBits int
	states    []state
	// before has, by symbol and state, the state with that symbol which leads there.
	before [][]uint8
}

// state is a state of the decoder. The next one is next plus a number of so many bits.
type state struct{ next, bits int }

var codes = sync.OnceValue(func() (c struct{ literals, match, distance *code }) {
	ones, rare := func(n int) []int { return slices.Repeat([]int{1}, n) }, func(n int) []int { return slices.Repeat([]int{-1}, n) }
	c.literals = newCode(0, append(make([]int, 16), 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16),
		6, slices.Concat([]int{4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2}, ones(5), rare(4)))
	c.match = newCode(3, append(make([]int, 32), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16),
		6, slices.Concat([]int{1, 4, 3, 2, 2, 2, 2, 2, 2}, ones(37), rare(7)))
	distanceBits := make([]int, 29)
	for symbol := range distanceBits {
		distanceBits[symbol] = symbol
	}
	// The format adds 3 to a distance, as 1 to 3 stand for recent ones.
	c.distance = newCode(1-3, distanceBits, 5, slices.Concat(ones(6), []int{2, 2, 2}, ones(15), rare(5)))
	return c
})

// newCode builds the decoder's table as section 4.1.1 of the RFC says, and then inverts it. A symbol
// has as many states as its share, and a rare one, of share -1, has one at the end.
func newCode(least int, extraBits []int, stateBits int, shares []int) *code {
	size := 1 << stateBits
	c := &code{extraBits: extraBits, stateBits: stateBits, states: make([]state, size)}
	symbols, common := make([]int, size), size
	for symbol, share := range shares {
		c.least, c.before = append(c.least, least), append(c.before, make([]uint8, size))
		least += 1 << extraBits[symbol]
		for len(c.symbols) < min(least, smallValues) {
			c.symbols = append(c.symbols, uint8(symbol))
		}
		if share < 0 {
			common--
			symbols[common] = symbol
		}
	}
	place, stride := 0, size/2+size/8+3
	for symbol, share := range shares {
		for range share {
			symbols[place] = symbol
			place = (place + stride) % size
			for place >= common {
				place = (place + stride) % size
			}
		}
	}
	seen := make([]int, len(shares))
	for i, symbol := range symbols {
		rank := max(shares[symbol], 1) + seen[symbol]
		seen[symbol]++
		s := &c.states[i]
		s.bits = stateBits + 1 - bits.Len(uint(rank))
		s.next = rank<<s.bits - size
		for offset := range 1 << s.bits {
			c.before[symbol][s.next+offset] = uint8(i)
		}
	}
	return c
}

const smallValues = 256

func (c *code) symbolOf(value int) int {
	if value < smallValues {
		return int(c.symbols[value])
	}
	known := int(c.symbols[smallValues-1])
	return known + bits.Len(uint(value-c.least[known]+1<<c.extraBits[known])) - 1 - c.extraBits[known]
}

// stream is a code and the state that it is in.
type stream struct {
	*code
	state, value, symbol int
}

// stepBack moves to the state that gives a value, and writes how the decoder gets from there to the
// present one. After the last sequence it goes nowhere.
func (s *stream) stepBack(w *bitWriter, value int, isLast bool) {
	s.value, s.symbol = value, s.symbolOf(value)
	earlier := int(s.before[s.symbol][s.state])
	if !isLast {
		w.write(s.state-s.states[earlier].next, s.states[earlier].bits)
	}
	s.state = earlier
}

func (s *stream) writeExtra(w *bitWriter) { w.write(s.value-s.least[s.symbol], s.extraBits[s.symbol]) }

// encodeSequences returns a block's "sequences section". A decoder reads its bits from the end, so all is
// written in the reverse of the order in which it is read.
func encodeSequences(sequences []sequence) []byte {
	const predefinedCodes = 0
	var w bitWriter
	switch n := len(sequences); {
	case n == 0:
		return []byte{0}
	case n < 0x80:
		w.bytes = []byte{byte(n), predefinedCodes}
	default: // a block holds fewer than the 0x7f00 that this has room for
		w.bytes = []byte{0x80 | byte(n>>8), byte(n), predefinedCodes}
	}
	literals, match, distance := stream{code: codes().literals}, stream{code: codes().match}, stream{code: codes().distance}
	for i, s := range slices.Backward(sequences) {
		isLast := i == len(sequences)-1
		distance.stepBack(&w, s.distance, isLast)
		match.stepBack(&w, s.match, isLast)
		literals.stepBack(&w, s.literals, isLast)
		literals.writeExtra(&w)
		match.writeExtra(&w)
		distance.writeExtra(&w)
	}
	w.write(match.state, match.stateBits)
	w.write(distance.state, distance.stateBits)
	w.write(literals.state, literals.stateBits)
	return w.end()
}

type bitWriter struct {
	bytes   []byte
	pending uint64
	count   int
}

func (w *bitWriter) write(value, bits int) {
	w.pending |= uint64(value) << w.count
	w.count += bits
	if w.count >= 32 {
		w.bytes = binary.LittleEndian.AppendUint32(w.bytes, uint32(w.pending))
		w.pending >>= 32
		w.count -= 32
	}
}

// end adds the bit that tells a decoder where to begin.
func (w *bitWriter) end() []byte {
	w.write(1, 1)
	return binary.LittleEndian.AppendUint32(w.bytes, uint32(w.pending))[:len(w.bytes)+(w.count+7)/8]
}
