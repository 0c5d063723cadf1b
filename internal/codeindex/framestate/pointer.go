package framestate

import "github.com/stackmend/stackmend/internal/cursor"

// fields reads a section of call frame information, whose pointers may be relative to their own
// address.
type fields struct {
	cursor.Cursor
	// address is that of the section's first byte.
	address uint64
}

func (s Section) fieldsAt(offset uint64) fields { return fields{cursor.At(s.Data, offset), s.Address} }

// part splits off the next n bytes.
func (c *fields) part(n uint64) fields { return fields{c.Part(n), c.address} }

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

func (c *fields) pointer(encoding byte) uint64 {
	var base uint64
	switch encoding &^ pointerFormat {
	case 0:
	case pointerFromItself:
		base = c.address + c.Offset()
	default:
		c.Fail()
	}
	switch encoding & pointerFormat {
	case pointerNative, pointerU64, pointerS64:
		return base + c.Uint(8)
	case pointerU16:
		return base + c.Uint(2)
	case pointerU32:
		return base + c.Uint(4)
	case pointerS16:
		return base + uint64(c.Int(2))
	case pointerS32:
		return base + uint64(c.Int(4))
	case pointerULEB:
		return base + c.ULEB()
	case pointerSLEB:
		return base + uint64(c.SLEB())
	}
	c.Fail()
	return 0
}
