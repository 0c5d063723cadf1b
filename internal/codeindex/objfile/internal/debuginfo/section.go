package debuginfo

import (
	"math"

	"github.com/stackmend/stackmend/internal/cursor"
)

// Section is the contents of a debug section, which may be inflated on demand.
type Section interface {
	// Prefix returns at least the first n bytes, or all if there are fewer.
	Prefix(n uint64) []byte
	// Size returns the length of the whole.
	Size() uint64
}

// Sections finds a file's sections by name. One that is absent is empty.
type Sections func(name string) Section

// cursorAt returns a cursor that can read at least size bytes from an offset, if the section has them.
func cursorAt(s Section, offset, size uint64) cursor.Cursor {
	if offset > s.Size() {
		return cursor.At(nil, offset)
	}
	return cursor.At(s.Prefix(offset+min(size, s.Size()-offset)), offset)
}

// readUnsized serves what shows its size only when it is read, such as a string or a list. Read
// returns its cursor, and is called again with more of the section if that ran off the end.
func readUnsized(s Section, offset uint64, read func(cursor.Cursor) cursor.Cursor) {
	for size := uint64(256); offset < s.Size(); {
		c := read(cursorAt(s, offset, size))
		have := uint64(len(c.Data()))
		if !c.Failed() || have < offset+size || have == s.Size() {
			return
		}
		size = 2 * (have - offset)
	}
}

// lengthAt reads the length that begins a unit or a table. It returns a cursor just behind it,
// where the unit ends, and the size of the offsets in the unit.
func lengthAt(s Section, offset uint64) (c cursor.Cursor, end uint64, offsetSize uint8) {
	const longestLength = 12
	c = cursorAt(s, offset, longestLength)
	length, offsetSize := uint64(c.U32()), uint8(4)
	if length == math.MaxUint32 {
		length, offsetSize = c.U64(), 8
	}
	if length > s.Size() {
		c.Fail()
	}
	return c, c.Offset() + length, offsetSize
}

// contentsAt returns a cursor over just the unit or table at an offset, behind its length.
func contentsAt(s Section, offset uint64) (c cursor.Cursor, offsetSize uint8) {
	c, end, offsetSize := lengthAt(s, offset)
	if c.Failed() {
		return c, offsetSize
	}
	length := end - c.Offset()
	c = cursorAt(s, c.Offset(), length)
	return c.Part(length), offsetSize
}
