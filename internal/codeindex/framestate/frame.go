package framestate

import (
	"math"
	"math/bits"
)

// position is a stack address, as its distance from the CFA.
type position int32

const (
	nowhere      position = math.MinInt32
	maxFrameSize          = 1 << 29
)

func (p position) plus(n int32) position {
	if sum := int64(p) + int64(n); p != nowhere && -maxFrameSize < sum && sum < maxFrameSize {
		return position(sum)
	}
	return nowhere
}

// meet returns the position that two paths agree on, or nowhere.
func (p position) meet(q position) position {
	if p != q {
		return nowhere
	}
	return p
}

// whereabouts are the places that now hold a value which the function was called with: its return
// address, or its caller's fp.
type whereabouts struct {
	registers registerSet
	slot      position
}

func (w whereabouts) meet(v whereabouts) whereabouts {
	return whereabouts{w.registers & v.registers, w.slot.meet(v.slot)}
}

func (w whereabouts) lost() bool {
	return w.registers == 0 && w.slot == nowhere
}

// frame is what is known at one instruction, on every path that leads there.
type frame struct {
	// sp and fp are where those registers point.
	sp, fp                  position
	returnAddress, callerFP whereabouts
	// returnCopy is a second slot with the return address. VM stubs make one to put arguments or
	// saved registers beneath it.
	returnCopy position
	// ownFP is the slot in which the function keeps its own fp while it uses fp for something
	// else, as VM code does around a call into C.
	ownFP  position
	signed bool
	// droppedRecord is set once fp has been restored from the record, so the function is leaving.
	droppedRecord bool
}

// unknownFrame knows nothing.
var unknownFrame = frame{
	sp: nowhere, fp: nowhere, returnCopy: nowhere, ownFP: nowhere,
	returnAddress: whereabouts{slot: nowhere}, callerFP: whereabouts{slot: nowhere},
}

// calledFrame is the frame at the first instruction of a function that was called.
func (m *machine) calledFrame() frame {
	f := unknownFrame
	f.callerFP.registers = m.fp.set()
	f.sp, f.returnAddress.registers = 0, m.lr.set()
	if m.lr == noRegister {
		f.sp, f.returnAddress.slot = -8, -8
	}
	return f
}

// builtFrame is the frame of code that starts with fp at a frame record which others built.
func builtFrame() frame {
	f := unknownFrame
	f.fp, f.callerFP.slot, f.returnAddress.slot = -16, -16, -8
	return f
}

// hasRecord reports whether fp points at the caller's fp, with the return address after it.
func (f *frame) hasRecord() bool {
	return f.fp != nowhere && f.callerFP.slot == f.fp && f.hasReturnAddressAt(f.fp+8)
}

func (f *frame) hasReturnAddressAt(slot position) bool {
	return f.returnAddress.slot == slot || f.returnCopy == slot
}

func (f *frame) fpUse(m *machine) FPUse {
	switch {
	case f.hasRecord():
		return FPOwn
	case f.callerFP.registers&m.fp.set() != 0:
		return FPCallers
	}
	return FPAnything
}

// meet returns what holds on the paths to both frames.
func (f *frame) meet(g *frame) frame {
	return frame{
		sp:            f.sp.meet(g.sp),
		fp:            f.fp.meet(g.fp),
		returnAddress: f.returnAddress.meet(g.returnAddress),
		callerFP:      f.callerFP.meet(g.callerFP),
		returnCopy:    f.returnCopy.meet(g.returnCopy),
		ownFP:         f.ownFP.meet(g.ownFP),
		signed:        f.signed || g.signed,
		droppedRecord: f.droppedRecord || g.droppedRecord,
	}
}

// contradicts reports whether no compiler would let paths with these frames join.
func (f *frame) contradicts(g *frame) bool {
	if f.hasRecord() && g.hasRecord() {
		return f.fp != g.fp
	}
	if f.sp != nowhere && g.sp != nowhere {
		return f.sp != g.sp
	}
	return f.hasRecord() && g.sp != nowhere || g.hasRecord() && f.sp != nowhere
}

// withstands reports whether a path with frame g can join and leave the way to the caller known.
func (f *frame) withstands(g *frame) bool {
	joined := f.meet(g)
	if f.hasRecord() {
		return joined.hasRecord()
	}
	return joined.sp == f.sp && !joined.returnAddress.lost() && !joined.callerFP.lost()
}

// settled returns what stays true throughout the body of a function that has this frame
// somewhere in it: once a value is saved, its register is free.
func (f frame) settled() frame {
	for _, w := range []*whereabouts{&f.returnAddress, &f.callerFP} {
		if w.slot != nowhere {
			w.registers = 0
		}
	}
	if !f.hasRecord() {
		f.fp = nowhere
	}
	return f
}

// mayLeave reports whether the stack is as a return or a tail jump needs it, or may be.
func (f *frame) mayLeave(m *machine) bool {
	switch {
	case f.hasRecord():
		return false
	case f.sp == nowhere:
		return true
	case m.lr == noRegister:
		return f.hasReturnAddressAt(f.sp) || f.returnAddress.slot == nowhere
	}
	return f.sp >= 0
}

// state translates the frame for the package's users.
func (f *frame) state(m *machine) State {
	s := State{FP: f.fpUse(m), Signed: f.signed}
	switch {
	case f.fp != nowhere && (f.sp == nowhere || f.fp == f.callerFP.slot):
		s.CFA = Rule{Kind: Value, Base: FP, Offset: int32(-f.fp)}
	case f.sp == 0 && m == &dartARM64:
		// Dart's callers go by fp, so any CFA will do, and samplers that take sp may lack x15.
		s.CFA = Rule{Kind: Value, Base: SP}
	case f.sp != nowhere:
		s.CFA = Rule{Kind: Value, Base: m.name(m.sp), Offset: int32(-f.sp)}
	case m.lr == noRegister && f.returnAddress.slot == nowhere && f.callerFP.slot == nowhere:
		// V8 pushes or drops arguments with the return address in a register. Its callers too go by fp.
		s.CFA = Rule{Kind: Value, Base: SP}
	}
	s.CallerFP = f.callerFP.rule(m, m.fp)
	s.Return = f.returnAddress.rule(m, m.lr)
	if s.FP == FPOwn {
		s.Return = f.returnAddress.rule(m, noRegister)
	}
	return s
}

// rule prefers the value's home register, which can be read without a copy of the stack.
func (w whereabouts) rule(m *machine, home register) Rule {
	switch {
	case w.registers&home.set() != 0:
		return Rule{Kind: Value, Base: m.name(home)}
	case w.slot != nowhere:
		return Rule{Kind: Saved, Base: CFA, Offset: int32(w.slot)}
	case w.registers != 0:
		return Rule{Kind: Value, Base: m.name(register(bits.TrailingZeros32(uint32(w.registers))))}
	}
	return Rule{}
}
