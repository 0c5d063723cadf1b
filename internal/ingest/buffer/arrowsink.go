package buffer

import (
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/stackmend/stackmend/internal/arrowout"
)

// A record batch ends at so many rows, or bytes of strings and binaries.
const (
	batchRows  = 16 << 10
	batchBytes = 4 << 20
)

// dictionaryOf is the type of a column in which few values recur. Each batch has a dictionary of
// its own, so that the writer's memory does not grow.
func dictionaryOf(values arrow.DataType) arrow.DataType {
	return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: values}
}

// arrowColumns has one column for each name in any record.
func arrowColumns() []arrow.Field {
	t := records()
	columns := []arrow.Field{{Name: typeField, Type: dictionaryOf(arrow.BinaryTypes.String), Nullable: true}}
	for _, column := range slices.Concat(t.sample.columns(), t.buffer.columns(), t.event.columns(), t.code.columns(),
		t.move.columns(), t.mapping.columns(), t.fork.columns(), t.thread.columns(), t.file.columns()) {
		if !slices.ContainsFunc(columns, func(c arrow.Field) bool { return c.Name == column.Name }) {
			columns = append(columns, column)
		}
	}
	return columns
}

// arrowForm writes an Arrow IPC stream. As a sink, it is a struct of all columns.
type arrowForm struct {
	*columnSink
	out     io.Writer
	builder *arrowout.Builder
	// schema is nil once it is written.
	schema []arrow.Field
}

func newArrowForm(w io.Writer) *arrowForm {
	schema := arrowColumns()
	return &arrowForm{newColumnSink(arrow.StructOf(schema...), new(int)), w, arrowout.NewBuilder(), schema}
}

func (f *arrowForm) endRecord() error {
	if f.length < batchRows && *f.size < batchBytes {
		return nil
	}
	return f.flush()
}

func (f *arrowForm) flush() error {
	if f.length == 0 {
		return nil
	}
	id := 0
	for _, column := range f.children {
		if values := column.dictionary; values != nil {
			length := values.length
			values.moveTo(f.builder, length)
			if err := f.put(f.builder.Dictionary(id, length)); err != nil {
				return err
			}
			id++
		}
	}
	rows := f.length
	for _, column := range f.children {
		column.moveTo(f.builder, rows)
	}
	f.length, *f.size = 0, 0
	return f.put(f.builder.Batch(rows))
}

func (f *arrowForm) close() error { return f.put(arrowout.Message{}) }

func (f *arrowForm) put(m arrowout.Message) error {
	if f.schema != nil {
		if err := arrowout.Schema(f.schema).Write(f.out); err != nil {
			return err
		}
		f.schema = nil
	}
	return m.Write(f.out)
}
