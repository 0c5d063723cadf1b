package codeindex

import (
	"path"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/samples"
)

// A huge-page loader copies a binary's code into anonymous memory, and puts that at the code's own
// addresses. The kernel records no unmapping, so a JIT that takes the place of an unloaded library
// looks much the same. Anonymous memory is taken for a copy only on the evidence below.

// restoreCopiedCode makes such mappings those of their files. It leaves the caller's log as it is.
func (x *Index) restoreCopiedCode() {
	originals := map[int]int{} // by the index of each copy
	for _, p := range x.processes.all {
		x.findCopies(p, originals)
	}
	if len(originals) == 0 {
		return
	}
	log := *x.log
	log.Mappings = slices.Clone(log.Mappings)
	for i, original := range originals {
		copied, m := x.log.Mappings[i], x.log.Mappings[original]
		m.Offset += copied.Start - m.Start
		m.Start, m.Size, m.PID, m.Life = copied.Start, copied.Size, copied.PID, copied.Life
		log.Mappings[i] = m
		x.modules[i] = samples.Module{
			Path: m.Path, BuildID: m.BuildID, Start: m.Start, Size: m.Size, Offset: m.Offset, Main: x.modules[original].Main,
		}
	}
	x.log = &log
}

func (x *Index) findCopies(p *addressSpace, originals map[int]int) {
	var anonymous, program []int
	// These hold the files' mappings by their first address, their end, and their first huge page.
	starts, ends, hugeStarts := map[uint64]int{}, map[uint64]int{}, map[uint64]int{}
	for _, t := range p.mappings.tenants {
		if x.log.Mappings[t.index].canBeCopy() {
			anonymous = append(anonymous, t.index)
		}
	}
	if len(anonymous) == 0 {
		return
	}
	for _, t := range p.mappings.tenants {
		i, m := t.index, &x.log.Mappings[t.index]
		if m.Kernel || m.Snapshot || !m.HasFile() || m.canBeCopy() || m.Path[0] == '[' {
			continue
		}
		starts[m.Start], ends[m.end()], hugeStarts[hugePagesOf(m).Start] = i, i, i
		// A loader needs a few mappings. More come from changes of protection, and add nothing.
		const enough = 8
		if x.modules[i].Main && len(program) < enough {
			program = append(program, i)
		}
	}
	for _, i := range anonymous {
		copied, candidates := &x.log.Mappings[i], slices.Clone(program)
		for _, near := range [...]struct {
			files   map[uint64]int
			address uint64
		}{{hugeStarts, copied.Start}, {ends, copied.Start}, {starts, copied.end()}} {
			if file, ok := near.files[near.address]; ok {
				candidates = append(candidates, file)
			}
		}
		if at := slices.IndexFunc(candidates, func(file int) bool { return x.isCopyOf(copied, file) }); at >= 0 {
			originals[i] = candidates[at]
		}
	}
}

func (x *Index) isCopyOf(copied *Mapping, index int) bool {
	file := &x.log.Mappings[index]
	isInside := file.Start <= copied.Start && copied.end() <= file.end()
	switch pages := hugePagesOf(file); {
	case !file.Life.Contains(copied.Life.From) && file.Life.Until != copied.Life.From:
		return false
	case isInside && x.modules[index].Main:
		return true // a program is never unloaded
	case isInside:
		return copied.Start == pages.Start && copied.Size == pages.Size
	case copied.Life.From > 0 && copied.Life.From != file.Life.From:
		return false
	}
	// The recorder found both when it attached. The memory fills a hole in the loaded file's code.
	binary, err := (&Region{Mapping: file, index: x}).open(true)
	return err == nil && binary.HasCodeAt(file.Offset+(copied.Start-file.Start), copied.Size)
}

func (m *Mapping) end() uint64 { return m.Start + m.Size }

// canBeCopy reports whether a mapping is of a kind of memory that huge-page loaders use.
func (m *Mapping) canBeCopy() bool {
	return !m.Kernel && (!m.HasFile() && !strings.HasPrefix(m.Path, memfdPrefix) || strings.HasPrefix(path.Base(m.Path), "libhugetlbfs.tmp."))
}

// hugePagesOf returns the part of a mapping that consists of whole huge pages. Its size may be 0.
func hugePagesOf(m *Mapping) (part struct{ Start, Size uint64 }) {
	const hugePage = 2 << 20
	part.Start = (m.Start + hugePage - 1) &^ (hugePage - 1)
	part.Size = max(m.end()&^(hugePage-1), part.Start) - part.Start
	return part
}
