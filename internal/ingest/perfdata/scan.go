package perfdata

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/stackmend/stackmend/internal/cursor"
)

// scan makes the first pass over a section, and over the records that are compressed in it.
func (p *reader) scan(s *section) error {
	w := s.walk(p.order)
	defer w.close()
	p.open = nil
	var r record
	for {
		err := w.next(&r)
		if err == nil && r.kind == recordSample {
			err = p.noteSample(s, &r)
		} else if err == nil {
			err = p.note(w, &r)
		}
		if err == nil {
			continue
		}
		if errors.Is(err, errCutOff) {
			p.noteCut(s.errorAt(r.offset, errors.New("the recording is cut off; all whole records before it were read")))
		} else if !errors.Is(err, errEnd) {
			if err := p.recover(w, &r, err); err != nil {
				return err
			}
			continue
		}
		w.close()
		return p.scanCompressed(s)
	}
}

// recover gets past a record that could not be read, if the user wants that.
func (p *reader) recover(w *walker, r *record, cause error) error {
	isDamage := errors.As(cause, new(damageError))
	if !isDamage && w.at == r.offset {
		return w.errorAt(r.offset, cause) // the file itself failed
	}
	p.open = nil // no chunk holds a record that was skipped
	if err := p.tolerate(w.errorAt(r.offset, cause)); err != nil || !isDamage {
		return err
	}
	return w.resume()
}

// tolerate returns the error for some damage, or counts it if the user wants to keep going.
func (p *reader) tolerate(damage error) error {
	if !p.options.KeepGoing {
		return damage
	}
	p.damaged++
	if p.damaged == 1 {
		p.firstDamage = damage
	}
	return nil
}

// noteCut keeps the first sign that the recording was cut off. The others follow from it.
func (p *reader) noteCut(sign error) {
	if p.cut == nil {
		p.cut = sign
	}
}

// noteSample adds a sample to a chunk. It takes the sample apart only if that can tell something.
func (p *reader) noteSample(s *section, r *record) error {
	a, err := p.attrs.ofSample(p.order, r.body)
	if err != nil {
		return err
	}
	inspect := p.options.KeepGoing || len(r.body) > p.largestSample || a.has(sampleRead|sampleBranchStack)
	if inspect {
		if err := p.raw.parse(p.order, a, r.body); err != nil {
			return err
		}
	}
	end := r.offset + headerSize + int64(len(r.body))
	limit := int64(chunkBytes)
	if a.has(sampleStackUser) {
		limit = chunkBytesOfStacks
	}
	limit = min(limit, max((s.end-s.start)/fewestChunks, minChunkBytes))
	if c := p.open; c == nil || c.samples == chunkSamples || end-c.start > limit {
		p.open = &chunk{section: s, start: r.offset, first: sampleNumber(p.sampleCount + 1)}
		p.chunks = append(p.chunks, p.open)
	}
	p.open.end = end
	p.open.samples++
	p.sampleCount++
	a.sampled = true
	if at := a.sample.time; at != absent && at+8 <= len(r.body) {
		p.log.Host.LastTime = max(p.log.Host.LastTime, int64(p.order.U64(r.body[at:])))
	}
	if inspect {
		p.largestSample = max(p.largestSample, len(r.body))
		p.noteDepth(&p.raw)
		p.noteCounters(&p.raw)
	}
	return nil
}

// noteDepth raises the depth limits, which the file does not state, to what it shows.
func (p *reader) noteDepth(s *rawSample) {
	if len(s.callchain)/8 > p.maxChain {
		p.maxChain = max(p.maxChain, chainDepth(p.order, s.callchain))
	}
	if s.attr.hasBranchCallStack() {
		p.maxBranches = max(p.maxBranches, len(s.branches)/branchSize)
	}
}

// noteCounters lets the open chunk know where the sample's counters stood before it.
func (p *reader) noteCounters(s *rawSample) {
	if !s.attr.readsCounters() {
		return
	}
	if p.open.totals == nil {
		p.open.totals = totals{}
	}
	for c, value := range p.countersOf(s) {
		if _, ok := p.open.totals[c]; !ok {
			p.open.totals[c] = p.totals[c]
		}
		p.totals[c] = value
		c.attr.sampled = true
	}
}

