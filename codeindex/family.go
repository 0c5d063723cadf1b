package codeindex

import (
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/memo"
)

// family is a process that has started a program, and all that descend from it with no exec.
type family struct {
	members []*addressSpace
	linkage memo.Lazy[*objfile.Linkage]
}

// Linkage returns the binaries of the program that the region belongs to, as far as they are at hand.
// It is nil if they are not all its code, because a runtime has announced more.
func (r *Region) Linkage() *objfile.Linkage {
	x := r.index
	p, _ := r.home()
	f := (*x.families.Get(x.findFamilies))[p]
	if f == nil {
		return nil
	}
	return *f.linkage.Get(func() *objfile.Linkage { return x.link(f) })
}

// findFamilies returns each process's family. There are none if all processes have some user code in common.
func (x *Index) findFamilies() map[*addressSpace]*family {
	shared := x.processes.shared.indexed()
	if slices.ContainsFunc(shared.mappings.tenants, func(t tenant) bool { return !x.log.Mappings[t.index].Kernel }) ||
		slices.ContainsFunc(shared.code.tenants, func(t tenant) bool { return x.log.Code[t.index].Kind != Kernel }) {
		return nil
	}
	families := map[*addressSpace]*family{}
	for _, p := range x.processes.all { // a parent comes before its children
		f := families[p.parent]
		if f == nil {
			f = new(family)
		}
		families[p], f.members = f, append(f.members, p)
	}
	return families
}

func (x *Index) link(f *family) *objfile.Linkage {
	if slices.ContainsFunc(f.members, func(p *addressSpace) bool { return len(p.code.tenants) > 0 }) {
		return nil
	}
	var binaries []objfile.Loaded
	for _, p := range f.members {
		for _, r := range x.ownBinaries(p.indexed(), Always.Until) {
			// Nothing is linked to the vDSO, and each of the recorder's buffers has a copy of its own.
			file, err := r.File()
			binary := objfile.Loaded{File: file, Path: r.Mapping.Path}
			if err == nil && binary.Path != "[vdso]" && !slices.Contains(binaries, binary) {
				binaries = append(binaries, binary)
			}
		}
	}
	return x.library.Link(binaries)
}
