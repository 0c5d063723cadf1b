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

// Glance looks at a frame in user code. What it leaves unset, [Program.Site] and [Program.CallBefore]
// may know.
func (x *Program) Glance(f *samples.Frame) Glance {
	if !x.mayHaveCode(f) {
		return Glance{}
	}
	p := x.PointOf(f)
	if p.Image.region != nil {
		return p.glance() // no other frame will ask
	}
	return *p.Image.linkage.glances.Get(p.Key(), p.glance)
}

func (p Point) glance() (g Glance) {
	if p.Kind == samples.Return {
		_ = mapped.Guard(func() { g = p.glanceAtCall() })
	}
	if !g.HasRecord {
		site := p.site()
		g.Function, g.HasRecord = site.Function, site.State.FP == framestate.FPOwn
	}
	return g
}

func (p Point) glanceAtCall() (g Glance) {
	call, function, before := p.callAtGlance()
	if call.End == 0 {
		return g
	}
	g.Function = function
	g.HasRecord = p.Image.callsOnlyInFrame() && framestate.FollowsPrologue(function.routine.Arch, before)
	g.AfterIndirectCall = call.Kind == framestate.Indirect
	if callees := p.Image.Callees(call); len(callees) == 1 {
		g.Callee = callees[0]
		g.AfterIndirectCall = g.AfterIndirectCall || p.Image.Code != nil && g.Callee.isDispatcher()
	}
	return g
}

// CallAtGlance returns the call that the last bytes before the point look like, or the zero one.
func (p Point) CallAtGlance() (call framestate.Call) {
	_ = mapped.Guard(func() { call, _, _ = p.callAtGlance() })
	return call
}

// callAtGlance also returns the point's function, and its code up to the point.
func (p Point) callAtGlance() (call framestate.Call, in *Function, before []byte) {
	in, _ = p.Image.function(p.Attribution())
	if in == nil {
		return call, nil, nil
	}
	before = in.routine.Bytes[:min(p.Raw-in.Start(), uint64(len(in.routine.Bytes)))]
	call, _ = framestate.CallBefore(in.routine.Arch, before, p.Raw)
	return call, in, before
}

// callsOnlyInFrame reports whether a VM's compiler made the code. Those keep a frame once it is built.
func (i *Image) callsOnlyInFrame() bool {
	if i.file == nil {
		return i.Code != nil && i.Code.Kind == codeindex.VM
	}
	return i.file.IsDart()
}

// CallEnters reports whether the call before the frame's address is shown to have entered a function.
func (g *Glance) CallEnters(f *Function) bool {
	return g.AfterIndirectCall || f != nil && g.Callee == f
}
