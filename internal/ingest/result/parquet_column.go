package result

import (
	"bytes"
	"cmp"
	"io"

	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/file"
)

// parquetColumn yields the values of a column chunk in turn. A list that is empty has one, a null.
type parquetColumn struct {
	// refill reads the next values into buffer.
	refill func() error
	buffer [parquetBatch]cell
	unread []cell
	// repetition goes with buffer, and is above zero where a value belongs to the same list as the one
	// before. It is nil unless that is wanted.
	repetition []int16
	filled     int
	// err is the first failure. From then on, all values are null.
	err error
}

const parquetBatch = 512

// newParquetColumn fails if the chunk does not have the type that is wanted.
func newParquetColumn(chunk file.ColumnChunkReader, wantsText bool) (c *parquetColumn, ok bool) {
	c = new(parquetColumn)
	switch r := chunk.(type) {
	case *file.ByteArrayColumnChunkReader:
		c.refill = refiller(c, chunk, r.ReadBatch, func(values []parquet.ByteArray, cells []cell) {
			for i, v := range values {
				if i > 0 && bytes.Equal(v, values[i-1]) {
					cells[i] = cells[i-1]
				} else {
					cells[i] = textCell(v)
				}
			}
		})
		return c, wantsText
	case *file.Int64ColumnChunkReader:
		c.refill = refiller(c, chunk, r.ReadBatch, numberCells)
	case *file.Int32ColumnChunkReader:
		c.refill = refiller(c, chunk, r.ReadBatch, numberCells)
	case *file.BooleanColumnChunkReader:
		c.refill = refiller(c, chunk, r.ReadBatch, func(values []bool, cells []cell) {
			for i, v := range values {
				cells[i] = flagCell(v)
			}
		})
	default:
		return nil, false
	}
	return c, !wantsText
}

func numberCells[T int32 | int64](values []T, cells []cell) {
	for i, v := range values {
		cells[i] = cell{number: uint64(v), isPresent: true}
	}
}

// refiller spreads values, of which the file has only those that are not null, over their levels.
func refiller[T any](c *parquetColumn, chunk file.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error), convert func([]T, []cell)) func() error {
	var values [parquetBatch]T
	var definition [parquetBatch]int16
	defined := chunk.Descriptor().MaxDefinitionLevel()
	return func() error {
		return askLibrary(func() error {
			levels, count, err := read(parquetBatch, values[:], definition[:], c.repetition)
			if err := cmp.Or(err, chunk.Err()); err != nil {
				return err
			}
			cells := c.buffer[:levels]
			convert(values[:count], cells)
			for i := len(cells) - 1; i >= count; i-- { // from there down, no value is null
				if definition[i] == defined {
					count--
					cells[i] = cells[count]
				} else {
					cells[i] = cell{}
				}
			}
			c.unread, c.filled = cells, len(cells)
			return nil
		})
	}
}

// hasMore reports whether a value is left.
func (c *parquetColumn) hasMore() bool {
	if len(c.unread) == 0 && c.err == nil {
		c.err = c.refill()
	}
	return len(c.unread) > 0 && c.err == nil
}

// read puts the next values into every stride-th of some cells.
func (c *parquetColumn) read(cells []cell, stride int) {
	for i := 0; i < len(cells); i += stride {
		if len(c.unread) == 0 && !c.hasMore() {
			c.err = cmp.Or(c.err, askLibrary(func() error { return io.ErrUnexpectedEOF }))
			return
		}
		cells[i], c.unread = c.unread[0], c.unread[1:]
	}
}

// continuesRow reports whether the next value belongs to the same list as the last.
func (c *parquetColumn) continuesRow() bool {
	return c.hasMore() && c.repetition[c.filled-len(c.unread)] > 0
}
