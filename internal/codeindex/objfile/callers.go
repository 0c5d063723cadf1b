package objfile

import (
	"debug/elf"
	"sort"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/radix"
)

// callIndex has the addresses of a file's direct calls, sorted by their targets.
type callIndex []radix.Item[uint64]

// CallsOf returns the addresses of the direct calls of an address. On x86-64, a few may be other
// bytes that look like one.
func (f *File) CallsOf(target uint64) (addresses []uint64) {
	index := *f.routines.calls.Get(func() callIndex { return guarded(f.indexCalls) })
	first := sort.Search(len(index), func(i int) bool { return index[i].Key >= target })
	for _, call := range index[first:] {
		if call.Key != target {
			break
		}
		addresses = append(addresses, call.Value)
	}
	return addresses
}

func (f *File) indexCalls() (index callIndex) {
	if f.binary == nil {
		return nil
	}
	for start, code := range f.codeSegments {
		framestate.ScanCalls(f.Arch(), code, start, func(address, target uint64) {
			if target-start < uint64(len(code)) {
				index = memo.Append(index, radix.Item[uint64]{Key: target, Value: address})
			}
		})
	}
	return radix.Sort(index)
}

// ListsPointers reports whether [File.Pointers] has all that an indirect call can enter. Go and Dart
// build their tables of methods at run time.
func (f *File) ListsPointers() bool { return !f.IsDart() && !f.isGo() }

// Is386 reports whether the file is a 32-bit x86 program.
func (f *File) Is386() bool { return f.headers.Machine == elf.EM_386 }

// IsForeign reports whether the file is for a processor other than those that [File.Arch] knows.
func (f *File) IsForeign() bool { return f.headers.Machine != elf.EM_NONE && f.Arch() == "" }
