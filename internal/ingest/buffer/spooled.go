package buffer

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"
)

// row is a sample between the passes. The words from eventWord on are spans of the block's data.
type row [rowWords]uint64

const (
	// flagsWord holds a [samples.Field] and the flags below.
	flagsWord = iota
	timeWord
	// weightWord has the bit hasWeight set unless the event's period applies.
	weightWord
	countWord
	pidWord
	tidWord
	cpuWord
	pcWord
	spWord
	fpWord
	lrWord
	markerWord
	eventWord
	callersWord
	framesWord
	kindsWord
	spacesWord
	labelsWord
	registersWord
	stackWord
	// stackOffsetWord, if set, is where the stack lies in the input, and stackWord only its length.
	stackOffsetWord
	rowWords

	pcIsReturnFlag = 1 << 32
	chainIsCutFlag = 1 << 33
	hasPCFlag      = 1 << 34
	hasWeight      = 1 << 63
)

// span locates bytes in a block's data, as start<<32 | length. Zero stands for an absent field.
type span uint64

func (s span) in(data []byte) []byte { return data[s>>32:][:uint32(s):uint32(s)] }

// packedSamples holds a block's samples. Each row is a mask of the words that differ from the row
// before, and then those words: mostly the time, the pc and the callers.
type packedSamples struct {
	rows, data []byte
	// stacks covers the stack copies that are left in the input.
	stacks extent
	// squeezed is set if data has stack copies, and spare is memory for squeeze.
	squeezed bool
	spare    []byte
	count    int
	last     row
	interned map[string]span
}

// extent is a range of a file. Its zero value is empty.
type extent struct{ start, end int64 }

func (e *extent) include(offset int64, size int) {
	e.start, e.end = min(cmp.Or(e.start, offset), offset), max(e.end, offset+int64(size))
}

func (p *packedSamples) reset(records int) {
	const usualRow, usualData = 40, 48
	clear(p.interned)
	p.rows, p.data = slices.Grow(p.rows[:0], records*usualRow), slices.Grow(p.data[:0], records*usualData)
	// The data's first byte is not used, so that no span is zero.
	*p = packedSamples{rows: p.rows, data: append(p.data, 0), spare: p.spare, interned: p.interned}
}

func (p *packedSamples) add(r *row) {
	var packed [4 + 8*rowWords]byte
	size, changed := 4, uint32(0)
	for i, word := range r {
		if word != p.last[i] {
			binary.LittleEndian.PutUint64(packed[size:], word)
			size, changed, p.last[i] = size+8, changed|1<<i, word
		}
	}
	binary.LittleEndian.PutUint32(packed[:], changed)
	p.rows = append(p.rows, packed[:size]...)
	p.count++
}

func (p *packedSamples) appendWords(words ...uint64) {
	for _, word := range words {
		p.data = binary.LittleEndian.AppendUint64(p.data, word)
	}
}

// since returns the span of what was appended to the data from start on.
func (p *packedSamples) since(start int) span { return span(start)<<32 | span(len(p.data)-start) }

func (p *packedSamples) intern(content []byte) span {
	at, ok := p.interned[string(content)]
	if !ok {
		start := len(p.data)
		p.data = append(p.data, content...)
		at = p.since(start)
		p.interned[string(content)] = at
	}
	return at
}

// squeeze compresses the data. Stack copies are large and much alike, so that an hour's recording
// would otherwise need tens of times its size in temporary space.
func (p *packedSamples) squeeze() {
	p.data, p.spare = s2.Encode(p.spare[:cap(p.spare)], p.data), p.data //nolint:staticcheck // its successor takes only 8 MiB
}

// spooledBlock is where a block's rows, and after them its data, lie in the spool.
type spooledBlock struct {
	offset, rowBytes, dataBytes int64
	count                       int
	squeezed                    bool
	stacks                      extent
	// frameNumbers has the place in the log of each of the block's named frames.
	frameNumbers []uint32
}
