package buffer

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/arrowipc"
)

// Arrow is the columnar form of a sample buffer, as an IPC stream or an IPC file.
var Arrow = ingest.Format{Name: "sample buffer in Arrow", Extensions: []string{".buffer"}, Recognizes: isArrow, Read: readArrow}

// isArrow claims every Arrow table but our own exports, so that it can say what is wrong with it.
func isArrow(head []byte) bool {
	if !arrowipc.Recognizes(head) {
		return false
	}
	stream, err := arrowipc.Open(ingest.NewFile(head))
	return err != nil || hasColumn(stream, typeField) || !hasColumn(stream, "stack_id")
}

func hasColumn(stream *arrowipc.Stream, name string) bool {
	return slices.ContainsFunc(stream.Columns(), func(f *arrowipc.Field) bool { return bytes.Equal(f.Name, []byte(name)) })
}

func readArrow(file *ingest.File, options ingest.Options) (*ingest.Recording, error) {
	stream, err := arrowipc.Open(file)
	if err != nil {
		return nil, err
	}
	if !hasColumn(stream, typeField) {
		return nil, errors.New(`the Arrow table has no "type" column, so it is not a sample buffer`)
	}
	var stopped error
	recording, err := read(file, options, rowRanges(stream, &stopped))
	isCutOff := errors.Is(stopped, arrowipc.ErrCutOff)
	switch {
	case stopped == nil || err != nil && !errors.Is(err, errNoHeader):
		return recording, err
	case err != nil:
		return nil, stopped
	case isCutOff:
		recording.CutOff = stopped.Error() + "; the batches before it were read"
		recording.Warnings = append(recording.Warnings, recording.CutOff)
	case options.KeepGoing:
		recording.Warnings = append(recording.Warnings, stopped.Error()+"; left out the rest")
	default:
		return nil, errors.Join(stopped, recording.Close())
	}
	return recording, nil
}

// rowRange is a part of a record batch.
type rowRange struct {
	*sharedBatch
	start, end int
}

// sharedBatch is loaded for the first of its ranges, and released after the last.
type sharedBatch struct {
	offset   int64
	columns  func() (*arrowipc.Column, error)
	unload   func()
	rowsLeft atomic.Int64
}

// rowRanges cuts the batches into blocks, and sets stopped to what ends them early.
func rowRanges(stream *arrowipc.Stream, stopped *error) iter.Seq[section] {
	return func(yield func(section) bool) {
		for batch, err := range stream.Batches() {
			if err != nil {
				*stopped = err
				return
			}
			shared := &sharedBatch{offset: batch.Offset}
			shared.rowsLeft.Store(int64(batch.Rows))
			shared.columns = sync.OnceValues(func() (columns *arrowipc.Column, err error) {
				columns, shared.unload, err = batch.Load()
				return columns, err
			})
			rows := rowsPerBlock(batch)
			for start := 0; start < batch.Rows; start += rows {
				end := min(start+rows, batch.Rows)
				if !yield(rowRange{shared, start, end}) {
					shared.finish(batch.Rows - end)
					return
				}
			}
		}
	}
}

// rowsPerBlock is smaller where rows are large, as with stack copies.
func rowsPerBlock(batch *arrowipc.Batch) int {
	blocks := 1 + int(batch.Size/(2*batchBytes))
	return max(1, min(batchRows, (batch.Rows+blocks-1)/blocks))
}

func (b *sharedBatch) finish(rows int) {
	if rows > 0 && b.rowsLeft.Add(-int64(rows)) == 0 && b.unload != nil {
		b.unload()
	}
}

func (r rowRange) records() int { return r.end - r.start }
func (r rowRange) release()     { r.finish(r.records()) }

func (r rowRange) decode(d *decoder) (rest section) {
	d.place, d.first = fmt.Sprintf("offset %#x: row", r.offset), r.start+1
	columns, err := r.columns()
	if err == nil {
		err = arrowipc.Guard(func() error {
			rest = r.decodeRows(d, columns)
			return nil
		})
	}
	if err != nil { // the rest of the block is lost
		d.done(err)
		d.damageCount += r.records() - d.length
		d.length = r.records()
	}
	return rest
}

func (r rowRange) decodeRows(d *decoder, table *arrowipc.Column) (rest section) {
	columns := slices.DeleteFunc(slices.Clone(table.Children), func(c *arrowipc.Column) bool { return c == nil })
	sampleFields := make([]int, len(columns))
	for i, c := range columns {
		sampleFields[i] = d.tables.sample.find(c.Name, 0)
	}
	followsSample := false
	for ; r.start < r.end; r.start++ {
		if followsSample && d.reviseSample(columns, sampleFields, r.start) {
			d.done(nil)
			continue
		}
		samplesBefore := d.samples.count
		d.fields = appendCells(d.fields[:0], columns, r.start)
		err := d.record(d.fields)
		if errors.Is(err, errNextBuffer) {
			return r
		}
		if !d.done(err) {
			break
		}
		followsSample = d.samples.count > samplesBefore
	}
	return nil
}

// reviseSample makes the sample of a row from that of the row before, by reading only the fields that
// differ: mostly the time, the pc and the callers. It reports whether that was enough. Fields has the
// index of each column among a sample's fields, or -1.
func (d *decoder) reviseSample(columns []*arrowipc.Column, fields []int, row int) bool {
	v := &d.cell
	for i, column := range columns {
		if column.Repeats(row) {
			continue
		}
		v.setCell(column.At(row))
		if v.kind == nullKind || fields[i] < 0 {
			return false
		}
		f := &d.tables.sample.fields[fields[i]]
		if !d.hasVersion(f.since) || f.read(d, &d.sample, v) != nil {
			return false
		}
	}
	return d.spoolSample() == nil
}
