package arrowipc

import (
	"errors"
	"math"
)

// Kind is what the values of a column are, whatever their layout.
type Kind uint8

// The kinds of column.
const (
	// Other is a type that has no accessor, such as a date or a union.
	Other Kind = iota
	Bool
	Signed
	Unsigned
	// Float and Decimal are read with [Column.Numeral].
	Float
	Decimal
	// Time is a timestamp or a duration, read with [Column.Nanoseconds].
	Time
	String
	Binary
	List
	// Map is a list of structs of a key and a value.
	Map
	Struct
)

// layout is how a column lies in its buffers.
type layout uint8

const (
	fixedWidth layout = iota
	allNull
	// byOffsets is a string, a binary or a list.
	byOffsets
	stringViews
	listViews
	fixedLength
	childrenOnly
	dictionaryIndices
	runEnds
)

// Field describes a column.
type Field struct {
	Name []byte
	Kind Kind

	layout layout
	// width is the size of a value, offset or index in bytes, or a fixed list's length.
	width int
	// buffers counts the buffers, apart from the data of string views.
	buffers int
	// scale is the nanoseconds in a unit of time, or the decimal places.
	scale    int64
	children []*Field
	// A dictionary's only child describes its values.
	dictionary int64
}

const (
	maxFields  = 1 << 14
	maxNesting = 64
)

// schema is the table's columns, as the children of a struct.
type schema struct {
	root         Field
	dictionaries map[int64]*Field
	fieldCount   int
}

func parseSchema(t table) (*schema, error) {
	if t.int16(0, 0) != 0 {
		return nil, errors.New("big-endian Arrow data is not supported")
	}
	s := &schema{dictionaries: map[int64]*Field{}}
	t.tables(1, func(field table) { s.root.children = append(s.root.children, s.field(field, 0)) })
	return s, nil
}

func (s *schema) field(t table, depth int) *Field {
	// Flatbuffers may share tables, so the file's size bounds neither count.
	s.fieldCount++
	if s.fieldCount > maxFields || depth > maxNesting {
		panic(failure{errors.New("the Arrow schema is past the limit of 16384 fields or 64 levels")})
	}
	f := typeOf(t.uint8(2), t.table(3))
	f.Name = t.vector(0, 1)
	t.tables(5, func(child table) { f.children = append(f.children, s.field(child, depth+1)) })
	must(f.hasItsChildren())
	encoding := t.table(4)
	if !encoding.exists() {
		return &f
	}
	indices := Field{Kind: Signed, width: 4, buffers: 2}
	if indexType := encoding.table(1); indexType.exists() {
		indices = integerType(indexType)
	}
	indices.Name, indices.layout, indices.children = f.Name, dictionaryIndices, []*Field{&f}
	indices.dictionary = encoding.int64(0)
	s.dictionaries[indices.dictionary] = &f
	return &indices
}

// hasItsChildren reports whether a nested type has the children that its accessors read.
func (f *Field) hasItsChildren() bool {
	switch {
	case f.layout == runEnds:
		return len(f.children) == 2 && f.children[0].Kind == Signed && f.children[0].layout == fixedWidth
	case f.Kind == Map:
		return len(f.children) == 1 && f.children[0].Kind == Struct && len(f.children[0].children) == 2
	case f.Kind == List:
		return len(f.children) == 1
	}
	return true
}

// The members of the union Type.
const (
	typeNull = iota + 1
	typeInt
	typeFloatingPoint
	typeBinary
	typeUtf8
	typeBool
	typeDecimal
	typeDate
	typeTime
	typeTimestamp
	typeInterval
	typeList
	typeStruct
	typeUnion
	typeFixedSizeBinary
	typeFixedSizeList
	typeMap
	typeDuration
	typeLargeBinary
	typeLargeUtf8
	typeLargeList
	typeRunEndEncoded
	typeBinaryView
	typeUtf8View
	typeListView
	typeLargeListView
)

// plainTypes are those without parameters.
var plainTypes = [...]Field{
	typeNull:          {layout: allNull},
	typeBool:          {Kind: Bool, buffers: 2},
	typeDate:          {buffers: 2},
	typeTime:          {buffers: 2},
	typeInterval:      {buffers: 2},
	typeBinary:        {Kind: Binary, layout: byOffsets, width: 4, buffers: 3},
	typeLargeBinary:   {Kind: Binary, layout: byOffsets, width: 8, buffers: 3},
	typeBinaryView:    {Kind: Binary, layout: stringViews, buffers: 2},
	typeUtf8:          {Kind: String, layout: byOffsets, width: 4, buffers: 3},
	typeLargeUtf8:     {Kind: String, layout: byOffsets, width: 8, buffers: 3},
	typeUtf8View:      {Kind: String, layout: stringViews, buffers: 2},
	typeList:          {Kind: List, layout: byOffsets, width: 4, buffers: 2},
	typeLargeList:     {Kind: List, layout: byOffsets, width: 8, buffers: 2},
	typeListView:      {Kind: List, layout: listViews, width: 4, buffers: 3},
	typeLargeListView: {Kind: List, layout: listViews, width: 8, buffers: 3},
	typeMap:           {Kind: Map, layout: byOffsets, width: 4, buffers: 2},
	typeStruct:        {Kind: Struct, layout: childrenOnly, buffers: 1},
	typeRunEndEncoded: {layout: runEnds},
}

func typeOf(id int, t table) Field {
	switch id {
	case typeInt:
		return integerType(t)
	case typeFloatingPoint:
		if precision := t.int16(0, 0); precision == 1 || precision == 2 {
			return Field{Kind: Float, width: 4 * precision, buffers: 2}
		}
		return Field{buffers: 2}
	case typeDecimal:
		width, scale := t.int32(2, 128)/8, t.int32(1, 0)
		if width < 4 || width > 32 || scale < 0 || scale > 76 {
			return Field{buffers: 2}
		}
		return Field{Kind: Decimal, width: width, buffers: 2, scale: int64(scale)}
	case typeTimestamp:
		return timeType(t.int16(0, 0))
	case typeDuration:
		return timeType(t.int16(0, 1))
	case typeFixedSizeBinary:
		return Field{Kind: Binary, width: t.int32(0, 0), buffers: 2}
	case typeFixedSizeList:
		return Field{Kind: List, layout: fixedLength, width: t.int32(0, 0), buffers: 1}
	case typeUnion: // type ids and, if it is dense, offsets
		return Field{layout: childrenOnly, buffers: 1 + t.int16(0, 0)&1}
	}
	if id == 0 || id >= len(plainTypes) {
		panic(failure{errors.New("the Arrow schema has an unknown type")})
	}
	return plainTypes[id]
}

func integerType(t table) Field {
	f := Field{Kind: Unsigned, width: t.int32(0, 0) / 8, buffers: 2}
	must(f.width == 1 || f.width == 2 || f.width == 4 || f.width == 8)
	if t.uint8(1) != 0 {
		f.Kind = Signed
	}
	return f
}

// timeType takes a unit from seconds (0) to nanoseconds (3).
func timeType(unit int) Field {
	return Field{Kind: Time, width: 8, buffers: 2, scale: int64(math.Pow10(9 - 3*(unit&3)))}
}
