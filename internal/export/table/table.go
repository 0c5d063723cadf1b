package table

import (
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

// format is what differs between Arrow and Parquet.
type format interface {
	// coding says how a field's values are coded.
	coding(column, field) coding
	newEncoder() chunkEncoder
	close(coders [][]*coder) error
}

// chunkEncoder takes one chunk after another into the output, and keeps its memory for the next.
type chunkEncoder interface {
	// encode does the heavy work, beside that of other chunks. It gets the values by column and field.
	encode(*chunk, [][]vector)
	// write is called in the order of the chunks.
	write() error
}

func newWriter(o tally.Options, open func([]column) format) Writer {
	if len(o.GroupBy) == 0 {
		return &sampleWriter{table: newTable(o, sampleColumns(), open)}
	}
	grouping := o.Grouping(tally.Grouping{})
	return newGroupWriter(newTable(o, groupColumns(grouping), open), grouping)
}

// table streams rows into an output, a chunk at a time.
type table struct {
	format format
	// coders are by column and field.
	coders  [][]*coder
	segment *segment
	chunk   *chunk
	// chunks counts the chunks so far, with the current one.
	chunks uint32

	jobs     []job
	jobLimit int

	wantedEvent string
	notes       []string
}

// job is a chunk that is being encoded.
type job struct {
	chunk    *chunk
	encoder  chunkEncoder
	encoding *sync.WaitGroup
}

func newTable(o tally.Options, columns []column, open func([]column) format) *table {
	// Each chunk in the works costs tens of megabytes, and more than these would wait for the rows.
	const maxJobs = 8
	t := &table{
		format: open(columns), segment: new(segment), chunk: new(chunk), chunks: 1,
		jobLimit: min(o.Workers(), maxJobs), wantedEvent: o.Event,
	}
	t.chunk.reset()
	t.chunk.beginsSegment = true
	for _, c := range columns {
		t.coders = append(t.coders, tally.Map(c.fields, func(f field) *coder { return &coder{field: f, coding: t.format.coding(c, f)} }))
	}
	return t
}

// addStack begins a row with some frames of a table.
func (t *table) addStack(r *row, from *samples.Table, frames []samples.FrameID) {
	items := &t.chunk.frames.items
	start := len(*items)
	*items = t.segment.appendItems(*items, from, frames)
	t.segment.describe(r, (*items)[start:])
}

// repeatStack begins a row with the frames of an earlier row of the chunk.
func (t *table) repeatStack(r *row, earlier uint32) {
	c := t.chunk
	c.frames.items = memo.Append(c.frames.items, c.frames.of(earlier)...)
	from := &c.rows[earlier]
	r.set(stackIDNumber, from.numbers[stackIDNumber], true)
	r.set(truncatedNumber, from.numbers[truncatedNumber], true)
	r.leaf = from.leaf
}

// endRow adds the row that was begun. The next one may go into another chunk or segment.
func (t *table) endRow(r *row) error {
	c, s := t.chunk, t.segment
	group := &s.details[r.group]
	c.rowLabels.items = append(c.rowLabels.items, group.labels...)
	c.frames.endRow()
	c.rowLabels.endRow()
	c.rows = memo.Append(c.rows, *r)
	c.textSize += group.textSize + len(s.leaves.Values[r.leaf])
	s.rows++
	s.items += len(c.frames.of(uint32(len(c.rows) - 1)))
	switch {
	case s.isFull():
		return t.endSegment()
	case c.isFull():
		return t.flush()
	}
	return nil
}

func (t *table) endSegment() error {
	err := t.flush()
	t.segment.reset()
	t.chunk.beginsSegment = true
	return err
}

// flush hands the chunk to a new job or, at the limit, to the oldest once that is written.
func (t *table) flush() error {
	if len(t.chunk.rows) == 0 {
		return nil
	}
	var j job
	if len(t.jobs) < t.jobLimit {
		j = job{new(chunk), t.format.newEncoder(), new(sync.WaitGroup)}
	} else {
		j, t.jobs = t.jobs[0], t.jobs[1:]
		if err := j.write(); err != nil {
			return err
		}
	}
	j.chunk, t.chunk = t.chunk, j.chunk
	t.chunk.reset()
	t.chunks++

	vectors := tally.Map(t.coders, func(fields []*coder) []vector {
		return tally.Map(fields, func(c *coder) vector { return c.catchUp(t.segment, j.chunk.beginsSegment) })
	})
	j.encoding.Go(func() { j.encoder.encode(j.chunk, vectors) })
	t.jobs = append(t.jobs, j)
	return nil
}

func (j job) write() error {
	j.encoding.Wait()
	return j.encoder.write()
}

func (t *table) finish(all tally.Events) error {
	if _, err := all.Choose(t.wantedEvent); err != nil {
		return err
	}
	if t.wantedEvent != "" && len(all.Sampled()) > 1 {
		t.notes = []string{"Arrow and Parquet hold every event, whatever --event says"}
	}
	if err := t.flush(); err != nil {
		return err
	}
	for _, j := range t.jobs {
		if err := j.write(); err != nil {
			return err
		}
	}
	return t.format.close(t.coders)
}

// Notes says so if the choice of an event had no bearing.
func (t *table) Notes() []string { return t.notes }
