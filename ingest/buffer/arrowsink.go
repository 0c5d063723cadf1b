package buffer

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/stackmend/stackmend/ingest/buffer/internal/arrowipc"
	"github.com/stackmend/stackmend/samples"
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

// arrowSchema has one column for each name in any record.
func arrowSchema() *arrow.Schema {
	t := records()
	columns := []arrow.Field{{Name: typeField, Type: dictionaryOf(arrow.BinaryTypes.String), Nullable: true}}
	for _, column := range slices.Concat(t.sample.columns(), t.buffer.columns(), t.event.columns(), t.code.columns(),
		t.mapping.columns(), t.fork.columns(), t.thread.columns(), t.file.columns()) {
		if !slices.ContainsFunc(columns, func(c arrow.Field) bool { return c.Name == column.Name }) {
			columns = append(columns, column)
		}
	}
	return arrow.NewSchema(columns, nil)
}

// arrowForm writes an Arrow IPC stream. As a sink, it is a struct of all columns.
type arrowForm struct {
	*columnSink
	schema *arrow.Schema
	stream *ipc.Writer
}

func newArrowForm(w io.Writer) *arrowForm {
	schema := arrowSchema()
	table := &columnSink{size: new(int), members: map[string]*columnSink{}}
	for _, column := range schema.Fields() {
		table.members[column.Name] = newColumnSink(column.Type, table.size)
	}
	return &arrowForm{table, schema, ipc.NewWriterWithPayloadWriter(arrowipc.NewCompressor(w), ipc.WithSchema(schema))}
}

func (f *arrowForm) endRecord() error {
	if f.objects < batchRows && *f.size < batchBytes {
		return nil
	}
	return f.flush()
}

func (f *arrowForm) flush() error {
	if f.objects == 0 {
		return nil
	}
	columns := make([]arrow.Array, f.schema.NumFields())
	for i := range columns {
		columns[i] = f.members[f.schema.Field(i).Name].finish(f.objects)
	}
	rows := int64(f.objects)
	f.objects, *f.size = 0, 0
	return f.stream.Write(array.NewRecord(f.schema, columns, rows))
}

func (f *arrowForm) close() error { return f.stream.Close() }

// columnSink builds a column, or a part of one.
type columnSink struct {
	builder array.Builder
	// size counts the bytes of strings and binaries in the whole batch.
	size *int

	// items is the sink of a list's items.
	items *columnSink
	// members are a struct's. Each gets its nulls only when a value follows them.
	members map[string]*columnSink
	objects int
	// A dictionary's builder takes the values. The key of numbers is a value's content.
	dictionary arrow.DataType
	indices    *array.Int32Builder
	numbers    map[string]int32
	key        []byte
}

func newColumnSink(t arrow.DataType, size *int) *columnSink {
	dictionary, ok := t.(*arrow.DictionaryType)
	if !ok {
		return sinkOf(array.NewBuilder(memory.DefaultAllocator, t), size)
	}
	c := newColumnSink(dictionary.ValueType, size)
	c.dictionary, c.indices, c.numbers = t, array.NewInt32Builder(memory.DefaultAllocator), map[string]int32{}
	return c
}

func sinkOf(builder array.Builder, size *int) *columnSink {
	c := &columnSink{builder: builder, size: size}
	switch b := builder.(type) {
	case *array.ListBuilder:
		c.items = sinkOf(b.ValueBuilder(), size)
	case *array.StructBuilder:
		c.members = map[string]*columnSink{}
		for i, f := range b.Type().(*arrow.StructType).Fields() {
			c.members[f.Name] = sinkOf(b.FieldBuilder(i), size)
		}
	}
	return c
}

func (c *columnSink) null()             { c.builder.AppendNull() }
func (c *columnSink) boolean(b bool)    { c.builder.(*array.BooleanBuilder).Append(b) }
func (c *columnSink) signed(n int64)    { c.builder.(*array.Int64Builder).Append(n) }
func (c *columnSink) unsigned(n uint64) { c.builder.(*array.Uint64Builder).Append(n) }
func (c *columnSink) address(a uint64)  { c.unsigned(a) }
func (c *columnSink) endList()          {}

func (c *columnSink) text(s string) {
	if c.key = append(c.key[:0], s...); c.isNew() {
		c.builder.(*array.StringBuilder).BinaryBuilder.Append(c.key)
	}
}

func (c *columnSink) binary(data []byte) {
	*c.size += len(data)
	c.builder.(*array.BinaryBuilder).Append(data)
}

func (c *columnSink) addresses(chain []samples.Address) {
	c.key = c.key[:0]
	for _, a := range chain {
		c.key = binary.LittleEndian.AppendUint64(c.key, a.Raw)
	}
	if c.isNew() {
		items := c.beginList()
		for _, a := range chain {
			items.address(a.Raw)
		}
	}
}

// isNew reports whether the builder needs the value in key. To a dictionary it adds the index.
func (c *columnSink) isNew() bool {
	if c.dictionary != nil {
		number, known := c.numbers[string(c.key)]
		if known {
			c.indices.Append(number)
			return false
		}
		c.indices.Append(int32(len(c.numbers)))
		c.numbers[string(c.key)] = int32(len(c.numbers))
	}
	*c.size += len(c.key)
	return true
}

func (c *columnSink) labels(labels samples.Labels) {
	b := c.builder.(*array.MapBuilder)
	b.Append(true)
	for key, value := range labels.All() {
		*c.size += len(key) + len(value)
		b.KeyBuilder().(*array.StringBuilder).Append(key)
		b.ItemBuilder().(*array.StringBuilder).Append(value)
	}
}

func (c *columnSink) beginList() sink {
	c.builder.(*array.ListBuilder).Append(true)
	return c.items
}

func (c *columnSink) beginObject() {
	if b, ok := c.builder.(*array.StructBuilder); ok {
		b.Append(true)
	}
}

func (c *columnSink) endObject() { c.objects++ }

func (c *columnSink) member(name string) sink {
	m := c.members[name]
	m.pad(c.objects)
	return m
}

func (c *columnSink) pad(rows int) {
	b := c.builder
	if c.dictionary != nil {
		b = c.indices
	}
	if missing := rows - b.Len(); missing > 0 {
		b.Reserve(missing)
		b.AppendNulls(missing)
	}
}

// finish returns the column, and empties the sink.
func (c *columnSink) finish(rows int) arrow.Array {
	c.pad(rows)
	if c.items != nil {
		for _, m := range c.items.members {
			m.pad(c.items.objects)
		}
		c.items.objects = 0
	}
	if b, ok := c.builder.(*array.BinaryBuilder); ok && c.dictionary == nil {
		defer b.ReserveData(min(b.DataLen()+b.DataLen()/16, 2*batchBytes)) // the next batch will be much the same
	}
	if c.dictionary == nil {
		return c.builder.NewArray()
	}
	clear(c.numbers)
	return array.NewDictionaryArray(c.dictionary, c.indices.NewArray(), c.builder.NewArray())
}
