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

func (p position) meet(q position) position {
	if p != q {
		return nowhere
	}
	return p
}

// whereabouts are the places that hold a value which the function was called with.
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
	// ownFP is the slot in which the function keeps its own fp while it uses fp for something
	// else, as VM code does around a call into C.
	ownFP  position
	signed bool
}

// unknownFrame knows nothing.
var unknownFrame = frame{
	sp: nowhere, fp: nowhere, ownFP: nowhere,
	returnAddress: whereabouts{slot: nowhere}, callerFP: whereabouts{slot: nowhere},
}

// calledFrame is the frame at the first instruction of a function that was called.
func (m *machine) calledFrame() frame {
	f := unknownFrame
	f.callerFP.registers = m.fp.set()
	if f.sp, f.returnAddress.registers = 0, m.lr.set(); m.lr == noRegister {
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
	return f.fp != nowhere && f.callerFP.slot == f.fp && f.returnAddress.slot == f.fp+8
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
		ownFP:         f.ownFP.meet(g.ownFP),
		signed:        f.signed || g.signed,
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
		return f.returnAddress.slot == f.sp || f.returnAddress.slot == nowhere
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
	}
	s.CallerFP = f.callerFP.rule(m, m.fp)
	if s.Return = f.returnAddress.rule(m, m.lr); s.FP == FPOwn {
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

// execution applies instructions to a frame. It assumes that the saved return address and fp are
// only ever overwritten through sp or fp.
type execution struct {
	*machine
	frame
	// alias is one more register that is known to point into the stack, until the next transfer
	// of control. Go moves sp through one when a frame is large.
	alias   register
	aliasAt position
}

func (m *machine) execute(f frame) execution {
	return execution{machine: m, frame: f, alias: noRegister, aliasAt: nowhere}
}

// run applies an instruction. After a call, the frame is the one in force until it has returned.
func (e *execution) run(in *instruction) {
	for _, s := range in.steps {
		if s.action == 0 {
			break
		}
		e.step(s)
	}
	if in.clobbers != 0 {
		e.clobber(in.clobbers)
	}
	if in.flow == flowCall {
		e.clobber(^(e.machine.sp.set() | e.machine.fp.set()))
	}
}

func (e *execution) step(s step) {
	at := e.pointee(s.base).plus(s.offset)
	switch s.action {
	case move:
		copies := func(w whereabouts) bool { return s.offset == 0 && w.registers&s.base.set() != 0 }
		e.assign(s.reg, at, copies(e.returnAddress), copies(e.callerFP))
	case load:
		e.load(s, at)
	case store:
		e.store(s.reg, at)
	case sum, difference:
		e.clobber(s.reg.set())
	case sign, authenticate:
		e.signed = s.action == sign
	}
}

func (e *execution) pointee(r register) position {
	switch r {
	case e.machine.sp:
		return e.frame.sp
	case e.machine.fp:
		return e.frame.fp
	case e.alias:
		return e.aliasAt
	}
	return nowhere
}

// assign gives r a stack address, the return address, the caller's fp, or none of them.
func (e *execution) assign(r register, at position, isReturnAddress, isCallerFP bool) {
	if r == e.machine.sp {
		e.moveSP(at)
		return
	}
	e.clobber(r.set())
	if r == e.machine.fp {
		e.frame.fp = at
	} else if at != nowhere && r != noRegister {
		e.alias, e.aliasAt = r, at
	}
	if isReturnAddress {
		e.returnAddress.registers |= r.set()
	}
	if isCallerFP {
		e.callerFP.registers |= r.set()
	}
}

func (e *execution) clobber(set registerSet) {
	e.returnAddress.registers &^= set
	e.callerFP.registers &^= set
	if set&e.alias.set() != 0 {
		e.aliasAt = nowhere
	}
	if set&e.machine.fp.set() != 0 {
		e.frame.fp = nowhere
	}
	if set&e.machine.sp.set() != 0 {
		e.moveSP(nowhere)
	}
}

// moveSP forgets the slots that are popped.
func (e *execution) moveSP(to position) {
	if to > e.frame.sp {
		for _, slot := range []*position{&e.returnAddress.slot, &e.callerFP.slot, &e.ownFP} {
			// Go on arm64 keeps its record's first half below sp, and so may a leaf in the red zone.
			if *slot < to && (*slot >= e.frame.sp || e.frame.fp == nowhere) {
				*slot = nowhere
			}
		}
	}
	if e.frame.sp = to; to == nowhere && e.lr == noRegister && e.holdsNothingOnStack() {
		// V8 drops a varying number of arguments while the return address is in a register. Its
		// callers go by fp, so the new sp serves as the CFA.
		e.frame.sp, e.aliasAt = 0, nowhere
	}
}

func (e *execution) holdsNothingOnStack() bool {
	return e.returnAddress.registers != 0 && e.returnAddress.slot == nowhere &&
		e.callerFP.slot == nowhere && e.frame.fp == nowhere
}

func (e *execution) load(s step, from position) {
	if from == nowhere && s.reg == e.machine.fp && s.base == e.machine.sp && e.hasRecord() {
		// Whatever happened to sp, code that reloads fp has brought it back to the record.
		from = e.frame.fp
		e.frame.sp = from.plus(-s.offset)
	}
	if from == nowhere {
		e.clobber(s.reg.set())
		return
	}
	value := nowhere
	if from == e.ownFP {
		value = e.callerFP.slot
	}
	e.assign(s.reg, value, from == e.returnAddress.slot, from == e.callerFP.slot)
}

func (e *execution) store(r register, to position) {
	if to == nowhere {
		return
	}
	if e.ownFP == to {
		e.ownFP = nowhere
	}
	if r == e.machine.fp && e.hasRecord() {
		e.ownFP = to
	}
	for _, w := range []*whereabouts{&e.returnAddress, &e.callerFP} {
		if holds := w.registers&r.set() != 0; holds && w.slot == nowhere {
			w.slot = to
		} else if !holds && w.slot == to {
			w.slot = nowhere
		}
	}
}
