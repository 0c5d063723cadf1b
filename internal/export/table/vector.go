package table

import (
	"slices"

	"github.com/stackmend/stackmend/internal/export/tally"
)

// coding says what stands for a field's values in a vector.
type coding uint8

const (
	// plain is the numbers themselves.
	plain coding = iota
	// segmentDictionary is their places in a dictionary that begins anew with each segment.
	segmentDictionary
	// fileDictionary is their places in a dictionary for the whole file, which has null as a value.
	fileDictionary
)

// vector is a field's values in one chunk: the value of item i is codes[items[i]].
type vector struct {
	*field
	coding coding
	items  []uint32
	codes  []uint64
	// present has a 1 for each code that is not null, and nulls counts the others.
	present    []byte
	nulls      int
	dictionary []cell
}

// coder keeps a field's codes up with the segment's tables, so that each text is hashed once.
type coder struct {
	field
	coding     coding
	codes      []uint64
	present    []byte
	nulls      int
	dictionary tally.Numbering[cell]
}

// catchUp is called in the order of the chunks. The vector that it returns still needs [vectorFiller.fill].
func (c *coder) catchUp(to *segment, isNew bool) vector {
	if isNew { // earlier chunks may still be reading the old memory
		c.codes, c.present, c.nulls = nil, nil, 0
		if c.coding != fileDictionary {
			c.dictionary = tally.Numbering[cell]{}
		}
	}
	c.codes, c.present = slices.Grow(c.codes, to.length(c.from)-len(c.codes)), slices.Grow(c.present, to.length(c.from)-len(c.present))
	var last cell
	var code uint64
	for place := len(c.codes); place < to.length(c.from); place++ {
		value := c.cell(to, place)
		if !value.present || value != last {
			last, code = value, c.codeOf(value)
		}
		present := value.present || c.coding == fileDictionary
		c.codes, c.present = append(c.codes, code), append(c.present, bit(present))
		c.nulls += int(bit(!present))
	}
	return vector{field: &c.field, coding: c.coding, codes: c.codes, present: c.present, nulls: c.nulls, dictionary: c.dictionary.Values}
}

func (c *coder) codeOf(value cell) uint64 {
	if c.coding == plain || c.coding == segmentDictionary && !value.present {
		return value.number
	}
	place, _ := c.dictionary.Number(value)
	return uint64(place)
}

// vectorFiller does the part of making vectors that need not be done in order. What it fills in is valid
// until its next call.
type vectorFiller struct {
	items   []uint32
	codes   []uint64
	present []byte
}

func (f *vectorFiller) fill(v *vector, c *chunk) {
	switch v.from {
	case fromEntries:
		v.items = c.frames.items
		return
	case fromLabels:
		v.items = c.rowLabels.items
		return
	}
	v.items = resized(&f.items, len(c.rows))
	switch v.from {
	case fromGroups:
		for i := range c.rows {
			v.items[i] = c.rows[i].group
		}
	case fromLeaves:
		for i := range c.rows {
			v.items[i] = c.rows[i].leaf
		}
	default:
		f.fillNumbers(v, c.rows)
	}
}

func (f *vectorFiller) fillNumbers(v *vector, rows []row) {
	items, codes, present := v.items, resized(&f.codes, len(rows)), resized(&f.present, len(rows))
	number, nulls := v.number, len(rows)
	for i := range rows {
		items[i], codes[i], present[i] = uint32(i), rows[i].numbers[number], byte(rows[i].has>>number&1)
		nulls -= int(present[i])
	}
	v.codes, v.present, v.nulls = codes, present, nulls
}

// resized gives a slice a length, and keeps its memory but not its content.
func resized[T any](s *[]T, length int) []T {
	*s = slices.Grow((*s)[:0], length)[:length]
	return *s
}

// gather returns the code of each item, in the memory of scratch.
func gather[T uint8 | uint16 | uint32 | uint64](scratch *[]T, codes []uint64, items []uint32) []T {
	gathered := resized(scratch, len(items))
	for i, item := range items {
		gathered[i] = T(codes[item])
	}
	return gathered
}

// appendBits appends flags[item], which is 0 or 1, for each item: eight to a byte, lowest first.
func appendBits[T byte | uint64](dst []byte, flags []T, items []uint32) []byte {
	for ; len(items) >= 8; items = items[8:] {
		low := flags[items[0]] | flags[items[1]]<<1 | flags[items[2]]<<2 | flags[items[3]]<<3
		high := flags[items[4]] | flags[items[5]]<<1 | flags[items[6]]<<2 | flags[items[7]]<<3
		dst = append(dst, byte(low|high<<4))
	}
	if len(items) == 0 {
		return dst
	}
	var last byte
	for i, item := range items {
		last |= byte(flags[item]) << i
	}
	return append(dst, last)
}
