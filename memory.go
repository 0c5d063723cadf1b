package stackmend

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// Memory is an input that a program fills itself: it describes the source, lists its code in the
// log, and appends samples, all in any order. A source with no events counts plain samples.
type Memory struct {
	Source samples.Source
	Log    codeindex.Log

	batches []*samples.Batch
}

// Append adds a copy of a sample.
func (m *Memory) Append(s samples.Sample) {
	const batchRows = 8192
	if len(m.batches) == 0 || m.batches[len(m.batches)-1].Len() == batchRows {
		m.batches = append(m.batches, new(samples.Batch))
	}
	s.StackBytes = bytes.Clone(s.StackBytes)
	m.batches[len(m.batches)-1].Append(&s)
}

// Input returns the samples as an input. Nothing may be added while it is being processed.
func (m *Memory) Input() Input {
	return Input{Name: m.Source.Name, Open: m.open}
}

func (m *Memory) open(context.Context) (*ingest.Recording, error) {
	rec := &ingest.Recording{Source: m.Source, Log: m.Log}
	if len(rec.Source.Events) == 0 {
		rec.Source.Events = []samples.Event{{Name: "samples", Unit: "count"}}
	}
	for _, b := range m.batches {
		for row := range b.Len() {
			if err := checkSample(b.Row(row), &rec.Source); err != nil {
				return nil, fmt.Errorf("%s: sample %d: %w", m.Source.Name, rec.SampleCount, err)
			}
			rec.SampleCount++
		}
		rec.HasStackBytes = rec.HasStackBytes || len(b.StackBytes) > 0
	}
	rec.Chunks = func(yield func(ingest.Chunk) bool) {
		for _, b := range m.batches {
			if !yield(copyOf(b)) {
				return
			}
		}
	}
	return rec, nil
}

func checkSample(s samples.Sample, source *samples.Source) error {
	switch {
	case len(s.Chain) == 0:
		return errors.New("its chain is empty; the first address is the pc")
	case s.Event < 0 || s.Event >= len(source.Events):
		return fmt.Errorf("the source has no event %d", s.Event)
	case s.Weight < 0:
		return errors.New("its weight is negative")
	}
	return nil
}

func copyOf(from *samples.Batch) ingest.Chunk {
	return func(to *samples.Batch) (func(), error) {
		for row := range from.Len() {
			s := from.Row(row)
			to.Append(&s)
		}
		return nil, nil
	}
}
