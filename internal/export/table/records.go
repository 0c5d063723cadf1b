package table

import (
	"bytes"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/stackmend/stackmend/internal/export/tally"
)

// NewRecords returns a writer that hands Arrow records to use, in order. There is at least one, which
// may have no rows. Their memory is the garbage collector's.
func NewRecords(o tally.Options, use func(arrow.Record) error) Writer {
	return newWriter(o, func(columns []column) format {
		layout := arrowLayout{columns}
		return &records{arrowLayout: layout, schema: arrow.NewSchema(layout.fields(), nil), use: use}
	})
}

type records struct {
	arrowLayout
	schema *arrow.Schema
	use    func(arrow.Record) error
	count  int
}

func (r *records) close([][]*coder) error {
	if r.count > 0 {
		return nil
	}
	return r.use(array.NewRecordBuilder(memory.DefaultAllocator, r.schema).NewRecord())
}

// recordEncoder makes a record of each chunk.
type recordEncoder struct {
	*records
	maker    arrayMaker
	gatherer gatherer
	// arrays are those of the chunk that are not yet part of the record, depth first.
	arrays []flatArray
	record arrow.Record
}

// flatArray is an array without its children.
type flatArray struct {
	length, nulls int
	buffers       []*memory.Buffer
}

func (r *records) newEncoder() chunkEncoder {
	e := &recordEncoder{records: r}
	e.maker.arraySink = e
	return e
}

func (e *recordEncoder) Array(length, nulls int, validity []byte) {
	e.arrays = append(e.arrays, flatArray{length: length, nulls: nulls})
	if nulls == 0 {
		validity = nil
	}
	e.Buffer(validity)
}

func (e *recordEncoder) Buffer(data []byte) {
	last := &e.arrays[len(e.arrays)-1]
	var buffer *memory.Buffer
	if data != nil {
		buffer = memory.NewBufferBytes(bytes.Clone(data))
	}
	last.buffers = append(last.buffers, buffer)
}

func (e *recordEncoder) gathered(v *vector, width int) {
	e.Buffer(e.gatherer.bytesOf(v.codes, v.items, width))
}

func (e *recordEncoder) encode(c *chunk, vectors [][]vector) {
	e.maker.addChunk(e.columns, c, vectors)
	columns := make([]arrow.Array, len(vectors))
	for i, f := range e.schema.Fields() {
		columns[i] = array.MakeFromData(e.nest(f.Type, &vectors[i]))
	}
	e.record = array.NewRecord(e.schema, columns, int64(len(c.rows)))
}

// nest takes the arrays of a type from the front of e.arrays, and the vectors of its fields from those of
// its column.
func (e *recordEncoder) nest(t arrow.DataType, vectors *[]vector) arrow.ArrayData {
	own := e.arrays[0]
	e.arrays = e.arrays[1:]
	if nested, ok := t.(arrow.NestedType); ok {
		children := tally.Map(nested.Fields(), func(f arrow.Field) arrow.ArrayData { return e.nest(f.Type, vectors) })
		return array.NewData(t, own.length, own.buffers, children, own.nulls, 0)
	}
	v := (*vectors)[0]
	*vectors = (*vectors)[1:]
	data := array.NewData(t, own.length, own.buffers, nil, own.nulls, 0)
	if v.coding == fileDictionary {
		e.maker.addDictionary(v.dictionary)
		values := e.arrays[len(e.arrays)-1]
		e.arrays = e.arrays[:len(e.arrays)-1]
		data.SetDictionary(array.NewData(arrow.BinaryTypes.String, values.length, values.buffers, nil, values.nulls, 0))
	}
	return data
}

func (e *recordEncoder) write() error {
	e.count++
	return e.use(e.record)
}
