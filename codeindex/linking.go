package codeindex

import (
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/samples"
)

type bindingKey struct {
	process         *Process
	symbol, version string
}

// bound returns the functions that a slot of the global offset table may point at, given the
// address of an instruction that uses it.
func (r *Region) bound(address, user uint64) []*Function {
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
		return r.implementations(file, slot.Address, slot.Indirect)
	}
	p, _ := r.home()
	return r.index.definitions(p, slot.Symbol, slot.Version)
}

// Exported returns what the region's own binary exports under a name.
func (r *Region) Exported(symbol string) (functions []*Function) {
	_ = mapped.Guard(func() { functions = r.exported(symbol, "") })
	return functions
}

func (r *Region) exported(symbol, version string) []*Function {
	file, err := r.File()
	if err != nil {
		return nil
	}
	if export, ok := file.Export(symbol, version); ok {
		return r.implementations(file, export.Address, export.Indirect)
	}
	return nil
}

// definitions returns all that a process's binaries export under a name. A recording does not show
// the dynamic linker's search order, so which of them won is left open.
func (x *Index) definitions(p *Process, symbol, version string) []*Function {
	return x.bindings.Get(bindingKey{p, symbol, version}, func() (functions []*Function) {
		for _, r := range x.binariesOf(p) {
			functions = append(functions, r.exported(symbol, version)...)
		}
		return functions
	})
}

func (x *Index) binariesOf(p *Process) []*Region {
	return x.binaries.Get(p, func() (regions []*Region) {
		for layer, until := range p.layers() {
			for i := range layer.mappings.tenants {
				t := &layer.mappings.tenants[i]
				if m := &x.log.Mappings[t.index]; m.HasFile() && !m.Kernel && t.life.From <= until {
					regions = append(regions, x.region(nil, t))
				}
			}
		}
		return regions
	})
}

func (x *Index) userRegion(p *Process, address uint64, time int64) *Region {
	return x.place(p, address, samples.User, time).region
}

// implementations returns the function at a file's address or, if that is a resolver, those that
// it chooses among.
func (r *Region) implementations(file *objfile.File, address uint64, isResolver bool) []*Function {
	offset, ok := file.Offset(address)
	if m := r.Mapping; ok && offset-m.Offset < m.Size {
		switch f := r.functionSeenAt(offset - m.Offset + m.Start); {
		case f == nil:
		case isResolver:
			return f.addressesTaken()
		default:
			return []*Function{f}
		}
	}
	return nil
}
