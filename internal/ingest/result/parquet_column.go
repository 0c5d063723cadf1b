package result

import (
	"io"

	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/file"
)

// parquetColumn yields the values of a column chunk in turn. A list that is empty has one, a null.
type parquetColumn struct {
	// refill reads the next values into buffer.
	refill func() error
	buffer [512]parquetValue
	unread []parquetValue
	// err is the first failure. From then on, all values are null.
	err error
}

type parquetValue struct {
	cell
	continuesRow bool
}

// newParquetColumn fails if the chunk does not have the type that is wanted.
func newParquetColumn(chunk file.ColumnChunkReader, wantsText bool) (c *parquetColumn, ok bool) {
	c = new(parquetColumn)
	switch r := chunk.(type) {
	case *file.ByteArrayColumnChunkReader:
		c.refill = refiller(c, chunk, r.ReadBatch, func(v parquet.ByteArray) cell { return cell{text: v, isPresent: true} })
		return c, wantsText
	case *file.Int64ColumnChunkReader:
		c.refill = refiller(c, chunk, r.ReadBatch, func(v int64) cell { return cell{number: uint64(v), isPresent: true} })
	case *file.Int32ColumnChunkReader:
		c.refill = refiller(c, chunk, r.ReadBatch, func(v int32) cell { return cell{number: uint64(v), isPresent: true} })
	case *file.BooleanColumnChunkReader:
		c.refill = refiller(c, chunk, r.ReadBatch, flagCell)
	default:
		return nil, false
	}
	return c, !wantsText
}

// refiller spreads values, of which the file has only those that are not null, over their levels.
func refiller[T any](c *parquetColumn, chunk file.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error), cellOf func(T) cell) func() error {
	const size = len(c.buffer)
	var values [size]T
	var definition, repetition [size]int16
	defined := chunk.Descriptor().MaxDefinitionLevel()
	return func() error {
		var levels int64
		var count int
		err := askLibrary(func() (err error) {
			levels, count, err = read(int64(size), values[:], definition[:], repetition[:])
			if err == nil {
				err = chunk.Err()
			}
			return err
		})
		c.unread = c.buffer[:0]
		rest := values[:min(count, size)]
		for i := range min(int(levels), size) {
			v := parquetValue{continuesRow: repetition[i] > 0}
			if definition[i] == defined && len(rest) == 0 {
				break
			} else if definition[i] == defined {
				v.cell, rest = cellOf(rest[0]), rest[1:]
			}
			c.unread = append(c.unread, v)
		}
		return err
	}
}

// hasMore reports whether a value is left.
func (c *parquetColumn) hasMore() bool {
	if len(c.unread) == 0 && c.err == nil {
		c.err = c.refill()
	}
	return len(c.unread) > 0 && c.err == nil
}

func (c *parquetColumn) next() (v parquetValue) {
	if c.hasMore() {
		v, c.unread = c.unread[0], c.unread[1:]
	} else if c.err == nil {
		c.err = askLibrary(func() error { return io.ErrUnexpectedEOF })
	}
	return v
}

// continuesRow reports whether the next value belongs to the same list as the last.
func (c *parquetColumn) continuesRow() bool { return c.hasMore() && c.unread[0].continuesRow }
