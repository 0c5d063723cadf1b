package export

import (
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// arrowFile writes an IPC file. The texts of frames are dictionary-encoded, for they would
// otherwise be most of the file and of its readers' memory.
type arrowFile struct {
	container ipcContainer
	columns   []column
	schema    *arrow.Schema
	// dictionaries are by field name, and grow until the file is closed.
	dictionaries map[string]*numbering[cell]
}

func newArrow(w io.Writer, o Options) Writer {
	// The library compresses each batch on two goroutines.
	return newTableWriter(w, o, (o.cores()+1)/2, func(out *sink, columns []column) tableFile {
		f := &arrowFile{container: ipcContainer{out: out}, columns: columns, dictionaries: map[string]*numbering[cell]{}}
		var fields []arrow.Field
		for _, c := range columns {
			fields = append(fields, f.arrowField(c))
		}
		f.schema = arrow.NewSchema(fields, nil)
		return f
	})
}

func (f *arrowFile) arrowField(c column) arrow.Field {
	types := [...]arrow.DataType{
		textKind: arrow.BinaryTypes.String, signedKind: arrow.PrimitiveTypes.Int64,
		unsignedKind: arrow.PrimitiveTypes.Uint64, flagKind: arrow.FixedWidthTypes.Boolean,
	}
	var members []arrow.Field
	for _, field := range c.fields {
		member := arrow.Field{Name: field.name, Type: types[field.kind], Nullable: field.optional}
		if c.shape == frameList && field.kind == textKind {
			member.Type = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: member.Type}
			f.dictionaries[field.name] = new(numbering[cell])
		}
		members = append(members, member)
	}
	switch c.shape {
	case frameList:
		return arrow.Field{Name: c.name, Type: arrow.ListOf(arrow.StructOf(members...))}
	case labelMap:
		return arrow.Field{Name: c.name, Type: arrow.MapOf(members[0].Type, members[1].Type)}
	}
	return members[0]
}

// close gets the dictionaries' messages by encoding an empty batch that has them.
func (f *arrowFile) close() error {
	e := f.newBatchEncoder()
	e.chunk, e.dictionaries = new(chunk), f.dictionaries
	e.chunk.reset(0)
	if err := e.encode(); err != nil {
		return err
	}
	f.container.close(e.stream.schema, e.stream.dictionaries())
	return nil
}

// batchEncoder makes a record batch of each chunk.
type batchEncoder struct {
	file  *arrowFile
	chunk *chunk
	// indexes has, by field name, the place of each entry's text in its dictionary.
	indexes map[string][]uint32
	// dictionaries are left empty until the file closes: a batch's message does not hold them.
	dictionaries map[string]*numbering[cell]

	stream *ipcStream
	cells  []cell
	memory arena
}

func (f *arrowFile) newEncoder() chunkEncoder { return f.newBatchEncoder() }

func (f *arrowFile) newBatchEncoder() *batchEncoder {
	e := &batchEncoder{file: f, indexes: map[string][]uint32{}}
	e.stream = newIPCStream(f.schema, &e.memory)
	return e
}

func (e *batchEncoder) begin(c *chunk) func() error {
	e.chunk = c
	for _, column := range e.file.columns {
		for _, field := range column.fields {
			if dictionary := e.file.dictionaries[field.name]; dictionary != nil {
				e.cells = field.cells(e.cells[:0], c)
				e.indexes[field.name] = dictionaryIndexes(dictionary, e.cells)
			}
		}
	}
	return e.encode
}

func (e *batchEncoder) encode() error {
	e.memory.reset()
	var arrays []arrow.Array
	for i, c := range e.file.columns {
		arrays = append(arrays, array.MakeFromData(e.column(c, e.file.schema.Field(i).Type)))
	}
	return e.stream.encode(array.NewRecord(e.file.schema, arrays, int64(len(e.chunk.rows))))
}

func (e *batchEncoder) write() error {
	e.file.container.addBatch(e.stream.schema, e.stream.batch())
	return nil
}

func (e *batchEncoder) column(c column, dataType arrow.DataType) arrow.ArrayData {
	if c.shape == scalar {
		return e.field(c.fields[0], dataType, firstNumbers(len(e.chunk.rows)))
	}
	lists := e.chunk.listsOf(c.shape)
	itemType := dataType.(arrow.ListLikeType).Elem().(*arrow.StructType)
	var members []arrow.ArrayData
	for i, field := range c.fields {
		members = append(members, e.field(field, itemType.Field(i).Type, lists.items))
	}
	items := array.NewData(itemType, len(lists.items), buffers(nil), members, 0, 0)
	return array.NewData(dataType, len(e.chunk.rows), buffers(nil, bytesOf(lists.offsets)), []arrow.ArrayData{items}, 0, 0)
}

// field returns an array of a field's cells, in the order of items.
func (e *batchEncoder) field(f field, dataType arrow.DataType, items []uint32) arrow.ArrayData {
	e.cells = f.cells(e.cells[:0], e.chunk)
	var validity []byte
	nulls := 0
	if f.optional {
		validity = packBits(e.cells, items, func(c cell) bool { return c.present })
		nulls = len(items) - bitutil.CountSetBits(validity, 0, len(items))
	}
	var values [][]byte
	switch {
	case dataType.ID() == arrow.DICTIONARY:
		indexes := buffers(validity, gather(&e.memory, e.indexes[f.name], items))
		return array.NewDataWithDictionary(dataType, len(items), indexes, nulls, 0, dictionaryData(e.dictionaries[f.name]))
	case f.kind == textKind:
		values = e.memory.texts(e.cells, items)
	case f.kind == flagKind:
		values = [][]byte{packBits(e.cells, items, func(c cell) bool { return c.number != 0 })}
	default:
		values = [][]byte{gather(&e.memory, e.memory.numbers(e.cells), items)}
	}
	return array.NewData(dataType, len(items), buffers(append([][]byte{validity}, values...)...), nil, nulls, 0)
}

func dictionaryData(dictionary *numbering[cell]) *array.Data {
	var cells []cell
	if dictionary != nil {
		cells = dictionary.values
	}
	values := new(arena).texts(cells, firstNumbers(len(cells)))
	return array.NewData(arrow.BinaryTypes.String, len(cells), buffers(nil, values[0], values[1]), nil, 0, 0)
}

func buffers(contents ...[]byte) []*memory.Buffer {
	return mapped(contents, func(content []byte) *memory.Buffer {
		if content == nil {
			return nil
		}
		return memory.NewBufferBytes(content)
	})
}
