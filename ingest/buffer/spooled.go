package buffer

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// row is a sample between the passes. The words from eventWord on are spans of the block's data.
type row [rowWords]uint64

const (
	// flagsWord holds a [samples.Field] and pcIsReturnFlag.
	flagsWord = iota
	timeWord
	// weightWord has the bit hasWeight set unless the event's period applies.
	weightWord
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
	kindsWord
	spacesWord
	labelsWord
	registersWord
	stackWord
	// stackOffsetWord, if set, is where the stack lies in the input, and stackWord only its length.
	stackOffsetWord
	rowWords

	pcIsReturnFlag = 1 << 32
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

func (p *packedSamples) reset() {
	clear(p.interned)
	// The data's first byte is not used, so that no span is zero.
	*p = packedSamples{rows: p.rows[:0], data: append(p.data[:0], 0), spare: p.spare, interned: p.interned}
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
	squeezed                    bool
	stacks                      extent
}

var unsqueezed = sync.Pool{New: func() any { return new([]byte) }}

func (b spooledBlock) chunk(input, spool *ingest.File, events *eventList) ingest.Chunk {
	return func(batch *samples.Batch) (release func(), err error) {
		content, releaseContent, err := spool.View(b.offset, b.rowBytes+b.dataBytes)
		if err != nil {
			return nil, err
		}
		defer releaseContent()
		u := unpacker{data: content[b.rowBytes:], events: events, labels: map[span]samples.Labels{0: {}}, stacksOffset: uint64(b.stacks.start)}
		stacks, releaseStacks, err := input.View(b.stacks.start, b.stacks.end-b.stacks.start)
		if err != nil {
			return nil, err
		}
		u.stacks, release = stacks, releaseStacks
		if b.squeezed {
			plain := unsqueezed.Get().(*[]byte)
			release = func() {
				releaseStacks()
				unsqueezed.Put(plain)
			}
			if *plain, err = s2.Decode((*plain)[:cap(*plain)], u.data); err != nil {
				return release, err
			}
			u.data = *plain
		}
		for rows := content[:b.rowBytes]; len(rows) > 0; {
			rows = u.next(rows)
			batch.Append(&u.sample)
		}
		return release, nil
	}
}

// unpacker turns rows back into samples.
type unpacker struct {
	data []byte
	// stacks is the input from stacksOffset on.
	stacks       []byte
	stacksOffset uint64
	events       *eventList
	labels       map[span]samples.Labels
	row          row
	sample       samples.Sample
}

// next sets the sample from the first of rows, and returns the others.
func (u *unpacker) next(rows []byte) []byte {
	r, s := &u.row, &u.sample
	changed := binary.LittleEndian.Uint32(rows)
	rows = rows[4:]
	for rest := changed; rest != 0; rest &= rest - 1 {
		r[bits.TrailingZeros32(rest)], rows = binary.LittleEndian.Uint64(rows), rows[8:]
	}
	s.Has, s.Time = samples.Field(r[flagsWord]), int64(r[timeWord])
	s.PID, s.TID, s.CPU = int64(r[pidWord]), int64(r[tidWord]), int64(r[cpuWord])
	s.SP, s.FP, s.LR, s.Marker = r[spWord], r[fpWord], r[lrWord], r[markerWord]
	if changed>>eventWord&1 != 0 {
		s.Event = 0
		if r[eventWord] != 0 {
			s.Event = u.events.index[string(u.bytes(eventWord))]
		}
	}
	if s.Weight = int64(r[weightWord] &^ hasWeight); r[weightWord] == 0 {
		s.Weight = defaultWeight(u.events.all[s.Event])
	}
	if changed>>labelsWord&1 != 0 {
		u.setLabels(span(r[labelsWord]))
	}
	if changed>>registersWord&1 != 0 {
		u.setRegisters(u.bytes(registersWord))
	}
	if offset := r[stackOffsetWord]; offset != 0 {
		s.StackBytes = u.stacks[offset-u.stacksOffset:][:r[stackWord]:r[stackWord]]
	} else {
		s.StackBytes = u.bytes(stackWord)
	}
	u.setChain()
	return rows
}

func defaultWeight(event samples.Event) int64 { return max(event.Period, 1) }

func (u *unpacker) bytes(word int) []byte { return span(u.row[word]).in(u.data) }

func (u *unpacker) setChain() {
	chain := append(u.sample.Chain[:0], samples.Address{Raw: u.row[pcWord], Kind: samples.Exact})
	for callers := u.bytes(callersWord); len(callers) >= 8; callers = callers[8:] {
		chain = append(chain, samples.Address{Raw: binary.LittleEndian.Uint64(callers)})
	}
	if kinds := u.bytes(kindsWord); len(kinds) > 0 {
		for i := range chain {
			chain[i].Kind = samples.Kind(kinds[min(i, len(kinds)-1)])
		}
	}
	if spaces := u.bytes(spacesWord); len(spaces) > 0 {
		for i := range chain {
			chain[i].Mode = samples.Mode(spaces[min(i, len(spaces)-1)])
		}
	}
	if u.row[flagsWord]&pcIsReturnFlag != 0 {
		chain[0].Kind = samples.Return
	}
	u.sample.Chain = chain
}

func (u *unpacker) setLabels(at span) {
	labels, ok := u.labels[at]
	if !ok {
		pairs, rest := map[string]string{}, at.in(u.data)
		next := func() (text string) {
			length, n := binary.Uvarint(rest)
			text, rest = string(rest[n:][:length]), rest[n:][length:]
			return text
		}
		for len(rest) > 0 {
			key := next()
			pairs[key] = next()
		}
		labels = samples.NewLabels(pairs)
		u.labels[at] = labels
	}
	u.sample.Labels = labels
}

func (u *unpacker) setRegisters(words []byte) {
	registers := samples.Registers{Values: u.sample.Registers.Values[:0]}
	for ; len(words) > 8; words = words[8:] {
		registers.Values = append(registers.Values, binary.LittleEndian.Uint64(words))
	}
	if len(words) > 0 {
		registers.Mask = binary.LittleEndian.Uint64(words)
	}
	u.sample.Registers = registers
}
