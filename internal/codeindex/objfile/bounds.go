package objfile

import (
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
)

// What no unwind entry covers is searched for functions a block at a time, together with the code around
// it, from which most calls into it come. In most binaries that is a few functions of the C runtime.
const (
	boundsBlock  = 1 << 20
	boundsMargin = 1 << 19
	// marginPerByte makes the margin smaller around a small stretch.
	marginPerByte = 32
)

// findBounds returns the function at an address that no symbol and no unwind entry covers.
func (f *File) findBounds(address uint64) (start, size uint64, found bool) {
	if function := f.dartFunctions().Innermost(address); function != nil {
		return function.Start, function.End - function.Start, true
	}
	text := f.headers.Section(".text")
	if text == nil || !inSection(text, address) || f.IsDart() {
		return 0, 0, false
	}
	// A junk address often lies in the padding before a function, which is not worth a search.
	const mostPadding = 64
	if f.starts.after(address)-address < mostPadding {
		return 0, 0, false
	}
	block := text.Addr + (address-text.Addr)/boundsBlock*boundsBlock
	first, end := max(block, f.starts.upTo(address)), min(block+boundsBlock, f.starts.after(address))
	margin := min(boundsMargin, marginPerByte*(end-first))
	from, to := first-min(margin, first-text.Addr), min(end+margin, text.Addr+text.Size)
	starts := f.routines.foundStarts.Get(first, func() []uint64 {
		return guarded(func() []uint64 { return framestate.FindStarts(f.Arch(), f.Bytes(from, to-from), from, f.isBounded) })
	})
	next, _ := slices.BinarySearch(starts, address+1)
	if next == 0 || f.isBounded(starts[next-1]) {
		return 0, 0, false // padding, or an instruction that the search misread
	}
	if next < len(starts) {
		to = starts[next]
	}
	return starts[next-1], to - starts[next-1], true
}

func (f *File) isBounded(address uint64) bool {
	if _, named := f.Function(address); named {
		return true
	}
	_, err := f.frameTable().Find(address)
	return err == nil
}
