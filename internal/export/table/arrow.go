package table

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
)

// arrowLayout is how the columns lie in Arrow, in a file and in memory alike.
//
// The texts of frames are dictionary-encoded, for they would otherwise be most of the file and of its
// readers' memory. A null among them is an index to a null in the dictionary: DuckDB 1.5 overruns its
// memory if an index inside a list is itself null.
type arrowLayout struct{ columns []column }

func (arrowLayout) coding(c column, f field) coding {
	switch {
	case f.kind != textKind:
		return plain
	case c.shape == frameList:
		return fileDictionary
	}
	return segmentDictionary
}

func (l arrowLayout) fields() []arrow.Field { return tally.Map(l.columns, l.field) }

func (l arrowLayout) field(c column) arrow.Field {
	types := [...]arrow.DataType{
		textKind: arrow.BinaryTypes.String, signedKind: arrow.PrimitiveTypes.Int64,
		unsignedKind: arrow.PrimitiveTypes.Uint64, flagKind: arrow.FixedWidthTypes.Boolean,
	}
	members := tally.Map(c.fields, func(f field) arrow.Field {
		member := arrow.Field{Name: f.name, Type: types[f.kind], Nullable: f.optional}
		if l.coding(c, f) == fileDictionary {
			member.Type = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: member.Type}
		}
		return member
	})
	switch c.shape {
	case frameList:
		return arrow.Field{Name: c.name, Type: arrow.ListOf(arrow.StructOf(members...))}
	case labelMap:
		return arrow.Field{Name: c.name, Type: arrow.MapOf(members[0].Type, members[1].Type)}
	}
	return members[0]
}

// arraySink takes the arrays of a batch depth first, each followed by its buffers. It keeps none of the
// memory that it is given.
type arraySink interface {
	// Array begins an array. Its validity is ignored if there are no nulls.
	Array(length, nulls int, validity []byte)
	Buffer(data []byte)
	// gathered adds a buffer with the code of each item, as integers of 4 or 8 bytes.
	gathered(v *vector, width int)
}

// arrayMaker turns vectors into arrays, and keeps its memory from one to the next.
type arrayMaker struct {
	arraySink
	filler  vectorFiller
	offsets []uint32
	bytes   []byte
}

func (m *arrayMaker) addChunk(columns []column, c *chunk, vectors [][]vector) {
	for i, col := range columns {
		if col.shape != scalar {
			lists := c.listsOf(col.shape)
			m.Array(len(c.rows), 0, nil)
			m.Buffer(memo.Bytes(lists.offsets))
			m.Array(len(lists.items), 0, nil) // the lists' structs
		}
		for _, v := range vectors[i] {
			m.filler.fill(&v, c)
			m.addVector(&v)
		}
	}
}

func (m *arrayMaker) addVector(v *vector) {
	nulls := 0
	if v.nulls > 0 {
		m.bytes = appendBits(m.bytes[:0], v.present, v.items)
		nulls = len(v.items) - bitutil.CountSetBits(m.bytes, 0, len(v.items))
	}
	m.Array(len(v.items), nulls, m.bytes)
	switch {
	case v.coding == fileDictionary:
		m.gathered(v, 4)
	case v.kind == textKind:
		m.addTexts(v)
	case v.kind == flagKind:
		m.bytes = appendBits(m.bytes[:0], v.codes, v.items)
		m.Buffer(m.bytes)
	default:
		m.gathered(v, 8)
	}
}

func (m *arrayMaker) addTexts(v *vector) {
	offsets, text := append(m.offsets[:0], 0), m.bytes[:0]
	for _, item := range v.items {
		if v.present[item] != 0 {
			text = append(text, v.dictionary[v.codes[item]].text...)
		}
		offsets = append(offsets, uint32(len(text)))
	}
	m.Buffer(memo.Bytes(offsets))
	m.Buffer(text)
	m.offsets, m.bytes = offsets, text
}

// addDictionary adds the values of a dictionary as an array of their own.
func (m *arrayMaker) addDictionary(values []cell) {
	v := vector{field: &field{kind: textKind}, coding: segmentDictionary, dictionary: values}
	for i, value := range values {
		v.items, v.codes, v.present = append(v.items, uint32(i)), append(v.codes, uint64(i)), append(v.present, bit(value.present))
		v.nulls += int(bit(!value.present))
	}
	m.addVector(&v)
}

// gatherer makes the buffers that arraySink.gathered asks for.
type gatherer struct {
	narrow []uint32
	wide   []uint64
}

func (g *gatherer) bytesOf(codes []uint64, items []uint32, width int) []byte {
	if width == 4 {
		return memo.Bytes(gather(&g.narrow, codes, items))
	}
	return memo.Bytes(gather(&g.wide, codes, items))
}
