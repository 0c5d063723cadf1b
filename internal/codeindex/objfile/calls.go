package objfile

import (
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/debuginfo"
	"github.com/stackmend/stackmend/internal/mapped"
)

// CallSite is a call or a tail jump, as the debug information describes it.
type CallSite = debuginfo.CallSite

// CallSites returns the calls of the function that holds an address, which needs no machine code.
// Complete is as in [debuginfo.Calls]. The sites must not be changed.
func (f *File) CallSites(address uint64) (sites []CallSite, complete bool) {
	calls := f.callsAt.Get(address, func() debuginfo.Calls {
		calls := f.describedCalls(address)
		calls.Sites = slices.Clone(calls.Sites)
		for i, site := range calls.Sites {
			if site.Target == 0 && site.Callee != "" { // defined in another unit or file
				calls.Sites[i].Target = f.startsByName()[site.Callee]
			}
		}
		return calls
	})
	return calls.Sites, calls.Complete
}

func (f *File) describedCalls(address uint64) (calls debuginfo.Calls) {
	if f.dwarf() != nil {
		_ = mapped.Guard(func() { calls = f.dwarf().Calls(address) })
	}
	return calls
}

// readStartsByName gives 0 for a name that several functions have.
func (f *File) readStartsByName() map[string]uint64 {
	if f.debugFile() == nil {
		return nil
	}
	starts, table := map[string]uint64{}, f.debugFile().symtab()
	for i := range table.len() {
		s := table.at(i)
		if !table.namesCode(s) {
			continue
		}
		name := withoutVersion(string(table.name(s)))
		if other, seen := starts[name]; seen && other != s.value {
			s.value = 0
		}
		starts[name] = s.value
	}
	return starts
}
