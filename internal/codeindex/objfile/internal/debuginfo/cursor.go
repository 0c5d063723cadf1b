package debuginfo

import (
	"bytes"
	"encoding/binary"
	"math"
)

// Section is the contents of a debug section, which may be inflated on demand.
type Section interface {
	// Prefix returns at least the first n bytes, or all if there are fewer.
	Prefix(n uint64) []byte
	// Size returns the length of the whole.
	Size() uint64
}

// cursor reads values in turn. Once it has run past the end it is failed, and reads zeros.
type cursor struct {
	data []byte
	pos  uint64
	// more is the section to draw on beyond data, or nil.
	more   Section
	failed bool
}

func cursorAt(s Section, offset uint64) cursor { return cursor{pos: offset, more: s} }

// has reports whether n more bytes can be read, and fails the cursor if not.
func (c *cursor) has(n uint64) bool {
	return c.pos <= uint64(len(c.data)) && n <= uint64(len(c.data))-c.pos || c.extend(n)
}

func (c *cursor) extend(n uint64) bool {
	if end := c.pos + n; c.more != nil && end >= c.pos && end <= c.more.Size() {
		if c.data = c.more.Prefix(end); end <= uint64(len(c.data)) {
			return true
		}
	}
	c.fail()
	return false
}

func (c *cursor) fail() { *c = cursor{failed: true} }

func (c *cursor) done() bool { return c.pos >= uint64(len(c.data)) }

func (c *cursor) skip(n uint64) {
	if c.has(n) {
		c.pos += n
	}
}

func (c *cursor) byte() byte {
	if c.done() && !c.extend(1) {
		return 0
	}
	return c.take()
}

// take reads a byte that is known to be there.
func (c *cursor) take() byte {
	c.pos++
	return c.data[c.pos-1]
}

// fixed reads an integer of size bytes, and keeps the low eight.
func (c *cursor) fixed(size uint8) uint64 {
	if !c.has(uint64(size)) {
		return 0
	}
	rest := c.data[c.pos:]
	c.pos += uint64(size)
	if len(rest) < 8 {
		rest = append(make([]byte, 0, 8), rest...)[:8]
	}
	return binary.LittleEndian.Uint64(rest) &^ (math.MaxUint64 << (8 * uint(size)))
}

func (c *cursor) uleb() (value uint64) {
	for shift := uint(0); !c.done() || c.extend(1); shift += 7 {
		b := c.take()
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			break
		}
	}
	return value
}

func (c *cursor) sleb() int64 {
	start := c.pos
	value := c.uleb()
	unused := 64 - 7*min(c.pos-start, 9)
	return int64(value) << unused >> unused
}

// text reads a string that ends in a zero byte, without copying it.
func (c *cursor) text() []byte {
	for searched := uint64(0); c.has(searched + 1); {
		rest := c.data[c.pos:]
		if end := bytes.IndexByte(rest[searched:], 0); end >= 0 {
			c.pos += searched + uint64(end) + 1
			return rest[:searched+uint64(end)]
		}
		searched = uint64(len(rest))
	}
	return nil
}

// length reads the length that begins a unit or a table. It returns where that ends, and the size
// of the offsets in it.
func (c *cursor) length() (end uint64, offsetSize uint8) {
	length, offsetSize := c.fixed(4), uint8(4)
	if length == math.MaxUint32 {
		length, offsetSize = c.fixed(8), 8
	}
	if end = c.pos + length; end < c.pos {
		c.fail()
	}
	return end, offsetSize
}

// limit keeps the cursor from reading beyond end.
func (c *cursor) limit(end uint64) {
	if c.has(end - c.pos) {
		c.data, c.more = c.data[:end], nil
	}
}
