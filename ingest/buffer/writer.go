// Package buffer writes sample buffers, the input format for anyone with a sampler of their own.
// docs/buffers.md specifies it.
//
// Make a [Writer] of either form and call WriteHeader. Then call AddCode and AddSample, in any order,
// and Close. A field that is left zero has the format's default: code lives in every process and at all
// times, a chain begins with an interrupted instruction, and a sample weighs its event's period.
package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/buffer"
	"github.com/stackmend/stackmend/samples"
)

// Writer writes a buffer as a stream. After an error, each method returns that error, so it is enough
// to check the last. A Writer is not safe for concurrent use.
type Writer struct {
	out *buffer.Writer
	// events is nil until the header is written.
	events []samples.Event
	// logFrames has the place among out.Frames of each frame that WriteLog was given.
	logFrames []uint64
	frames    buffer.GivenFrames
	samples   int
	err       error
}

// NewJSONLinesWriter returns a writer of the text form.
func NewJSONLinesWriter(w io.Writer) *Writer { return newWriter(buffer.NewJSONLinesWriter(w)) }

// NewArrowWriter returns a writer of the columnar form, which is compressed.
func NewArrowWriter(w io.Writer) *Writer { return newWriter(buffer.NewArrowWriter(w)) }

func newWriter(out *buffer.Writer) *Writer {
	out.Version = 1 // older readers can open the buffer unless it needs more
	return &Writer{out: out}
}

// WriteHeader begins the buffer with all that source says, apart from its name. The events of
// later samples index source.Events.
func (w *Writer) WriteHeader(source *samples.Source) error {
	if w.events != nil {
		w.err = cmp.Or(w.err, errors.New("a buffer has one header"))
	}
	if w.err == nil {
		w.events, w.err = buffer.GivenEvents(source)
	}
	header := *source
	header.Events = w.events
	return w.do(func() error { return w.out.WriteHeader(&header) })
}

// AddCode adds a function or stub, which needs a name, a start and a size. To end its life, add it
// again with Life.Until.
func (w *Writer) AddCode(code codeindex.Code) error {
	return w.WriteLog(&codeindex.Log{Code: []codeindex.Code{code}})
}

// AddSample adds a sample.
func (w *Writer) AddSample(s ingest.Sample) error {
	return w.do(func() error {
		row, err := w.frames.Row(&s, &w.out.Frames)
		if err != nil {
			return fmt.Errorf("sample %d: %w", w.samples, err)
		}
		return w.write(row)
	})
}

// WriteLog adds code, mappings, moves, threads and all else that a log holds.
func (w *Writer) WriteLog(log *codeindex.Log) error {
	return w.do(func() error {
		given, err := buffer.GivenLog(*log)
		if err != nil {
			return err
		}
		for i := range given.Frames {
			w.logFrames = append(w.logFrames, uint64(len(w.out.Frames)+i))
		}
		return w.out.WriteLog(&given)
	})
}

// WriteBatch adds samples in the pipeline's own terms. The first address of a chain is never taken as
// a return address. The batch may be reused when it returns.
func (w *Writer) WriteBatch(batch *samples.Batch) error {
	return w.do(func() error {
		var chain []samples.Address
		for i := range batch.Len() {
			row := batch.Row(i)
			chain = append(chain[:0], row.Chain...)
			row.Chain = chain
			if err := w.renumber(chain); err != nil {
				return err
			}
			if err := w.write(buffer.GivenRow(row)); err != nil {
				return err
			}
		}
		return nil
	})
}

// renumber makes a chain's named frames, which index those of WriteLog, index all that were added.
func (w *Writer) renumber(chain []samples.Address) error {
	for i, a := range chain {
		if a.Kind != samples.Named {
			continue
		}
		if a.Raw >= uint64(len(w.logFrames)) {
			return fmt.Errorf("sample %d: no log so far has frame %d", w.samples, a.Raw)
		}
		chain[i].Raw = w.logFrames[a.Raw]
	}
	return nil
}

func (w *Writer) write(row samples.Sample) error {
	if err := buffer.CheckSample(&row, len(w.events), len(w.out.Frames)); err != nil {
		return fmt.Errorf("sample %d: %w", w.samples, err)
	}
	w.samples++
	row.Weight = buffer.GivenWeight(&row, w.events)
	return w.out.WriteSample(row)
}

// WriteInfo updates what a recorder learns as it goes: the clock, the wall offset and the totals
// of what was lost. HasJITCode says that the buffer holds all that runtimes' side files announce.
func (w *Writer) WriteInfo(source *samples.Source, hasJITCode bool) error {
	return w.do(func() error { return w.out.WriteInfo(source, hasJITCode) })
}

// Flush writes out what is buffered, so that all records so far can be read even if no more follow.
func (w *Writer) Flush() error { return w.do(w.out.Flush) }

// Close ends the buffer. It does not close the underlying writer.
func (w *Writer) Close() error { return w.do(w.out.Close) }

// do takes a step unless an earlier one has failed.
func (w *Writer) do(step func() error) error {
	if w.err == nil && w.events == nil {
		w.err = errors.New("a buffer begins with WriteHeader")
	}
	if w.err == nil {
		w.err = step()
	}
	return w.err
}
