package program

import (
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
)

type bindingKey struct {
	process         uint32
	symbol, version string
}

// bound returns the functions that a slot of the global offset table may point at, given the
// address of an instruction that uses it.
func (x *Program) bound(r *codeindex.Region, address, user uint64) []*Function {
	// The table lies outside the mapping of the code, but is moved by as much.
	file, at, ok := r.Locate(user)
	if !ok {
		return nil
	}
	slot, ok := file.Slot(address - user + at)
	switch {
	case !ok:
		return nil
	case slot.Symbol == "":
		return x.implementations(r, file, slot.Address, slot.Indirect)
	}
	p, _ := r.Home()
	return x.definitions(p, slot.Symbol, slot.Version)
}

// Exported returns what a region's own binary exports under a name.
func (x *Program) Exported(r *codeindex.Region, symbol string) (functions []*Function) {
	_ = mapped.Guard(func() { functions = x.exported(r, symbol, "") })
	return functions
}

func (x *Program) exported(r *codeindex.Region, symbol, version string) []*Function {
	file, err := r.File()
	if err != nil {
		return nil
	}
	if export, ok := file.Export(symbol, version); ok {
		return x.implementations(r, file, export.Address, export.Indirect)
	}
	return nil
}

// definitions returns all that a process's binaries export under a name. A recording does not show
// the dynamic linker's search order, so which of them won is left open.
func (x *Program) definitions(p uint32, symbol, version string) []*Function {
	return x.bindings.Get(bindingKey{p, symbol, version}, func() (functions []*Function) {
		for _, r := range x.Binaries(p) {
			functions = append(functions, x.exported(r, symbol, version)...)
		}
		return functions
	})
}

// implementations returns the function at a file's address or, if that is a resolver, those that
// it chooses among.
func (x *Program) implementations(r *codeindex.Region, file *objfile.File, address uint64, isResolver bool) []*Function {
	offset, ok := file.Offset(address)
	if m := r.Mapping; ok && offset-m.Offset < m.Size {
		switch f := x.functionSeenAt(r, offset-m.Offset+m.Start); {
		case f == nil:
		case isResolver:
			return f.addressesTaken()
		default:
			return []*Function{f}
		}
	}
	return nil
}
