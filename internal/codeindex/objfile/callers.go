package objfile

import (
	"debug/elf"
	"math"
	"slices"
	"sort"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
)

// callIndex has a file's direct calls, each as its target in the high half and its own address in
// the low, sorted.
type callIndex []uint64

// CallsOf returns the addresses of the direct calls of an address. On x86-64, a few may be other
// bytes that look like one.
func (f *File) CallsOf(target uint64) (addresses []uint64) {
	index := *f.routines.calls.Get(func() callIndex { return guarded(f.indexCalls) })
	first := sort.Search(len(index), func(i int) bool { return index[i]>>32 >= target })
	for _, call := range index[first:] {
		if call>>32 != target {
			break
		}
		addresses = append(addresses, call&math.MaxUint32)
	}
	return addresses
}

func (f *File) indexCalls() (index callIndex) {
	if f.binary == nil {
		return nil
	}
	for start, code := range f.codeSegments {
		framestate.ScanCalls(f.Arch(), code, start, func(address, target uint64) {
			if target-start < uint64(len(code)) && address|target <= math.MaxUint32 {
				index = append(index, target<<32|address)
			}
		})
	}
	slices.Sort(index)
	return index
}

// ListsPointers reports whether [File.Pointers] has all that an indirect call can enter. Go and Dart
// build their tables of methods at run time.
func (f *File) ListsPointers() bool { return !f.IsDart() && !f.isGo() }

// Is386 reports whether the file is a 32-bit x86 program.
func (f *File) Is386() bool { return f.headers.Machine == elf.EM_386 }

// IsForeign reports whether the file is for a processor other than those that [File.Arch] knows.
func (f *File) IsForeign() bool { return f.headers.Machine != elf.EM_NONE && f.Arch() == "" }
