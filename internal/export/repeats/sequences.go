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
	// before has, by symbol and state, the way there from the one state with that symbol which leads there.
	before [][1 << mostStateBits]transition
}

const mostStateBits = 6

// transition is how the decoder leaves a state: it reads a number of so many bits.
type transition struct{ from, number, bits uint8 }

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
	c := &code{extraBits: extraBits, stateBits: stateBits, before: make([][1 << mostStateBits]transition, len(shares))}
	symbols, common := make([]int, size), size
	for symbol, share := range shares {
		c.least = append(c.least, least)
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
		width := stateBits + 1 - bits.Len(uint(rank))
		for number := range 1 << width {
			c.before[symbol][rank<<width-size+number] = transition{uint8(i), uint8(number), uint8(width)}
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
	state uint8
}

// field is some bits to write.
type field struct {
	value uint64
	width int
}

// then returns the bits of f and then those of g.
func (f field) then(g field) field { return field{f.value | g.value<<f.width, f.width + g.width} }

// stepBack moves to the state that gives a value. It returns how the decoder gets from there to the
// present one, and the value's place in the range of its symbol.
func (s *stream) stepBack(value int) (way, place field) {
	symbol := s.symbolOf(value)
	t := s.before[symbol][s.state%(1<<mostStateBits)]
	s.state = t.from
	return field{uint64(t.number), int(t.bits)}, field{uint64(value - s.least[symbol]), s.extraBits[symbol]}
}

func (s *stream) first() field { return field{uint64(s.state), s.stateBits} }

// encodeSequences returns a block's "sequences section". A decoder reads its bits from the end, so all is
// written in the reverse of the order in which it is read.
func encodeSequences(sequences []sequence) []byte {
	const predefinedCodes = 0
	const usualBytes = 4
	w := bitWriter{bytes: make([]byte, 0, usualBytes*len(sequences)+8)}
	switch n := len(sequences); {
	case n == 0:
		return []byte{0}
	case n < 0x80:
		w.bytes = append(w.bytes, byte(n), predefinedCodes)
	default: // a block holds fewer than the 0x7f00 that this has room for
		w.bytes = append(w.bytes, 0x80|byte(n>>8), byte(n), predefinedCodes)
	}
	literals, match, distance := stream{code: codes().literals}, stream{code: codes().match}, stream{code: codes().distance}
	for i, s := range slices.Backward(sequences) {
		distanceWay, distancePlace := distance.stepBack(s.distance)
		matchWay, matchPlace := match.stepBack(s.match)
		literalsWay, literalsPlace := literals.stepBack(s.literals)
		if i < len(sequences)-1 { // after the last, the decoder goes nowhere
			w.write(distanceWay.then(matchWay).then(literalsWay))
		}
		w.write(literalsPlace.then(matchPlace))
		w.write(distancePlace)
	}
	w.write(match.first().then(distance.first()).then(literals.first()))
	return w.end()
}

type bitWriter struct {
	bytes   []byte
	pending uint64
	count   int
}

// write takes at most 32 bits.
func (w *bitWriter) write(f field) {
	w.pending |= f.value << w.count
	w.count += f.width
	if w.count >= 32 {
		w.bytes = binary.LittleEndian.AppendUint32(w.bytes, uint32(w.pending))
		w.pending >>= 32
		w.count -= 32
	}
}

// end adds the bit that tells a decoder where to begin.
func (w *bitWriter) end() []byte {
	w.write(field{1, 1})
	return binary.LittleEndian.AppendUint32(w.bytes, uint32(w.pending))[:len(w.bytes)+(w.count+7)/8]
}
