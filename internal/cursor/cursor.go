// Package cursor reads the fields of binary records in turn: perf's, a jitdump's, DWARF's.
//
// A cursor that meets a field that does not fit has failed. From then on it reads zeros, so a
// decoder checks once, at its end.
package cursor

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

// Order is a byte order, and its zero value is little-endian. Unlike [binary.ByteOrder], it inlines.
type Order struct{ Big bool }

// U16 reads the first two bytes of b.
func (o Order) U16(b []byte) uint16 {
	if o.Big {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

// U32 reads the first four bytes of b.
func (o Order) U32(b []byte) uint32 {
	if o.Big {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

// U64 reads the first eight bytes of b.
func (o Order) U64(b []byte) uint64 {
	value := binary.LittleEndian.Uint64(b)
	if o.Big {
		return bits.ReverseBytes64(value)
	}
	return value
}

// Cursor returns a cursor at the start of data.
func (o Order) Cursor(data []byte) Cursor { return Cursor{Order: o, data: data} }

// Cursor is a position in some bytes. The slices that it returns are not copies.
type Cursor struct {
	Order Order
	data  []byte
	// at passes len(data) when the cursor fails.
	at int
}

// At returns a little-endian cursor at an offset in data.
func At(data []byte, offset uint64) Cursor {
	return Cursor{data: data, at: int(min(offset, uint64(len(data))+1))}
}

// Offset returns the position in the data. It has no meaning once the cursor has failed.
func (c *Cursor) Offset() uint64 { return uint64(c.at) }

// Data returns all the data, read or not.
func (c *Cursor) Data() []byte { return c.data }

// Unread returns what is left, and leaves it to be read.
func (c *Cursor) Unread() []byte { return c.data[min(c.at, len(c.data)):] }

// More reports whether any bytes are left.
func (c *Cursor) More() bool { return c.at < len(c.data) }

// Failed reports whether a field did not fit, or Fail was called.
func (c *Cursor) Failed() bool { return c.at > len(c.data) }

// Fail is for a decoder that has read something malformed.
func (c *Cursor) Fail() { c.at = len(c.data) + 1 }

// U8 reads one byte.
func (c *Cursor) U8() uint8 {
	c.at++
	if c.at > len(c.data) {
		return 0
	}
	return c.data[c.at-1]
}

// U16 reads two bytes.
func (c *Cursor) U16() uint16 {
	c.at += 2
	if c.at > len(c.data) {
		return 0
	}
	return c.Order.U16(c.data[c.at-2:])
}

// U32 reads four bytes.
func (c *Cursor) U32() uint32 {
	c.at += 4
	if c.at > len(c.data) {
		return 0
	}
	return c.Order.U32(c.data[c.at-4:])
}

// U64 reads eight bytes.
func (c *Cursor) U64() uint64 {
	c.at += 8
	if c.at > len(c.data) {
		return 0
	}
	return c.Order.U64(c.data[c.at-8:])
}

// Uint reads a little-endian integer of size bytes, whatever the order, and keeps the low eight.
func (c *Cursor) Uint(size uint8) uint64 {
	rest := c.Unread()
	c.at += int(size)
	if c.Failed() {
		return 0
	}
	if len(rest) < 8 {
		rest = append(make([]byte, 0, 8), rest...)[:8]
	}
	return binary.LittleEndian.Uint64(rest) &^ (math.MaxUint64 << (8 * uint(size)))
}

// Int is Uint for a signed integer of one to eight bytes.
func (c *Cursor) Int(size uint8) int64 { return signExtend(c.Uint(size), 8*uint(size)) }

// ULEB reads an unsigned LEB128 number, and keeps the low 64 bits.
func (c *Cursor) ULEB() (value uint64) {
	for shift := uint(0); c.More(); shift += 7 {
		b := c.data[c.at]
		c.at++
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
	c.Fail()
	return 0
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	start := c.at
	value := c.ULEB()
	return signExtend(value, min(7*uint(c.at-start), 64))
}

func signExtend(value uint64, width uint) int64 { return int64(value<<(64-width)) >> (64 - width) }

// Skip passes n bytes. Like all sizes here, n may come from a file and be anything.
func (c *Cursor) Skip(n uint64) { c.at += int(min(n, uint64(len(c.data))+1)) }

// Bytes reads n bytes. It returns nil if there are fewer.
func (c *Cursor) Bytes(n uint64) []byte {
	start := c.at
	c.Skip(n)
	if c.Failed() {
		return nil
	}
	return c.data[start:c.at:c.at]
}

// Array reads count items of a small size. It returns nil if there are fewer.
func (c *Cursor) Array(count uint64, size int) []byte {
	return c.Bytes(min(count, uint64(len(c.data))+1) * uint64(size))
}

// Rest reads all that is left.
func (c *Cursor) Rest() []byte { return c.Bytes(uint64(len(c.Unread()))) }

// Part reads n bytes, and returns a cursor over just those whose offsets are those of c.
func (c *Cursor) Part(n uint64) Cursor {
	start := c.at
	c.Skip(n)
	if c.Failed() {
		return *c
	}
	return Cursor{c.Order, c.data[:c.at], start}
}

// CString reads a string and the zero byte that must end it.
func (c *Cursor) CString() []byte {
	text, _, _ := bytes.Cut(c.Unread(), []byte{0})
	c.at += len(text) + 1
	if c.Failed() {
		return nil
	}
	return text
}
