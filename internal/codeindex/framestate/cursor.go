package framestate

import (
	"bytes"
	"encoding/binary"
)

// cursor reads DWARF's encodings. After a read past the end, or of something malformed, it is
// bad and empty, so that a parser checks once.
type cursor struct {
	data    []byte
	address uint64 // of data[0]
	bad     bool
}

func (c *cursor) fail() {
	c.data, c.bad = nil, true
}

// take splits off the next n bytes.
func (c *cursor) take(n uint64) cursor {
	if n > uint64(len(c.data)) {
		c.fail()
		return *c
	}
	part := cursor{c.data[:n], c.address, c.bad}
	c.data, c.address = c.data[n:], c.address+n
	return part
}

// block splits off bytes that are preceded by their length.
func (c *cursor) block() cursor {
	return c.take(c.uleb())
}

func (c *cursor) unsigned(size uint64) uint64 {
	var buffer [8]byte
	copy(buffer[:], c.take(size).data)
	return binary.LittleEndian.Uint64(buffer[:])
}

func (c *cursor) signed(size uint64) int64 {
	return signExtend(c.unsigned(size), 8*uint(size))
}

func (c *cursor) byte() byte {
	return byte(c.unsigned(1))
}

func (c *cursor) uleb() uint64 {
	value, n := binary.Uvarint(c.data)
	if n <= 0 {
		c.fail()
		return 0
	}
	c.take(uint64(n))
	return value
}

func (c *cursor) sleb() int64 {
	var value uint64
	for shift := uint(0); shift < 64; shift += 7 {
		b := c.byte()
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return signExtend(value, min(shift+7, 64))
		}
	}
	c.fail()
	return 0
}

func (c *cursor) string() []byte {
	text, _, _ := bytes.Cut(c.data, []byte{0})
	c.take(uint64(len(text)) + 1)
	return text
}

func signExtend(value uint64, bits uint) int64 {
	return int64(value<<(64-bits)) >> (64 - bits)
}

// The DW_EH_PE encodings of a pointer: a format in the low four bits, and what it is relative to.
const (
	pointerFormat = 0x0f
	pointerNative = 0x00
	pointerULEB   = 0x01
	pointerU16    = 0x02
	pointerU32    = 0x03
	pointerU64    = 0x04
	pointerSLEB   = 0x09
	pointerS16    = 0x0a
	pointerS32    = 0x0b
	pointerS64    = 0x0c

	pointerFromItself  = 0x10
	pointerFromSection = 0x30
)

func (c *cursor) pointer(encoding byte) uint64 {
	var base uint64
	switch encoding &^ pointerFormat {
	case 0:
	case pointerFromItself:
		base = c.address
	default:
		c.fail()
	}
	switch encoding & pointerFormat {
	case pointerNative, pointerU64, pointerS64:
		return base + c.unsigned(8)
	case pointerU16:
		return base + c.unsigned(2)
	case pointerU32:
		return base + c.unsigned(4)
	case pointerS16:
		return base + uint64(c.signed(2))
	case pointerS32:
		return base + uint64(c.signed(4))
	case pointerULEB:
		return base + c.uleb()
	case pointerSLEB:
		return base + uint64(c.sleb())
	}
	c.fail()
	return 0
}
