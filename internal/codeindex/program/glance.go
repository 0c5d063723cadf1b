package program

import (
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/samples"
)

// Glance is what a few bytes and an unwind row say of a frame. Nearly all frames are in mid-stack
// and in no doubt, and this spares them the analysis of their whole function.
type Glance struct {
	// Function is that of the frame's [Site].
	Function *Function
	// HasRecord is set if fp points at the frame's own record.
	HasRecord bool
	// AfterIndirectCall is set if the frame's address surely follows a call through a register, or
	// through a VM's dispatcher.
	AfterIndirectCall bool
	// Callee is set if it follows a direct call of that function's start.
	Callee *Function
}

// Glance looks at a frame. What it leaves unset, [Program.Site] and [Program.CallBefore] may know.
func (x *Program) Glance(f *samples.Frame) (g Glance) {
	r := x.RegionOf(f)
	if r != nil && !f.Stale && f.Address.Mode == samples.User && f.Address.Kind == samples.Return {
		_ = mapped.Guard(func() { g = x.glance(f, r) })
	}
	if !g.HasRecord {
		site := x.Site(f)
		g.Function, g.HasRecord = site.Function, site.State.FP == framestate.FPOwn
	}
	return g
}

func (x *Program) glance(f *samples.Frame, r *codeindex.Region) (g Glance) {
	call, function, before := x.callAtGlance(f, r)
	if call.End == 0 {
		return g
	}
	g.Function = function
	g.HasRecord = callsOnlyInFrame(r) && framestate.FollowsPrologue(function.routine.Arch, before)
	g.AfterIndirectCall = call.Kind == framestate.Indirect
	if callees := x.Callees(r, call); len(callees) == 1 {
		g.Callee = callees[0]
		g.AfterIndirectCall = g.AfterIndirectCall || r.Code != nil && g.Callee.isDispatcher()
	}
	return g
}

// CallAtGlance returns the call that the last bytes before a frame's address look like, or the zero one.
func (x *Program) CallAtGlance(f *samples.Frame) (call framestate.Call) {
	_ = mapped.Guard(func() { call, _, _ = x.callAtGlance(f, x.RegionOf(f)) })
	return call
}

// callAtGlance also returns the frame's function, and its code up to the frame's address.
func (x *Program) callAtGlance(f *samples.Frame, r *codeindex.Region) (call framestate.Call, in *Function, before []byte) {
	in, _ = x.function(r, f.Address.Attribution())
	if in == nil {
		return call, nil, nil
	}
	before = in.routine.Bytes[:min(f.Address.Raw-in.Start(), uint64(len(in.routine.Bytes)))]
	call, _ = framestate.CallBefore(in.routine.Arch, before, f.Address.Raw)
	return call, in, before
}

// callsOnlyInFrame reports whether a VM's compiler made the code. Those keep a frame once it is built.
func callsOnlyInFrame(r *codeindex.Region) bool {
	file, err := r.File()
	if err != nil {
		return r.Code != nil && r.Code.Kind == codeindex.VM
	}
	return file.IsDart()
}

// CallEnters reports whether the call before the frame's address is shown to have entered a function.
func (g *Glance) CallEnters(f *Function) bool {
	return g.AfterIndirectCall || f != nil && g.Callee == f
}
