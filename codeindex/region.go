package codeindex

import (
	"slices"
	"strings"

	"github.com/stackmend/stackmend/samples"
)

// Region is what held a frame's address: a code object, a mapping, or a code object that lies in
// a mapped file. There is one for each such pair, so regions compare with ==.
type Region struct {
	// Code and Mapping may each be nil, but not both.
	Code    *Code
	Mapping *Mapping
	// Number is the [samples.Frame.Region] of its frames.
	Number uint32

	index  *Index
	module *samples.Module
	binary lazyBinary
}

type regionKey struct {
	code    *Code
	mapping *Mapping
}

// RegionOf returns what held a frame's address, or nil if nothing did.
func (x *Index) RegionOf(f *samples.Frame) *Region {
	if f.Region == 0 {
		return nil
	}
	return *x.regionsByNumber.Get(f.Region)
}

// numbered gives a new region the number by which frames refer to it.
func (x *Index) numbered(r *Region) *Region {
	r.Number = x.regionCount.Add(1)
	*x.regionsByNumber.At(r.Number) = r
	return r
}

// placement is the answer to a look-up, with the span for which it holds.
type placement struct {
	region *Region
	stale  bool
	holds  Span
}

// place decides between the code object and the mapping of an address.
func (x *Index) place(p *addressSpace, address uint64, mode samples.Mode, time int64) placement {
	switch mode {
	case samples.Guest:
		return placement{holds: Always}
	case samples.Kernel:
		p = x.processes.shared
	}
	code, mapped := p.codeAt(address, time), p.mappingAt(address, time)
	holds := code.holds.intersect(mapped.holds)
	// Some recorders stretch the kernel's image over all of memory.
	if mapped.tenant != nil && x.mapping(mapped).Kernel && mode == samples.User {
		mapped = occupancy{}
	}
	hasFile := mapped.tenant != nil && x.mapping(mapped).HasFile()
	inFile := hasFile && mapped.live

	switch {
	case inFile && diedIn(p, address, time, code, mapped):
		return placement{x.region(x.code(code), nil), true, holds}
	case inFile && (!code.live || x.mappedOver(p, address, code, mapped)):
		return placement{x.region(nil, mapped.tenant), false, holds}
	case inFile:
		return placement{x.region(x.code(code), mapped.tenant), false, holds}
	case code.tenant != nil:
		return placement{x.region(x.code(code), nil), !code.live, holds}
	case hasFile || mapped.live:
		return placement{x.region(nil, mapped.tenant), !mapped.live, holds}
	}
	return placement{holds: holds}
}

// mayBeginAt reports whether an address may lie in another region than the byte before it does.
func (x *Index) mayBeginAt(address uint64, before placement) bool {
	const page = 4 << 10
	switch r := before.region; {
	case address%page == 0 || before.stale:
		return true
	case r != nil && r.Code != nil:
		return address-r.Code.Start >= r.Code.Size || r.Code.Life.From == Always.From
	}
	return x.hasUserCode // mappings begin and end with a page
}

// diedIn reports whether code has come and gone in a mapping, as in a JIT's file-backed arena.
func diedIn(p *addressSpace, address uint64, time int64, code, file occupancy) bool {
	if code.live || code.tenant == nil || time < code.tenant.life.From {
		return false
	}
	then := p.mappingAt(address, code.tenant.life.From)
	return then.live && then.tenant == file.tenant
}

// mappedOver reports whether a file has replaced the memory that code was announced in.
func (x *Index) mappedOver(p *addressSpace, address uint64, code, file occupancy) bool {
	then := p.mappingAt(address, code.tenant.life.From)
	return then.live && x.mapping(then).Path != x.mapping(file).Path
}

func (x *Index) mapping(o occupancy) *Mapping { return &x.log.Mappings[o.tenant.index] }

// code returns an occupant or, if rivals of other names claim its address, code that says so.
func (x *Index) code(o occupancy) *Code {
	const shownNames = 3
	code := &x.log.Code[o.tenant.index]
	if len(o.rivals) == 0 {
		return code
	}
	names := []string{code.Name}
	for _, rival := range o.rivals {
		names = append(names, x.log.Code[rival.index].Name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) == 1 {
		return code
	}
	if len(names) > shownNames {
		names = append(names[:shownNames], "...")
	}
	name := "[ambiguous] " + strings.Join(names, " | ")
	return x.ambiguous.Intern(name, func() *Code { return &Code{Name: name, Kind: VM, Life: Always} })
}

func (x *Index) region(code *Code, mapped *tenant) *Region {
	key := regionKey{code: code}
	var module *samples.Module
	if mapped != nil {
		key.mapping, module = &x.log.Mappings[mapped.index], &x.modules[mapped.index]
	}
	return x.regions.Intern(key, func() *Region {
		return x.numbered(&Region{Code: code, Mapping: key.mapping, index: x, module: module})
	})
}
