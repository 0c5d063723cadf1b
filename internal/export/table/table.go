// Package table writes a row for each sample, or for each stack and group, as Arrow or Parquet.
package table

import (
	"fmt"
	"io"
	"sync"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Writer is a writer as package export knows it.
type Writer interface {
	Encode(*samples.Batch) func() error
	Close() error
}

// tableFile is what differs between Arrow and Parquet.
type tableFile interface {
	newEncoder() chunkEncoder
	close() error
}

// chunkEncoder takes one chunk after another into the file, and keeps its memory for the next.
type chunkEncoder interface {
	// begin is called in the order of the chunks.
	begin(*chunk)
	// encode does the heavy work, beside that of other chunks.
	encode()
	// write is called in the order of the chunks too.
	write() error
}

func newTableWriter(out io.Writer, o tally.Options, open func(*sink, []column) tableFile) Writer {
	// Each chunk in the works costs tens of megabytes, and more than these would wait for the rows.
	const maxJobs = 8
	t := &table{sink: newSink(out), jobLimit: min(o.Workers(), maxJobs), chunk: new(chunk), wanted: o.Event}
	t.chunk.reset(1)
	if len(o.GroupBy) == 0 {
		t.file = open(t.sink, sampleColumns())
		return &sampleTable{table: t}
	}
	g := o.Grouping(tally.Grouping{})
	t.file = open(t.sink, groupColumns(g))
	w := &groupTable{table: t}
	w.Tally = tally.New(g, &tally.Stacks{NumberFrame: w.numberFrame, Key: func(frames []uint32) uint64 { return uint64(stackID(w.entriesOf(frames))) }})
	return w
}

// table streams rows into a file, a chunk at a time.
type table struct {
	file     tableFile
	sink     *sink
	chunk    *chunk
	jobs     []job
	jobLimit int

	wanted string
	notes  []string
}

type job struct {
	chunk    *chunk
	encoder  chunkEncoder
	encoding *sync.WaitGroup
}

func (t *table) flushIfFull() error {
	if !t.chunk.isFull() {
		return nil
	}
	return t.flush()
}

// flush hands the chunk to a new job or, at the limit, to the oldest once that is written.
func (t *table) flush() error {
	var j job
	if len(t.jobs) < t.jobLimit {
		j = job{new(chunk), t.file.newEncoder(), new(sync.WaitGroup)}
	} else {
		j, t.jobs = t.jobs[0], t.jobs[1:]
		if err := t.write(j); err != nil {
			return err
		}
	}
	j.chunk, t.chunk = t.chunk, j.chunk
	t.chunk.reset(j.chunk.number + 1)
	j.encoder.begin(j.chunk)
	j.encoding.Go(j.encoder.encode)
	t.jobs = append(t.jobs, j)
	return nil
}

func (t *table) write(j job) error {
	j.encoding.Wait()
	return t.sink.blame(j.encoder.write())
}

func (t *table) finish(all tally.Events) error {
	if _, err := all.Choose(t.wanted); err != nil {
		return err
	}
	if t.wanted != "" && len(all.Sampled()) > 1 {
		t.notes = []string{"Arrow and Parquet hold every event, whatever --event says"}
	}
	if len(t.chunk.rows) > 0 {
		if err := t.flush(); err != nil {
			return err
		}
	}
	for _, j := range t.jobs {
		if err := t.write(j); err != nil {
			return err
		}
	}
	if err := t.file.close(); err != nil {
		return t.sink.blame(err)
	}
	return t.sink.Flush()
}

// Notes says so if the choice of an event had no bearing.
func (t *table) Notes() []string { return t.notes }

// sampleTable writes a row for each sample.
type sampleTable struct {
	*table
	events tally.Events
	input  sampleInput
}

type sampleInput struct {
	source *samples.Source
	events []*tally.Event
	frames inputFrames
	// stacks are by StackID.
	stacks memo.Array[shownStack]
}

// shownStack is a stack's stack_id, and the last row that has it. It is zero before the first.
type shownStack struct {
	id         int64
	chunk, row uint32
}

// Encode leaves the rows to the commit, and the heavy work to the chunks. It only gets the pcs,
// which takes decoding the chains.
func (w *sampleTable) Encode(b *samples.Batch) func() error {
	var chain []samples.Address
	pcs := make([]uint64, b.Len())
	for row := range pcs {
		chain, _ = b.AppendChain(chain[:0], row)
		pcs[row] = chain[0].Raw
	}
	return func() error {
		if w.input.source != b.Source {
			w.input = sampleInput{source: b.Source, events: w.events.InternAll(b.Source.Events), frames: inputFrames{table: b.Table}}
		}
		for i, stack := range b.Stack {
			r := sampleRow(b, i)
			r.Event, r.pc = w.input.events[b.Event[i]], pcs[i]
			if err := r.Event.Weigh(r.weight); err != nil {
				return fmt.Errorf("%s: %w", b.Source.Name, err)
			}
			w.addRow(&r, stack)
			if err := w.flushIfFull(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (w *sampleTable) addRow(r *row, stack samples.StackID) {
	shown := w.input.stacks.At(uint32(stack))
	if int(shown.chunk) == w.chunk.number {
		r.stackID = shown.id
		w.chunk.addAgain(r, shown.row)
		return
	}
	frames := w.input.frames.of(stack)
	if shown.chunk == 0 {
		shown.id = stackID(frames)
	}
	r.stackID, shown.chunk, shown.row = shown.id, uint32(w.chunk.number), uint32(len(w.chunk.rows))
	w.chunk.add(r, frames)
}

func sampleRow(b *samples.Batch, i int) row {
	everything := tally.Grouping{Source: true, Host: true, Process: true, Thread: true, IDs: tally.AllIDs, AllLabels: true}
	r := row{
		Group: everything.Of(b, i), time: b.Time[i], weight: b.Weight[i],
		sp: b.SP.At(i), fp: b.FP.At(i), marker: b.Marker.At(i),
	}
	r.Has = b.Has[i]
	if offset := b.Source.WallOffset; offset != nil {
		r.wall, r.hasWall = r.time+*offset, true
	}
	return r
}

func (w *sampleTable) Close() error { return w.finish(w.events) }

// groupTable writes a row for each stack_id and group.
type groupTable struct {
	*table
	*tally.Tally
	frames []*frameEntries
}

func (w *groupTable) numberFrame(f *samples.Frame) uint32 {
	w.frames = append(w.frames, newFrameEntries(f))
	return uint32(len(w.frames) - 1)
}

func (w *groupTable) entriesOf(frames []uint32) []*frameEntries {
	return tally.Map(frames, func(number uint32) *frameEntries { return w.frames[number] })
}

func (w *groupTable) Close() error {
	for s := range w.Sums.All() {
		frames := w.entriesOf(w.Stacks.AppendFrames(nil, s.Stack))
		r := row{Group: *w.GroupOf(s), weight: s.Weight, count: s.Count, stackID: stackID(frames)}
		w.chunk.add(&r, frames)
		if err := w.flushIfFull(); err != nil {
			return err
		}
	}
	return w.finish(w.Events)
}
