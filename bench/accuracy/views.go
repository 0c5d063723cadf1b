package main

import (
	"encoding/binary"
	"slices"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// view is a way in which the samples of a recording might have been taken. The zero view is the
// recording as it is.
type view struct {
	// derive rewrites a sample.
	derive func(*samples.Sample)
	// withoutCode drops the bytes of generated code, which a perf map does not have.
	withoutCode bool
}

// chainAlone is what plain -g sees.
func chainAlone(s *samples.Sample) {
	followFramePointers(s)
	s.Has &^= samples.HasSP | samples.HasFP | samples.HasLR
	s.Registers, s.StackBytes = samples.Registers{}, nil
}

func chainAndBytes(size int) func(*samples.Sample) {
	return func(s *samples.Sample) {
		followFramePointers(s)
		s.StackBytes = s.StackBytes[:min(len(s.StackBytes), size)]
	}
}

// followFramePointers adds the chain that the kernel would have found, as far as the copy shows it.
func followFramePointers(s *samples.Sample) {
	const maxDepth, recordSize = 127, 16
	if last := s.Chain[len(s.Chain)-1]; last.Mode == samples.User && last.Kind == samples.Return {
		return // `stackmend record` has the real one
	}
	s.Chain = slices.Clone(s.Chain)
	for fp := s.FP; len(s.StackBytes) >= recordSize && fp-s.SP <= uint64(len(s.StackBytes)-recordSize); {
		if len(s.Chain) >= maxDepth {
			s.ChainIsCut = true
			return
		}
		record := s.StackBytes[fp-s.SP:]
		fp = binary.LittleEndian.Uint64(record)
		s.Chain = append(s.Chain, samples.Address{Raw: binary.LittleEndian.Uint64(record[8:])})
	}
}

// apply makes a recording yield the view's samples.
func (v view) apply(rec *ingest.Recording) {
	if v.derive == nil {
		return
	}
	if v.withoutCode {
		for i := range rec.Log.Code {
			rec.Log.Code[i].Bytes = nil
		}
	}
	chunks := rec.Chunks
	rec.Chunks = func(yield func(ingest.Chunk) bool) {
		for chunk := range chunks {
			if !yield(v.rewrite(chunk)) {
				return
			}
		}
	}
}

func (v view) rewrite(chunk ingest.Chunk) ingest.Chunk {
	return func(derived *samples.Batch) (func(), error) {
		var b samples.Batch
		release, err := chunk(&b)
		for row := range b.Len() {
			s := b.Row(row)
			v.derive(&s)
			derived.Append(&s)
		}
		return release, err
	}
}
