package program

import (
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
)

// HasKnownPointers reports whether all pointers to the image's functions can be listed.
func (i *Image) HasKnownPointers() bool {
	return i.file != nil && i.Compiler == Native && !i.file.IsTooLargeToScan()
}

// Places returns where a native function's own binary, and some other, keep pointers to it.
func (f *Function) Places(other *Image) (places objfile.Places) {
	if file := f.Image.file; file != nil {
		places = file.Pointers().Own[f.routine.Start]
	}
	if other != f.Image && other.Compiler == Native && other.file != nil {
		places |= other.importedPointers()[f]
	}
	return places
}

func (i *Image) importedPointers() map[*Function]objfile.Places {
	return i.linkage.imported.Get(i, func() map[*Function]objfile.Places {
		pointers := map[*Function]objfile.Places{}
		_ = mapped.Guard(func() {
			for slot, places := range i.file.Pointers().Imported {
				for _, f := range i.linkage.definitions(slot.Symbol, slot.Version) {
					pointers[f] |= places
				}
			}
		})
		return pointers
	})
}

// PointedAt returns the image's functions to which it keeps pointers in any of some places, in
// address order. If they are unknown or more than limit, it returns none and false.
func (i *Image) PointedAt(places objfile.Places, limit int) (functions []*Function, ok bool) {
	list := i.linkage.pointedAt.Get(pointedAtKey{i, places}, func() pointedAt {
		if !i.HasKnownPointers() {
			return pointedAt{tooMany: true}
		}
		var starts []uint64
		for start, kept := range i.file.Pointers().Own {
			if kept&places != 0 {
				starts = append(starts, start)
			}
			if len(starts) > limit {
				return pointedAt{tooMany: true}
			}
		}
		slices.Sort(starts)
		return pointedAt{functions: i.functionsAt(starts)}
	})
	return list.functions, !list.tooMany
}

// FramelessCallbacks returns the image's functions of [objfile.File.FramelessCallbacks].
func (i *Image) FramelessCallbacks() []*Function {
	if !i.HasKnownPointers() {
		return nil
	}
	return i.linkage.callbacks.Get(i, func() []*Function { return i.functionsAt(i.file.FramelessCallbacks()) })
}

// functionsAt returns the functions that hold some addresses of the image's file.
func (i *Image) functionsAt(addresses []uint64) (functions []*Function) {
	_ = mapped.Guard(func() {
		for _, address := range addresses {
			functions = append(functions, i.implementations(address, false)...)
		}
	})
	return functions
}

type pointedAtKey struct {
	image  *Image
	places objfile.Places
}

type pointedAt struct {
	functions []*Function
	tooMany   bool
}

// DirectCallers returns the functions of f's binary that call it by its address, in address order.
// If those calls are more than limit, it returns none and false.
func (f *Function) DirectCallers(limit int) (callers []*Function, ok bool) {
	if f.Image.file == nil {
		return nil, false
	}
	calls := f.Image.file.CallsOf(f.routine.Start)
	if len(calls) > limit {
		return nil, false
	}
	return slices.Compact(f.Image.functionsAt(calls)), true
}
