package arrowipc

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"slices"
	"sort"
	"strconv"
)

// Column holds values of one field. Use it only under [Guard].
type Column struct {
	*Field
	// Children are a struct's fields, or a list's items. A child without any value may be nil.
	Children []*Column

	length int
	// validity is empty if no value is null.
	validity []byte
	// values holds fixed-width values, offsets or views, and data what those refer to.
	values []byte
	data   [][]byte
	// dataOffset is where the last of data lies in the file, or 0 if it was compressed.
	dataOffset int64
	parts      []dictionaryPart
}

// At returns the column and row that hold row i's value, which differ from the given ones under
// dictionary or run-end encoding. The column is nil if the value is null. C may be nil.
func (c *Column) At(i int) (*Column, int) {
	for c != nil {
		must(uint(i) < uint(c.length))
		switch {
		case len(c.validity) > 0 && !bit(c.validity, i):
			return nil, 0
		case c.layout == dictionaryIndices:
			c, i = c.lookUp(int(c.Integer(i)))
		case c.layout == runEnds:
			ends := c.Children[0]
			must(ends != nil)
			c, i = c.Children[1], sort.Search(ends.length, func(run int) bool { return int(ends.Integer(run)) > i })
		default:
			return c, i
		}
	}
	return nil, 0
}

// Repeats reports cheaply that row i is sure to have the value of the row before.
func (c *Column) Repeats(i int) bool {
	if len(c.validity) > 0 {
		if before, now := bit(c.validity, i-1), bit(c.validity, i); !before || !now {
			return before == now
		}
	}
	switch c.Kind {
	case Signed, Unsigned: // a dictionary's indexes too
		return load(c.values, i, c.width) == load(c.values, i-1, c.width)
	case String:
		return bytes.Equal(c.Bytes(i), c.Bytes(i-1))
	}
	return false
}

func (c *Column) lookUp(index int) (*Column, int) {
	must(len(c.parts) > 0 && index < c.parts[len(c.parts)-1].end)
	part := &c.parts[0]
	if len(c.parts) > 1 {
		part = &c.parts[sort.Search(len(c.parts), func(p int) bool { return c.parts[p].end > index })]
	}
	values, err := part.load()
	if err != nil {
		panic(failure{err})
	}
	return values, index - part.start
}

// Bool returns a value of a [Bool] column.
func (c *Column) Bool(i int) bool { return bit(c.values, i) }

// Integer returns a value of an [Unsigned] column or, in two's complement, of a [Signed] one.
func (c *Column) Integer(i int) uint64 {
	n := load(c.values, i, c.width)
	if c.Kind == Signed {
		unused := (64 - 8*c.width) & 63
		return uint64(int64(n) << unused >> unused)
	}
	return n
}

// Nanoseconds returns a value of a [Time] column.
func (c *Column) Nanoseconds(i int) int64 {
	n := int64(load(c.values, i, 8))
	if n*c.scale/c.scale != n {
		panic(failure{errors.New("a time does not fit 64 bits of nanoseconds")})
	}
	return n * c.scale
}

// Numeral returns a value of a [Float] or [Decimal] column as text. A float has a fraction or an
// exponent, so that it is never taken for an exact integer.
func (c *Column) Numeral(i int) []byte {
	if c.Kind == Decimal {
		return c.decimal(i)
	}
	bits := load(c.values, i, c.width)
	f := math.Float64frombits(bits)
	if c.width == 4 {
		f = float64(math.Float32frombits(uint32(bits)))
	}
	if math.Abs(f) < 1<<53 {
		return strconv.AppendFloat(nil, f, 'f', -1, 64)
	}
	return strconv.AppendFloat(nil, f, 'e', -1, 64)
}

func (c *Column) decimal(i int) []byte {
	bigEndian := slices.Clone(cut(c.values, i*c.width, c.width))
	slices.Reverse(bigEndian)
	n := new(big.Int).SetBytes(bigEndian)
	if bigEndian[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*c.width)))
	}
	exact := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(c.scale), nil))
	places, _ := exact.FloatPrec()
	return []byte(exact.FloatString(places))
}

// Bytes returns a value of a [String] or [Binary] column.
func (c *Column) Bytes(i int) []byte {
	switch c.layout {
	case byOffsets:
		start, length := c.Range(i)
		return cut(c.data[0], start, length)
	case stringViews: // a length, and then the string itself or its prefix, buffer and offset
		view := cut(c.values, 16*i, 16)
		length := int(load(view, 0, 4))
		if length <= 12 {
			return cut(view, 4, length)
		}
		buffer := load(view, 2, 4)
		must(buffer < uint64(len(c.data)))
		return cut(c.data[buffer], int(load(view, 3, 4)), length)
	}
	return cut(c.values, i*c.width, c.width)
}

// Offset returns where the file holds a value of a [Binary] column as it is, or else 0.
func (c *Column) Offset(i int) int64 {
	if c.layout != byOffsets || c.dataOffset == 0 {
		return 0
	}
	start, _ := c.Range(i)
	return c.dataOffset + int64(start)
}

// Range returns which rows of its child make up a value of a [List] or [Map] column.
func (c *Column) Range(i int) (start, length int) {
	switch c.layout {
	case fixedLength:
		start, length = i*c.width, c.width
	case listViews:
		start, length = int(load(c.values, i, c.width)), int(load(c.data[0], i, c.width))
	default:
		start = int(load(c.values, i, c.width))
		length = int(load(c.values, i+1, c.width)) - start
	}
	must(length >= 0)
	return start, length
}

// Content returns the bytes of a list of integers, which identify it within its column, and
// nothing for another list.
func (c *Column) Content(i int) []byte {
	width := c.integerWidth()
	if width == 0 {
		return nil
	}
	start, length := c.Range(i)
	return cut(c.Children[0].values, start*width, length*width)
}

// HoldsWords reports whether [Column.Content] returns 64-bit integers.
func (c *Column) HoldsWords() bool { return c.integerWidth() == 8 }

// integerWidth returns the size of a list's items if they are plain integers, or else 0.
func (c *Column) integerWidth() int {
	items := c.Children[0]
	if items == nil || items.layout != fixedWidth || items.Kind != Signed && items.Kind != Unsigned || len(items.validity) > 0 {
		return 0
	}
	return items.width
}
