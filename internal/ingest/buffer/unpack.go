package buffer

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// unpacker turns the rows of a spooled block back into samples.
type unpacker struct {
	data []byte
	// stacks is the input from stacksOffset on.
	stacks       []byte
	stacksOffset uint64
	events       *eventList
	frameNumbers []uint32
	labels       map[span]samples.Labels
	row          row
	sample       samples.Sample
	// unsqueezed keeps its memory for the next block.
	unsqueezed []byte
}

var unpackers = sync.Pool{New: func() any { return new(unpacker) }}

func (b spooledBlock) chunk(input, spool *ingest.File, events *eventList) ingest.Chunk {
	return func(batch *samples.Batch) (release func(), err error) {
		content, releaseContent, err := spool.View(b.offset, b.rowBytes+b.dataBytes)
		if err != nil {
			return nil, err
		}
		stacks, releaseStacks, err := input.View(b.stacks.start, b.stacks.end-b.stacks.start)
		if err != nil {
			return releaseContent, err
		}
		u := unpackers.Get().(*unpacker)
		*u = unpacker{
			data: content[b.rowBytes:], stacks: stacks, stacksOffset: uint64(b.stacks.start), events: events, frameNumbers: b.frameNumbers,
			labels: map[span]samples.Labels{0: {}}, unsqueezed: u.unsqueezed,
		}
		release = func() {
			releaseContent()
			releaseStacks()
			unpackers.Put(u)
		}
		if b.squeezed {
			u.unsqueezed, err = s2.Decode(u.unsqueezed[:cap(u.unsqueezed)], u.data)
			if err != nil {
				return release, err
			}
			u.data = u.unsqueezed
		}
		batch.Grow(b.count)
		for rows := content[:b.rowBytes]; len(rows) > 0; {
			rows = u.next(rows)
			u.appendTo(batch)
		}
		return release, nil
	}
}

// next sets the sample, but for its chain, from the first of rows, and returns the others.
func (u *unpacker) next(rows []byte) []byte {
	r, s := &u.row, &u.sample
	changed := binary.LittleEndian.Uint32(rows)
	rows = rows[4:]
	for rest := changed; rest != 0; rest &= rest - 1 {
		r[bits.TrailingZeros32(rest)], rows = binary.LittleEndian.Uint64(rows), rows[8:]
	}
	s.Has, s.Time = samples.Field(r[flagsWord]), int64(r[timeWord])
	s.Count = int64(r[countWord])
	s.PID, s.TID, s.CPU = int64(r[pidWord]), int64(r[tidWord]), int64(r[cpuWord])
	s.SP, s.FP, s.LR, s.Marker = r[spWord], r[fpWord], r[lrWord], r[markerWord]
	if changed>>eventWord&1 != 0 {
		s.Event = 0
		if r[eventWord] != 0 {
			s.Event = u.events.index[string(u.bytes(eventWord))]
		}
	}
	s.Weight = int64(r[weightWord] &^ hasWeight)
	if r[weightWord] == 0 {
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
	return rows
}

func defaultWeight(event samples.Event) int64 { return max(event.Period, 1) }

func (u *unpacker) bytes(word int) []byte { return span(u.row[word]).in(u.data) }

func (u *unpacker) appendTo(batch *samples.Batch) {
	r, s := &u.row, &u.sample
	s.ChainIsCut = r[flagsWord]&chainIsCutFlag != 0
	if r[framesWord]|r[kindsWord]|r[spacesWord]|r[flagsWord]&pcIsReturnFlag == 0 {
		batch.AppendWalk(s, samples.Walk{PC: r[pcWord], Callers: u.bytes(callersWord)})
		return
	}
	s.Chain = u.appendAddresses(s.Chain[:0])
	u.classify(s.Chain)
	batch.Append(s)
}

func (u *unpacker) appendAddresses(dst []samples.Address) []samples.Address {
	if u.row[framesWord] == 0 {
		dst = append(dst, samples.Address{Raw: u.row[pcWord]})
	}
	for callers := u.bytes(callersWord); len(callers) >= 8; callers = callers[8:] {
		dst = append(dst, samples.Address{Raw: binary.LittleEndian.Uint64(callers)})
	}
	for frames := u.bytes(framesWord); len(frames) >= 16; frames = frames[16:] {
		address := samples.Address{Raw: binary.LittleEndian.Uint64(frames)}
		if isNamed := frames[8] != 0; isNamed {
			address = samples.Address{Raw: uint64(u.frameNumbers[address.Raw]), Kind: samples.Named}
		}
		dst = append(dst, address)
	}
	return dst
}

// classify sets the kinds and modes of a chain's addresses, which come as return addresses in user space.
func (u *unpacker) classify(chain []samples.Address) {
	setKind := func(i int, kind samples.Kind) {
		if chain[i].Kind != samples.Named {
			chain[i].Kind = kind
		}
	}
	setKind(0, samples.Exact)
	if kinds := u.bytes(kindsWord); len(kinds) > 0 {
		for i := range chain {
			setKind(i, samples.Kind(kinds[min(i, len(kinds)-1)]))
		}
	}
	if u.row[flagsWord]&pcIsReturnFlag != 0 {
		setKind(0, samples.Return)
	}
	if spaces := u.bytes(spacesWord); len(spaces) > 0 {
		for i := range chain {
			chain[i].Mode = samples.Mode(spaces[min(i, len(spaces)-1)])
		}
	}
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
