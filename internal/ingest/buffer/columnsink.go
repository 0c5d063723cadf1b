package buffer

import (
	"encoding/binary"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/stackmend/stackmend/internal/arrowout"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// deepStackBytes is the mean length from which a batch's stack copies may be left uncompressed. A
// reader needs only a few words of each, and decompressing the rest would be most of its work.
const deepStackBytes = 4 << 10

// columnSink builds the buffers of an Arrow column, or of a part of one.
type columnSink struct {
	dataType arrow.Type
	// size counts the bytes of strings and binaries in the whole batch.
	size *int
	// plainIfDeep is set on a column of stack copies that is written for speed.
	plainIfDeep bool

	length, present int
	validity        []byte
	// values holds numbers, bits, indexes into the dictionary, or where each value starts in data or
	// in the only child.
	values, data []byte

	// children are a list's items or a struct's members. A member gets its nulls only when a value
	// follows them.
	children []*columnSink
	members  map[string]*columnSink

	// dictionary holds the distinct values, and indexes has their places by content.
	dictionary *columnSink
	indexes    map[string]uint32
	key        []byte
}

func newColumnSink(t arrow.DataType, size *int) *columnSink {
	c := &columnSink{dataType: t.ID(), size: size}
	switch t := t.(type) {
	case *arrow.DictionaryType:
		c.dictionary, c.indexes = newColumnSink(t.ValueType, size), map[string]uint32{}
	case arrow.NestedType:
		c.members = map[string]*columnSink{}
		for _, f := range t.Fields() {
			c.members[f.Name] = newColumnSink(f.Type, size)
			c.children = append(c.children, c.members[f.Name])
		}
	}
	return c
}

// count accounts for a value that has been appended.
func (c *columnSink) count() {
	c.validity = extended(c.validity, c.length/8+1)
	bitutil.SetBit(c.validity, c.length)
	c.length, c.present = c.length+1, c.present+1
}

// extended appends zeros up to a length.
func extended(data []byte, length int) []byte {
	if length <= len(data) {
		return data
	}
	return append(data, make([]byte, length-len(data))...)
}

func (c *columnSink) null()            { c.pad(c.length + 1) }
func (c *columnSink) signed(n int64)   { c.unsigned(uint64(n)) }
func (c *columnSink) address(a uint64) { c.unsigned(a) }
func (c *columnSink) endList()         {}
func (c *columnSink) beginObject()     {}
func (c *columnSink) endObject()       { c.length++ }

func (c *columnSink) boolean(b bool) {
	c.values = extended(c.values, c.length/8+1)
	bitutil.SetBitTo(c.values, c.length, b)
	c.count()
}

func (c *columnSink) unsigned(n uint64) {
	c.values = binary.LittleEndian.AppendUint64(c.values, n)
	c.count()
}

func (c *columnSink) text(s string) {
	c.key = append(c.key[:0], s...)
	if to := c.distinct(c.key); to != nil {
		to.binary(c.key)
	}
}

func (c *columnSink) binary(data []byte) {
	c.appendOffset()
	c.data = memo.Append(c.data, data...)
	*c.size += len(data)
	c.count()
}

func (c *columnSink) distinct(key []byte) sink {
	if c.dictionary == nil {
		return c
	}
	index, known := c.indexes[string(key)]
	if !known {
		index = uint32(len(c.indexes))
		*c.size += len(key)
		c.indexes[string(key)] = index
	}
	c.values = binary.LittleEndian.AppendUint32(c.values, index)
	c.count()
	if known {
		return nil
	}
	return c.dictionary
}

func (c *columnSink) labels(labels samples.Labels) {
	pairs := c.beginList()
	for key, value := range labels.All() {
		pairs.member("key").text(key)
		pairs.member("value").text(value)
		pairs.endObject()
	}
}

func (c *columnSink) beginList() sink {
	c.appendOffset()
	c.count()
	return c.children[0]
}

func (c *columnSink) member(name string) sink {
	m := c.members[name]
	m.pad(c.length)
	return m
}

func (c *columnSink) appendOffset() {
	offset := len(c.data)
	if c.children != nil {
		offset = c.children[0].length
	}
	c.values = binary.LittleEndian.AppendUint32(c.values, uint32(offset))
}

// pad appends nulls up to a length.
func (c *columnSink) pad(length int) {
	if length == c.length {
		return
	}
	switch c.dataType {
	case arrow.BOOL:
		c.values = extended(c.values, (length+7)/8)
	case arrow.DICTIONARY:
		c.values = extended(c.values, 4*length)
	case arrow.INT64, arrow.UINT64:
		c.values = extended(c.values, 8*length)
	default:
		for range length - c.length {
			c.appendOffset()
		}
	}
	c.validity, c.length = extended(c.validity, (length+7)/8), length
}

// moveTo hands the builder an array of the given length, and empties the sink.
func (c *columnSink) moveTo(b *arrowout.Builder, length int) {
	if c.dataType == arrow.STRUCT {
		b.Array(length, 0, nil)
		for _, member := range c.children {
			member.moveTo(b, length)
		}
		c.length = 0
		return
	}
	c.pad(length)
	b.Array(length, length-c.present, c.validity)
	hasData := c.dataType == arrow.STRING || c.dataType == arrow.BINARY
	if hasData || c.children != nil {
		c.appendOffset()
	}
	b.Buffer(c.values)
	switch {
	case c.plainIfDeep && len(c.data) >= c.present*deepStackBytes:
		b.PlainBuffer(c.data)
	case hasData:
		b.Buffer(c.data)
	case c.children != nil:
		c.children[0].moveTo(b, c.children[0].length)
	}
	c.length, c.present, c.validity, c.values, c.data = 0, 0, c.validity[:0], c.values[:0], c.data[:0]
	clear(c.indexes)
}
