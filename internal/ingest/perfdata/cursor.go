package perfdata

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
)

// byteOrder is that of the machine that wrote the file. Unlike [binary.ByteOrder], it inlines.
type byteOrder struct{ big bool }

func (o byteOrder) u16(b []byte) uint16 {
	if o.big {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

func (o byteOrder) u32(b []byte) uint32 {
	if o.big {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

func (o byteOrder) u64(b []byte) uint64 {
	value := binary.LittleEndian.Uint64(b)
	if o.big {
		return bits.ReverseBytes64(value)
	}
	return value
}

// id reads a pid or tid, which may be -1.
func (o byteOrder) id(b []byte) int64 { return int64(int32(o.u32(b))) }

// cursor reads fields in turn. Past the end it yields zeros, so a decoder checks once, at its end.
type cursor struct {
	order byteOrder
	data  []byte
	// at passes len(data) when a field does not fit.
	at int
}

func (o byteOrder) cursor(data []byte) cursor { return cursor{order: o, data: data} }

func (c *cursor) u16() uint16 {
	if c.at += 2; c.at > len(c.data) {
		return 0
	}
	return c.order.u16(c.data[c.at-2:])
}

func (c *cursor) u32() uint32 {
	if c.at += 4; c.at > len(c.data) {
		return 0
	}
	return c.order.u32(c.data[c.at-4:])
}

func (c *cursor) u64() uint64 {
	if c.at += 8; c.at > len(c.data) {
		return 0
	}
	return c.order.u64(c.data[c.at-8:])
}

func (c *cursor) id() int64 { return int64(int32(c.u32())) }

func (c *cursor) skip(n int) { c.at += n }

// array returns count items of the given size. Counts come from the file, so they may be anything.
func (c *cursor) array(count uint64, size int) []byte {
	left := len(c.data) - c.at
	if left < 0 || count > uint64(left) || int(count)*size > left {
		c.at = len(c.data) + 1
		return nil
	}
	start := c.at
	c.at += int(count) * size
	return c.data[start:c.at:c.at]
}

func (c *cursor) bytes(n uint64) []byte { return c.array(n, 1) }

// rest returns all that is left.
func (c *cursor) rest() []byte { return c.bytes(uint64(len(c.data) - c.at)) }

// text reads a string that ends at a NUL or with the data.
func (c *cursor) text() string {
	if c.at >= len(c.data) {
		c.at++
		return ""
	}
	text := untilNUL(c.data[c.at:])
	c.at = min(c.at+len(text)+1, len(c.data))
	return text
}

// paddedText reads a string behind its u32 length.
func (c *cursor) paddedText() string { return untilNUL(c.bytes(uint64(c.u32()))) }

func (c *cursor) more() bool { return c.at < len(c.data) }

func (c *cursor) overran() bool { return c.at > len(c.data) }

// check returns an error if a field of what was read did not fit.
func (c *cursor) check(what string) error {
	if c.overran() {
		return fmt.Errorf("%s needs more than the %d bytes that it has", what, len(c.data))
	}
	return nil
}

func untilNUL(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
