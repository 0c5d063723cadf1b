package dartprofile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

const (
	// codeSize is the size of each made-up code object, and the first one's address.
	codeSize = 16
	// truncatedName is the outermost function of a cut stack in the profiles of older VMs.
	truncatedName = "[Truncated]"
	// A chunk ends when it has this many samples or frames.
	chunkSamples, chunkFrames = 4096, 1 << 20
	// maxMicros is the greatest time that fits in nanoseconds.
	maxMicros = math.MaxInt64/1000 - 1
)

// stacks turns the nodes of a profile into chains.
type stacks struct {
	*profile
	// addresses has one for each function, and last that of the stand-in for an empty stack.
	addresses []uint64
	// depths has one for each node. It is negative where the way to the root is broken.
	depths []int
	weight int64
}

func (p *profile) recording(keepGoing bool) (*ingest.Recording, error) {
	if p.periodMicros < 0 || p.periodMicros > maxMicros {
		return nil, fmt.Errorf("impossible samplePeriod %d", p.periodMicros)
	}
	event := samples.Event{Name: "cpu", Unit: "nanoseconds", Period: p.periodMicros * int64(time.Microsecond)}
	if p.periodMicros == 0 {
		event.Unit, event.Period = "count", 1
	}
	rec := &ingest.Recording{Source: samples.Source{Events: []samples.Event{event}}, HasJITCode: true}
	s := &stacks{profile: p, depths: p.depths(), weight: event.Period}
	var err error
	if rec.Log.Code, err = s.makeUpCode(); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(p.samples, s.isDamaged); i >= 0 {
		err := fmt.Errorf("sample %d: %w", i+1, s.damage(p.samples[i]))
		if !keepGoing {
			return nil, err
		}
		all := len(p.samples)
		p.samples = slices.DeleteFunc(p.samples, s.isDamaged)
		rec.Warnings = append(rec.Warnings, fmt.Sprintf("%v; left out %d damaged samples", err, all-len(p.samples)))
	}
	p.children, p.nodeByID = nil, nil
	rec.SampleCount, rec.Chunks = int64(len(p.samples)), s.chunks
	return rec, nil
}

// depths walks each node's way to the root once.
func (p *profile) depths() []int {
	const broken = math.MinInt32
	depths := make([]int, len(p.nodes))
	var way []int32
	for start := range p.nodes {
		n := int32(start)
		// A node counts as broken while it is on the way, which makes a cycle so.
		for way = way[:0]; n != noNode && depths[n] == 0; n = p.nodes[n].parent {
			way, depths[n] = append(way, n), broken
		}
		depth := 0
		if n != noNode {
			depth = depths[n]
		}
		for _, n := range slices.Backward(way) {
			if depth++; depth < 0 || int(p.nodes[n].function) >= len(p.functions) {
				depth = broken
			}
			depths[n] = depth
		}
	}
	return depths
}

func (s *stacks) depth(sample sample) int {
	if sample.leaf == noNode {
		return 0
	}
	return s.depths[sample.leaf]
}

func (s *stacks) isDamaged(sample sample) bool { return s.damage(sample) != nil }

func (s *stacks) damage(sample sample) error {
	switch depth := s.depth(sample); {
	case depth < 0:
		return errors.New("its stack has a frame that is not in the file, or is its own caller")
	case depth > ingest.MaxStackDepth:
		return fmt.Errorf("its stack is deeper than the limit of %d frames", ingest.MaxStackDepth)
	case math.Abs(sample.micros) > maxMicros:
		return fmt.Errorf("impossible time %g", sample.micros)
	}
	return nil
}

// makeUpCode gives each distinct function an address.
func (s *stacks) makeUpCode() ([]codeindex.Code, error) {
	var code []codeindex.Code
	starts := map[function]uint64{}
	for _, f := range append(s.functions, function{name: unknownName}) {
		if max(len(f.name), len(f.file)) > ingest.MaxStringBytes {
			return nil, fmt.Errorf("a function's name or file is longer than the limit of %d bytes", ingest.MaxStringBytes)
		}
		if starts[f] == 0 {
			starts[f] = uint64(len(code)+1) * codeSize
			code = append(code, codeindex.Code{
				Name: f.name, File: f.file, Line: f.line, Start: starts[f], Size: codeSize,
				PID: codeindex.EveryProcess, Life: codeindex.Always,
			})
		}
		s.addresses = append(s.addresses, starts[f])
	}
	return code, nil
}

func (s *stacks) chunks(yield func(ingest.Chunk) bool) {
	for rest := s.samples; len(rest) > 0; {
		count := 0
		for frames := 0; count < min(len(rest), chunkSamples) && frames < chunkFrames; count++ {
			frames += s.depth(rest[count])
		}
		part := rest[:count]
		rest = rest[count:]
		if !yield(func(batch *samples.Batch) (func(), error) { s.fill(batch, part); return nil, nil }) {
			return
		}
	}
}

func (s *stacks) fill(batch *samples.Batch, part []sample) {
	out := samples.Sample{Weight: s.weight, PID: s.pid}
	for _, sample := range part {
		out.Time = int64(sample.micros) * int64(time.Microsecond)
		out.TID, out.Labels, out.Has = sample.tid, sample.labels, samples.HasTID
		if s.pid != 0 {
			out.Has |= samples.HasPID
		}
		out.Chain, out.ChainIsCut = s.appendChain(out.Chain[:0], sample)
		batch.Append(&out)
	}
}

func (s *stacks) appendChain(chain []samples.Address, sample sample) (_ []samples.Address, isCut bool) {
	isCut = sample.isCut || s.depthLimit > 0 && s.depth(sample) >= s.depthLimit
	for n := sample.leaf; n != noNode; n = s.nodes[n].parent {
		if function := s.nodes[n].function; s.functions[function].name == truncatedName {
			isCut = true
		} else {
			chain = append(chain, samples.Address{Raw: s.addresses[function], Kind: samples.InCall})
		}
	}
	if len(chain) == 0 {
		return append(chain, samples.Address{Raw: s.addresses[len(s.functions)], Kind: samples.InCall}), true
	}
	return chain, isCut
}
