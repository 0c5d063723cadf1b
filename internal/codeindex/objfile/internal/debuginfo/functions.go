package debuginfo

import (
	"debug/dwarf"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
)

// functionIndex holds the offsets of the entries that define a unit's functions.
type functionIndex struct {
	byAddress ranges.Index[uint64]
	// all includes those whose code the compiler or the linker has dropped.
	all []uint64
}

// indexFunctions passes every entry, since a lambda's code can be described anywhere.
func (u *unit) indexFunctions() functionIndex {
	var set rangeSet
	var all []uint64
	for e := range u.walk(u.root) {
		if e.tag != dwarf.TagSubprogram {
			continue
		}
		if e.isCode {
			a := u.attributes(e)
			u.addRanges(&set, &a, e.offset)
		}
		if e.isCode || !e.isAbstract {
			all = append(all, e.offset)
		}
	}
	return functionIndex{ranges.New(set), all}
}

// functionAt returns the entry of the function that holds an address, if any. The unit may be nil.
func (u *unit) functionAt(address uint64) reference {
	if u == nil {
		return reference{}
	}
	holder := u.body().functions().byAddress.Innermost(address)
	if holder == nil {
		return reference{}
	}
	return reference{u.body(), holder.Value}
}

// ownEntries yields the entries below a function's, but for those of functions nested in it.
func (r reference) ownEntries(yield func(entry) bool) {
	nestedAt := 0 // the depth of the nested function that is being passed
	for e := range r.unit.walk(r.offset) {
		switch {
		case e.depth == 0, nestedAt > 0 && e.depth > nestedAt:
		case e.tag == dwarf.TagSubprogram:
			nestedAt = e.depth
		default:
			nestedAt = 0
			if !yield(e) {
				return
			}
		}
	}
}

// function is the tree of the calls that were inlined into one function.
type function struct {
	// calls begins with the function itself. Each call comes after its caller.
	calls     []call
	byAddress ranges.Index[uint64]
}

type call struct {
	callee        reference
	caller, depth int32
	file, line    uint32
}

func (r reference) readFunction() *function {
	var set rangeSet
	u, calls := r.unit, []call{{callee: r, caller: -1}}
	caller := int32(0)
	for e := range r.ownEntries {
		for int(calls[caller].depth) >= e.depth {
			caller = calls[caller].caller
		}
		if e.tag == dwarf.TagInlinedSubroutine {
			a := u.attributes(e)
			u.addRanges(&set, &a, uint64(len(calls)))
			// The entry itself stands for the callee: following its origin may mean another unit.
			calls = append(calls, call{reference{u, e.offset}, caller, int32(e.depth),
				uint32(a[callFile].number), uint32(a[callLine].number)})
			caller = int32(len(calls) - 1)
		}
	}
	return &function{calls, ranges.New(set)}
}

// innermost returns the index of the deepest call that holds an address.
func (f *function) innermost(address uint64) int32 {
	var deepest uint64
	for r := range f.byAddress.Holding(address) {
		deepest = max(deepest, r.Value)
	}
	return int32(deepest)
}
