package table

import (
	"fmt"
	"sync"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// sampleWriter writes a row for each sample.
type sampleWriter struct {
	*table
	events tally.Events
	input  *sampleInput
	frames []samples.FrameID
}

// sampleInput is what a writer knows of the current input alone.
type sampleInput struct {
	source *samples.Source
	events []*tally.Event
	// lastRows has, by StackID, the last row with that stack.
	lastRows memo.Array[rowPlace]
}

// rowPlace is a chunk's number and a row in it.
type rowPlace struct{ chunk, row uint32 }

// byTexts keeps apart the rows that differ in any text but their frames'.
var byTexts = tally.Grouping{Source: true, Host: true, Process: true, Thread: true, AllLabels: true}

// Encode leaves the rows to the commit, and the heavy work to the chunks. It only gets the pcs,
// which takes decoding the chains.
func (w *sampleWriter) Encode(b *samples.Batch) func() error {
	f := pcFinders.Get().(*pcFinder)
	pcs := f.find(b)
	return func() error {
		defer pcFinders.Put(f)
		return w.commit(b, pcs)
	}
}

// pcFinder keeps its memory from one batch to the next.
type pcFinder struct{ chain, pcs []samples.Address }

var pcFinders = sync.Pool{New: func() any { return new(pcFinder) }}

func (f *pcFinder) find(b *samples.Batch) []samples.Address {
	pcs := resized(&f.pcs, b.Len())
	for row := range pcs {
		f.chain, _ = b.AppendChain(f.chain[:0], row)
		pcs[row] = f.chain[0]
	}
	return pcs
}

func (w *sampleWriter) commit(b *samples.Batch, pcs []samples.Address) error {
	if w.input == nil || w.input.source != b.Source {
		if err := w.beginInput(b.Source); err != nil {
			return err
		}
	}
	var group uint32
	groupsSegment := -1
	for i, stack := range b.Stack {
		event := w.input.events[b.Event[i]]
		if err := event.Weigh(b.Weight[i]); err != nil {
			return fmt.Errorf("%s: %w", b.Source.Name, err)
		}
		if groupsSegment != w.segment.number || !byTexts.Same(b, i-1, i) {
			texts := byTexts.Of(b, i)
			texts.Event = event
			group, groupsSegment = w.segment.groupNumber(texts), w.segment.number
		}
		r := row{group: group}
		r.setSample(b, i, pcs[i])
		w.beginRow(&r, b.Table, stack)
		if b.Source.Finished { // a result has nothing but its frames
			leaf := w.firstEntry()
			r.set(pcNumber, leaf.address, leaf.hasAddress)
		}
		if err := w.endRow(&r); err != nil {
			return err
		}
	}
	return nil
}

func (w *sampleWriter) beginInput(source *samples.Source) error {
	w.input = &sampleInput{source: source, events: w.events.InternAll(source.Events)}
	w.segment.forgetFrames()
	if w.segment.rows >= leastSegmentRows {
		return w.endSegment()
	}
	return nil
}

func (w *sampleWriter) beginRow(r *row, table *samples.Table, stack samples.StackID) {
	last := w.input.lastRows.At(uint32(stack))
	if last.chunk == w.chunks {
		w.repeatStack(r, last.row)
	} else {
		w.frames = table.AppendFrameIDs(w.frames[:0], stack)
		w.addStack(r, table, w.frames)
	}
	*last = rowPlace{w.chunks, uint32(len(w.chunk.rows))}
}

// firstEntry returns the innermost entry of the row that was begun.
func (w *sampleWriter) firstEntry() *entry {
	frames := &w.chunk.frames
	return &w.segment.entries[frames.items[frames.offsets[len(w.chunk.rows)]]]
}

func (r *row) setSample(b *samples.Batch, i int, pc samples.Address) {
	has := b.Has[i]
	r.set(timeNumber, uint64(b.Time[i]), true)
	if offset := b.Source.WallOffset; offset != nil {
		r.set(wallNumber, uint64(b.Time[i]+*offset), true)
	}
	r.set(weightNumber, uint64(b.Weight[i]), true)
	r.setIDs(has, b.PID[i], b.TID[i], b.CPU[i])
	r.set(pcNumber, pc.Raw, pc.Kind != samples.Named)
	r.set(spNumber, b.SP.At(i), has&samples.HasSP != 0)
	r.set(fpNumber, b.FP.At(i), has&samples.HasFP != 0)
	r.set(markerNumber, b.Marker.At(i), has&samples.HasMarker != 0)
}

func (r *row) setIDs(has samples.Field, pid, tid, cpu int64) {
	r.set(pidNumber, uint64(pid), has&samples.HasPID != 0)
	r.set(tidNumber, uint64(tid), has&samples.HasTID != 0)
	r.set(cpuNumber, uint64(cpu), has&samples.HasCPU != 0)
}

func (w *sampleWriter) Close() error { return w.finish(w.events) }
