package table

import (
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/klauspost/compress/zstd"
	"github.com/stackmend/stackmend/internal/arrowout"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
)

// arrowFile writes an IPC file. The texts of frames are dictionary-encoded, for they would
// otherwise be most of the file and of its readers' memory.
type arrowFile struct {
	container *ipcContainer
	columns   []column
	// dictionaries are in the order of their fields, and grow until the file is closed.
	dictionaries []*dictionary
}

type dictionary struct {
	field
	tally.Numbering[cell]
}

// NewArrow returns a writer of that format.
func NewArrow(w io.Writer, o tally.Options) Writer {
	return newTableWriter(w, o, func(out *sink, columns []column) tableFile {
		f := &arrowFile{columns: columns}
		f.container = newIPCContainer(out, arrowout.Schema(tally.Map(columns, f.arrowField)))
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
			f.dictionaries = append(f.dictionaries, &dictionary{field: field})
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

func (f *arrowFile) close() error {
	e := f.newBatchEncoder()
	for id, d := range f.dictionaries {
		e.cells = d.Values
		all := firstNumbers(len(e.cells))
		e.beginArray(all)
		e.texts(all)
		f.container.addDictionary(e.Dictionary(id, len(e.cells)))
	}
	f.container.close()
	return nil
}

// batchEncoder makes a record batch of each chunk.
type batchEncoder struct {
	*arrowout.Builder
	file  *arrowFile
	chunk *chunk
	// indexes has, by field name, the place of each entry's text in its dictionary.
	indexes map[string][]uint32

	// These serve one field after another.
	cells   []cell
	numbers []uint64
	wide    []uint64
	narrow  []uint32
	bytes   []byte
}

func (f *arrowFile) newEncoder() chunkEncoder { return f.newBatchEncoder() }

func (f *arrowFile) newBatchEncoder() *batchEncoder {
	// On 64-bit numbers the fastest level finds only short matches, and ends up slower.
	return &batchEncoder{Builder: arrowout.NewBuilder(zstd.SpeedDefault), file: f, indexes: map[string][]uint32{}}
}

func (e *batchEncoder) begin(c *chunk) {
	e.chunk = c
	for _, d := range e.file.dictionaries {
		e.cells = d.cells(e.cells[:0], c)
		e.indexes[d.name] = tally.Map(e.cells, func(c cell) uint32 {
			index, _ := d.Number(c)
			return index
		})
	}
}

func (e *batchEncoder) encode() {
	rows := firstNumbers(len(e.chunk.rows))
	for _, c := range e.file.columns {
		items := rows
		if c.shape != scalar {
			lists := e.chunk.listsOf(c.shape)
			items = lists.items
			e.Array(len(rows), 0, nil) // the lists
			e.Buffer(memo.Bytes(lists.offsets))
			e.Array(len(items), 0, nil) // their structs
		}
		for _, f := range c.fields {
			e.field(f, items)
		}
	}
}

func (e *batchEncoder) write() error {
	e.file.container.addBatch(e.Batch(len(e.chunk.rows)))
	return nil
}

// field adds an array of a field's cells, in the order of items.
func (e *batchEncoder) field(f field, items []uint32) {
	e.cells = f.cells(e.cells[:0], e.chunk)
	if indexes, hasDictionary := e.indexes[f.name]; hasDictionary {
		e.Array(len(items), 0, nil)
		e.Buffer(gather(&e.narrow, indexes, items))
		return
	}
	e.beginArray(items)
	switch {
	case f.kind == textKind:
		e.texts(items)
	case f.kind == flagKind:
		e.bytes = appendBits(e.bytes[:0], e.cells, items, cell.isSet)
		e.Buffer(e.bytes)
	default:
		e.numbers = e.numbers[:0]
		for _, c := range e.cells {
			e.numbers = append(e.numbers, c.number)
		}
		e.Buffer(gather(&e.wide, e.numbers, items))
	}
}

// texts adds the offsets and the bytes of the items' texts.
func (e *batchEncoder) texts(items []uint32) {
	offsets, text := append(e.narrow[:0], 0), e.bytes[:0]
	for _, item := range items {
		text = append(text, e.cells[item].text...)
		offsets = append(offsets, uint32(len(text)))
	}
	e.Buffer(memo.Bytes(offsets))
	e.Buffer(text)
	e.narrow, e.bytes = offsets, text
}

func (e *batchEncoder) beginArray(items []uint32) {
	nulls := 0
	if slices.ContainsFunc(e.cells, cell.isNull) {
		e.bytes = appendBits(e.bytes[:0], e.cells, items, cell.isPresent)
		nulls = len(items) - bitutil.CountSetBits(e.bytes, 0, len(items))
	}
	e.Array(len(items), nulls, e.bytes)
}
