package program

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
)

// Compiler says how a region's code was made, which decides what can be known of its indirect calls.
type Compiler uint8

const (
	// Native is C, C++, Rust and their like: a function that is called through a pointer has its
	// address taken somewhere in a binary.
	Native Compiler = iota
	// Managed is a binary of Go or Dart: all direct calls are in it, but no list of pointers.
	Managed
	// JIT is code that was announced by name. Nothing lists who may call it, and its calls may have
	// been patched since.
	JIT
)

// CompilerOf returns how a region's code was made.
func CompilerOf(r *codeindex.Region) Compiler {
	if r.Code != nil {
		return JIT
	}
	if file, err := r.File(); err == nil && !file.ListsPointers() {
		return Managed
	}
	return Native
}

// HasKnownPointers reports whether all pointers to a region's functions can be listed.
func HasKnownPointers(r *codeindex.Region) bool {
	file, err := r.File()
	return err == nil && CompilerOf(r) == Native && !file.IsTooLargeToScan()
}

// PlacesOf returns where a native function's own binary, and that of some other region, keep
// pointers to it.
func (x *Program) PlacesOf(f *Function, other *codeindex.Region) objfile.Places {
	var places objfile.Places
	if file, err := f.Region.File(); err == nil {
		places = file.Pointers().Own[f.routine.Start]
	}
	if other != f.Region && CompilerOf(other) == Native {
		places |= x.importedPointers(other)[f]
	}
	return places
}

func (x *Program) importedPointers(r *codeindex.Region) map[*Function]objfile.Places {
	return x.imported.Get(r, func() map[*Function]objfile.Places {
		file, err := r.File()
		if err != nil {
			return nil
		}
		process, _ := r.Home()
		pointers := map[*Function]objfile.Places{}
		_ = mapped.Guard(func() {
			for slot, places := range file.Pointers().Imported {
				for _, f := range x.definitions(process, slot.Symbol, slot.Version) {
					pointers[f] |= places
				}
			}
		})
		return pointers
	})
}

// PointedAt returns the functions of a region's binary to which it keeps pointers in any of some
// places, in address order. If they are unknown or more than limit, it returns none and false.
func (x *Program) PointedAt(r *codeindex.Region, places objfile.Places, limit int) (functions []*Function, ok bool) {
	list := x.pointedAt.Get(pointedAtKey{r, places}, func() (list pointedAt) {
		if !HasKnownPointers(r) {
			return pointedAt{tooMany: true}
		}
		file, _ := r.File()
		own := file.Pointers().Own
		starts := slices.DeleteFunc(slices.Collect(maps.Keys(own)), func(start uint64) bool { return own[start]&places == 0 })
		if len(starts) > limit {
			return pointedAt{tooMany: true}
		}
		slices.Sort(starts)
		_ = mapped.Guard(func() {
			for _, start := range starts {
				list.functions = append(list.functions, x.implementations(r, file, start, false)...)
			}
		})
		return list
	})
	return list.functions, !list.tooMany
}

// FramelessCallbacks returns the functions of [objfile.File.FramelessCallbacks] in a region.
func (x *Program) FramelessCallbacks(r *codeindex.Region) []*Function {
	return x.callbacks.Get(r, func() (functions []*Function) {
		if !HasKnownPointers(r) {
			return nil
		}
		file, _ := r.File()
		_ = mapped.Guard(func() {
			for _, start := range file.FramelessCallbacks() {
				functions = append(functions, x.implementations(r, file, start, false)...)
			}
		})
		return functions
	})
}

type pointedAtKey struct {
	region *codeindex.Region
	places objfile.Places
}

type pointedAt struct {
	functions []*Function
	tooMany   bool
}

// DirectCallers returns the functions of f's binary that call it by its address, in address order.
// If those calls are more than limit, it returns none and false.
func (x *Program) DirectCallers(f *Function, limit int) (callers []*Function, ok bool) {
	file, err := f.Region.File()
	if err != nil {
		return nil, false
	}
	calls := file.CallsOf(f.routine.Start)
	if len(calls) > limit {
		return nil, false
	}
	_ = mapped.Guard(func() {
		for _, call := range calls {
			callers = append(callers, x.implementations(f.Region, file, call, false)...)
		}
	})
	return slices.Compact(callers), true
}

// Main returns the main function of a region's process, whose address the program's entry hands to
// the C library, or nil.
func (x *Program) Main(r *codeindex.Region) (main *Function) {
	process, _ := r.Home()
	for _, binary := range x.Binaries(process) {
		file, err := binary.File()
		if err != nil || strings.Contains(path.Base(binary.Mapping.Path), ".so") {
			continue
		}
		_ = mapped.Guard(func() {
			for _, f := range x.implementations(binary, file, file.Entry(), true) {
				if f.Name() == "main" {
					main = cmp.Or(main, f)
				}
			}
		})
	}
	return main
}
