package dartprofile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// A chunk ends when it has this many samples or frames.
const chunkSamples, chunkFrames = 4096, 1 << 20

// chains hands out the samples of a tree.
type chains struct {
	*tree
	// addresses has one for each sampled frame, and labels one set for each set of tags.
	addresses []samples.Address
	labels    []samples.Labels
	// unknown stands in for an empty stack.
	unknown samples.Address
	event   samples.Event
}

func (p *profile) recording(keepGoing bool) (*ingest.Recording, error) {
	if p.periodMicros < 0 || p.periodMicros > maxMicros {
		return nil, fmt.Errorf("impossible samplePeriod %d", p.periodMicros)
	}
	p.markHiddenCallers()
	t, err := p.check(keepGoing)
	if err != nil {
		return nil, err
	}
	t.markCuts()
	c := &chains{tree: t, labels: p.labelSets(), event: p.event()}
	if err := c.assignAddresses(); err != nil {
		return nil, err
	}
	p.children, p.nodeByID = nil, nil
	return &ingest.Recording{
		Source: samples.Source{Events: []samples.Event{c.event}, Clock: p.clock},
		Log:    p.log, HasJITCode: true, Warnings: p.warnings, CutOff: p.cutOff,
		SampleCount: int64(len(p.samples)), Chunks: c.chunks,
	}, nil
}

func (p *profile) event() samples.Event {
	// An allocation trace has the form of CPU samples, and even their period, but a sample for each object.
	if slices.ContainsFunc(p.tagSets, func(t tags) bool { return t.allocatedClass != "" }) {
		return samples.Event{Name: "allocations", Unit: "count", Period: 1}
	}
	if period := p.period(); period > 0 {
		return samples.Event{Name: "cpu", Unit: "nanoseconds", Period: period}
	}
	return samples.Event{Name: "cpu", Unit: "count", Period: 1}
}

func (p *profile) labelSets() []samples.Labels {
	sets := make([]samples.Labels, len(p.tagSets))
	for i, t := range p.tagSets {
		pairs := map[string]string{
			"vm_tag":   t.vm,
			"user_tag": t.user,
			"isolate":  cmp.Or(t.isolate, p.isolate),
			"class":    cmp.Or(p.classNames[t.allocatedClass], t.allocatedClass),
		}
		maps.DeleteFunc(pairs, func(_, value string) bool { return value == "" })
		sets[i] = samples.NewLabels(pairs)
	}
	return sets
}

// assignAddresses puts each distinct function that is on a stack into the log, once.
func (c *chains) assignAddresses() error {
	known := map[frame]samples.Address{}
	addressOf := func(f frame) samples.Address {
		if f.kind == snapshotPC {
			return samples.Address{Raw: f.pc + 1, Kind: samples.Return}
		}
		if _, ok := known[f]; !ok {
			known[f] = samples.Address{Raw: uint64(len(c.log.Frames)), Kind: samples.Named}
			c.log.Frames = append(c.log.Frames, f.named())
		}
		return known[f]
	}
	c.unknown = addressOf(frame{})
	c.addresses = make([]samples.Address, len(c.frames))
	for i, n := range c.nodes {
		if c.ways[i] == brokenWay {
			continue
		}
		f := c.frames[n.frame]
		if max(len(f.line.Function), len(f.line.SystemName), len(f.line.File), len(f.library)) > ingest.MaxStringBytes {
			return fmt.Errorf("a function's name or file is longer than the limit of %d bytes", ingest.MaxStringBytes)
		}
		if c.addresses[n.frame] == (samples.Address{}) {
			c.addresses[n.frame] = addressOf(f)
		}
	}
	return nil
}

func (c *chains) chunks(yield func(ingest.Chunk) bool) {
	for rest := c.samples; len(rest) > 0; {
		count := 0
		for frames := 0; count < min(len(rest), chunkSamples) && frames < chunkFrames; count++ {
			frames += c.way(rest[count]).depth
		}
		part := rest[:count]
		rest = rest[count:]
		chunk := func(batch *samples.Batch) (release func(), err error) {
			c.fill(batch, part)
			return nil, nil
		}
		if !yield(chunk) {
			return
		}
	}
}

func (c *chains) fill(batch *samples.Batch, part []sample) {
	out := samples.Sample{Weight: c.event.Period}
	for _, s := range part {
		out.Time, out.PID, out.TID = s.time, cmp.Or(s.pid, c.pid), s.tid
		out.Labels, out.Has = c.labels[s.tags], samples.HasTID
		if out.PID != 0 {
			out.Has |= samples.HasPID
		}
		out.Chain, out.ChainIsCut = c.appendChain(out.Chain[:0], s)
		batch.Append(&out)
	}
}

func (c *chains) appendChain(chain []samples.Address, s sample) (_ []samples.Address, isCut bool) {
	isCut = s.isCut
	for n := s.leaf; n != noNode; n = c.nodes[n].parent {
		if frame := c.nodes[n].frame; c.frames[frame].kind == cutMark {
			isCut = true
		} else {
			chain = append(chain, c.addresses[frame])
		}
	}
	if len(chain) == 0 {
		return append(chain, c.unknown), true
	}
	if chain[0].Kind == samples.Return {
		// The VM moved only the callers' pcs back into their calls.
		chain[0] = samples.Address{Raw: chain[0].Raw - 1, Kind: samples.Exact}
	}
	return chain, isCut
}
