package jit

import (
	"bytes"
	"fmt"

	"github.com/stackmend/stackmend/codeindex"
)

// unwindTables holds a jitdump's unwinding records, each of which describes the next load.
type unwindTables struct {
	// latest is the .eh_frame that was read last, and isWaiting says that its load is yet to come.
	latest    []byte
	isWaiting bool
}

// read takes u64 size of the data, size of its .eh_frame_hdr, mapped size; and the data.
func (t *unwindTables) read(f *fields) {
	size, headerSize, _ := f.u64(), f.u64(), f.u64()
	if f.err == nil && (size > uint64(len(f.rest)) || headerSize > size) {
		f.err = fmt.Errorf("%d bytes of unwinding data, with a header of %d, do not fit the record", size, headerSize)
	}
	if f.err != nil {
		return
	}
	// The specification puts the header first, as LLVM does. perf, V8 and CPython put it last. A
	// header begins with its version, 1, and .eh_frame with a length that is a multiple of 4.
	ehFrame := f.rest[:size-headerSize]
	if size > 0 && f.rest[0] == 1 {
		ehFrame = f.rest[headerSize:size]
	}
	// All of CPython's trampolines have the same one.
	if !bytes.Equal(ehFrame, t.latest) {
		t.latest = bytes.Clone(ehFrame)
	}
	t.isWaiting = len(ehFrame) > 0
}

// giveTo hands the waiting .eh_frame to its code. Writers lay it out for the place that perf inject
// gives it: after the code, at the next multiple of 8.
func (t *unwindTables) giveTo(code *codeindex.Code) {
	if t.isWaiting {
		code.EHFrame, code.EHFrameOffset = t.latest, (code.Size+7)&^7
	}
	t.isWaiting = false
}
