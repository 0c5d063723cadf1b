package codeindex

import "github.com/stackmend/stackmend/samples"

// Home returns the [View.ProcessID] of the process that the region first belonged to, and since when.
func (r *Region) Home() (processID uint32, since int64) {
	p, since := r.home()
	return p.id, since
}

func (r *Region) home() (*addressSpace, int64) {
	if r.Code != nil {
		return r.index.processes.at(r.Code.PID, r.Code.Life.From), r.Code.Life.From
	}
	return r.index.processes.at(r.Mapping.PID, r.Mapping.Life.From), r.Mapping.Life.From
}

// Target returns the region that this one's code means by an address, or nil. That is the one of
// the region's own time, though a VM may announce its built-in code in any order. The answer is the
// same for all code of the process that was born in the span.
func (r *Region) Target(address uint64) (*Region, Span) {
	x := r.index
	p, birth := r.home()
	found := x.place(p, address, samples.User, birth)
	holder := found.region
	if holder != nil && holder.Code == nil && len(x.log.Code) > 0 {
		if later := x.userRegion(p, address, Always.Until); later != nil && later.Mapping == holder.Mapping {
			holder = later
		}
	}
	return holder, found.holds
}

// Binaries returns all the files that a process has ever mapped, and that are at hand.
func (x *Index) Binaries(processID uint32) []*Region {
	p := x.processes.byID(processID)
	return x.binaries.Get(p, func() (regions []*Region) {
		for layer, until := range p.layers() {
			regions = append(regions, x.ownBinaries(layer, until)...)
		}
		return regions
	})
}

// ownBinaries returns the files at hand that a process has mapped itself, up to a time.
func (x *Index) ownBinaries(p *addressSpace, until int64) (regions []*Region) {
	for i := range p.mappings.tenants {
		t := &p.mappings.tenants[i]
		if m := &x.log.Mappings[t.index]; m.Kernel || !m.HasFile() || t.life.From > until {
			continue
		}
		if r := x.region(nil, t); r.isAtHand() {
			regions = append(regions, r)
		}
	}
	return regions
}

func (x *Index) userRegion(p *addressSpace, address uint64, time int64) *Region {
	return x.place(p, address, samples.User, time).region
}

// HasCodeAt reports whether a return address would lie in live code. Unlike [View.Frame], it keeps
// nothing, so it can be asked of every word on a stack.
func (v *View) HasCodeAt(returnAddress uint64) bool {
	found := v.index.place(v.process, v.unsigned(samples.Address{Raw: returnAddress}).Attribution(), samples.User, v.time)
	v.holds = v.holds.intersect(found.holds)
	return found.region != nil && !found.stale
}