// note reads a record other than a sample.
func (p *reader) note(w *walker, r *record) error {
	c := p.order.Cursor(r.body)
	switch r.kind {
	case recordCallchainDeferred:
		return p.noteDeferred(r)
	case recordAttr:
		return p.noteAttr(r.body)
	case recordEventType:
		config := c.U64()
		p.namesByConfig[config] = readText(&c)
	case recordEventUpdate:
		const updateName = 2
		if kind, a := c.U64(), p.attrs.byID[c.U64()]; kind == updateName && a != nil {
			a.name = readText(&c)
		}
	case recordBuildID:
		return p.noteBuildID(r)
	case recordFeature:
		number := c.U64()
		p.features[number], p.featureOffsets[number] = slices.Clone(c.Rest()), r.offset
	case recordTimeConv:
		p.tickTime = readTimeConv(&c)
	case recordCompressed:
		p.payloads = append(p.payloads, extent{r.offset + headerSize, int64(len(r.body))})
	case recordCompressed2:
		payload := c.Bytes(c.U64())
		p.payloads = append(p.payloads, extent{r.offset + headerSize + 8, int64(len(payload))})
	case recordAuxtrace:
		p.hasAuxTrace, p.open = true, nil
		return w.skipPayload(c.U64())
	case recordTracingData:
		// Simpleperf and perf's file mode have no payload beyond the record.
		if p.pipe {
			p.open = nil
			return w.skipPayload((uint64(c.U32()) + 7) &^ 7)
		}
	default:
		if r.kind > firstSimpleperfRecord {
			return p.noteSimpleperf(r)
		}
		return p.tasks.note(&p.dialect, r)
	}
	if c.Failed() {
		return checkFit(&c, fmt.Sprint("a record of type ", r.kind))
	}
	return nil
}

// noteAttr reads pipe mode's ATTR record: an attr, and ids up to the end.
func (p *reader) noteAttr(body []byte) error {
	c := p.order.Cursor(body)
	c.Skip(4)
	size := max(c.U32(), firstAttrSize)
	c = p.order.Cursor(body)
	data := c.Bytes(uint64(size))
	if err := checkFit(&c, "an event's description"); err != nil {
		return err
	}
	a, err := parseAttr(p.order, data)
	if err == nil {
		p.attrs.add(a, c)
	}
	return err
}

// readTimeConv reads how to turn the processor's ticks into times: shift, multiplier and zero and,
// in the longer form, the base and mask of a counter that wraps, and two bytes of flags.
func readTimeConv(c *cursor.Cursor) func(ticks uint64) int64 {
	shift, multiplier, zero := c.U64()%64, c.U64(), c.U64()
	base, mask := uint64(0), uint64(math.MaxUint64)
	if long := c.Order.Cursor(c.Rest()); len(long.Data()) >= 18 && long.Data()[17] != 0 {
		base, mask = long.U64(), long.U64()
	}
	if multiplier == 0 {
		return nil
	}
	return func(ticks uint64) int64 {
		high, low := bits.Mul64(base+(ticks-base)&mask, multiplier)
		return int64(zero + (high<<(64-shift) | low>>shift))
	}
}

// noteDeferred reads CALLCHAIN_DEFERRED: cookie, count, addresses. Equal chains share memory.
func (p *reader) noteDeferred(r *record) error {
	c, end := p.attrs.cutTrailer(p.order, r.body)
	cookie := c.U64()
	words := c.Array(c.U64(), 8)
	if err := checkFit(&c, "a deferred call chain"); err != nil {
		return err
	}
	kept, ok := p.deferredChains[string(words)]
	if !ok {
		kept = slices.Clone(words)
		p.deferredChains[string(words)] = kept
		p.maxChain = max(p.maxChain, chainDepth(p.order, words))
	}
	p.deferred[deferredKey{end.tid, cookie}] = kept
	return nil
}
