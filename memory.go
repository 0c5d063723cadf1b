package stackmend

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/buffer"
	"github.com/stackmend/stackmend/samples"
)

// Memory is an input that a program fills itself, in any order, with [Memory.AddCode] and
// [Memory.AddSample]. Its zero value is empty.
//
// It is a sample buffer without the file, and a field that is left zero has that format's default: code
// lives in every process and at all times, a chain begins with an interrupted instruction, and a
// sample weighs its event's period. Processing the input reports the first mistake.
type Memory struct {
	// Source says what was sampled. If it has no events, each sample counts as one.
	Source samples.Source
	// Log holds the code, and may be given mappings, moves and the names of threads.
	Log codeindex.Log

	batches []*samples.Batch
	count   int
	frames  buffer.GivenFrames
	err     error
}

// AddCode adds a function or stub, which needs a name, a start and a size.
func (m *Memory) AddCode(code codeindex.Code) { m.Log.Code = append(m.Log.Code, code) }

// AddSample adds a copy of a sample.
func (m *Memory) AddSample(s ingest.Sample) {
	row, err := m.frames.Row(&s, &m.Log.Frames)
	if err != nil {
		m.err = cmp.Or(m.err, fmt.Errorf("sample %d: %w", m.count, err))
		return
	}
	m.add(row)
}

// Append is [Memory.AddSample] in the pipeline's own terms, which have room for kernel frames and
// registers. The first address of a chain is never taken as a return address.
func (m *Memory) Append(s samples.Sample) { m.add(buffer.GivenRow(s)) }

func (m *Memory) add(s samples.Sample) {
	const batchRows = 8192
	if m.count%batchRows == 0 {
		m.batches = append(m.batches, new(samples.Batch))
	}
	s.StackBytes = bytes.Clone(s.StackBytes)
	m.batches[len(m.batches)-1].Append(&s)
	m.count++
}

// Input returns the samples as an input. Nothing may be added while it is being processed.
func (m *Memory) Input() Input {
	name := cmp.Or(m.Source.Name, "memory")
	open := func(context.Context) (*ingest.Recording, error) {
		rec, err := m.open()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return rec, nil
	}
	return Input{Name: m.Source.Name, Open: open}
}

func (m *Memory) open() (*ingest.Recording, error) {
	events, eventsErr := buffer.GivenEvents(&m.Source)
	log, logErr := buffer.GivenLog(m.Log)
	if err := cmp.Or(m.err, eventsErr, logErr); err != nil {
		return nil, err
	}
	if len(m.Source.Events) == 0 {
		events = []samples.Event{{Name: "samples", Unit: "count"}}
	}
	buffer.JoinRepeats(&log)
	rec := &ingest.Recording{Source: m.Source, Log: log}
	rec.Source.Events = events
	for _, b := range m.batches {
		for row := range b.Len() {
			if err := buffer.CheckSample(new(b.Row(row)), len(events), len(log.Frames)); err != nil {
				return nil, fmt.Errorf("sample %d: %w", rec.SampleCount, err)
			}
			rec.SampleCount++
		}
		rec.HasStackBytes = rec.HasStackBytes || len(b.StackBytes) > 0
	}
	rec.Chunks = func(yield func(ingest.Chunk) bool) {
		for _, b := range m.batches {
			if !yield(copyOf(b, events)) {
				return
			}
		}
	}
	return rec, nil
}

func copyOf(from *samples.Batch, events []samples.Event) ingest.Chunk {
	return func(to *samples.Batch) (func(), error) {
		for row := range from.Len() {
			s := from.Row(row)
			s.Weight = buffer.GivenWeight(&s, events)
			to.Append(&s)
		}
		return nil, nil
	}
}
