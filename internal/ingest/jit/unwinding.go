package jit

import (
	"bytes"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/cursor"
)

// unwindTables holds a jitdump's unwinding records, each of which describes the next load.
type unwindTables struct {
	// latest is the .eh_frame that was read last, and isWaiting says that its load is yet to come.
	latest    []byte
	isWaiting bool
}

// read takes u64 size of the data, size of its .eh_frame_hdr, mapped size; and the data.
func (t *unwindTables) read(c *cursor.Cursor) error {
	size, headerSize, _ := c.U64(), c.U64(), c.U64()
	data := c.Bytes(size)
	if c.Failed() || headerSize > size {
		return errShortRecord
	}
	// The specification puts the header first, as LLVM does. perf, V8 and CPython put it last. A
	// header begins with its version, 1, and .eh_frame with a length that is a multiple of 4.
	ehFrame := data[:size-headerSize]
	if size > 0 && data[0] == 1 {
		ehFrame = data[headerSize:]
	}
	// All of CPython's trampolines have the same one.
	if !bytes.Equal(ehFrame, t.latest) {
		t.latest = bytes.Clone(ehFrame)
	}
	t.isWaiting = len(ehFrame) > 0
	return nil
}

// giveTo hands the waiting .eh_frame to its code. Writers lay it out for the place that perf inject
// gives it: after the code, at the next multiple of 8.
func (t *unwindTables) giveTo(code *codeindex.Code) {
	if t.isWaiting {
		code.EHFrame, code.EHFrameOffset = t.latest, (code.Size+7)&^7
	}
	t.isWaiting = false
}
