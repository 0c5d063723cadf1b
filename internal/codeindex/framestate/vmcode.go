package framestate

import "slices"

// solveUnaided finds the frames of a function that has no unwind data, as in a VM.
func (a *analysis) solveUnaided() {
	a.solve(a.calledFrame())
	a.solveAgainIfBorrowed()
	if a.lr == noRegister {
		a.inferFromExits()
	}
}

// inferFromExits works backwards from returns and tail jumps, at which the return address is on
// top of the stack, however it got there. V8 moves it to adapt the number of arguments.
func (a *analysis) inferFromExits() {
	leaving := false
	for i := int32(len(a.code)) - 1; i >= 0; i-- {
		in, f := &a.code[i], a.frameAt(i)
		switch {
		case f.sp != nowhere || f.fpUse(a.machine) != FPCallers || f.callerFP.slot != nowhere:
			leaving = false
		case in.flow > flowPadding:
			leaving = in.flow == flowReturn || in.flow == flowJump && a.jumpsOut(in)
		default:
			// Only loads and copies between registers are sure to leave the stack alone.
			s := in.steps[0]
			leaving = leaving && (s.action == load || s.action == move) && s.reg != a.sp && in.steps[1].action == 0
		}
		if leaving {
			a.setFrame(i, new(a.calledFrame()))
		}
	}
}

// solveAgainIfBorrowed revises a function that, taken to have been called, treats its caller's
// frame as its own.
func (a *analysis) solveAgainIfBorrowed() {
	use := a.useOfCallersFrame()
	if use.first == noIndex {
		return
	}
	// V8's baseline code starts by calling a builtin that builds its frame.
	i := slices.IndexFunc(a.code[:use.first], func(in instruction) bool { return in.flow > flowPadding })
	switch {
	case i >= 0 && a.code[i].flow == flowCall:
		a.builder = int32(i)
		a.solve(a.calledFrame())
	case use.pops, use.calls && !use.dispatches:
		// On-stack replacement, or a stub that returns on behalf of the function that jumped to it.
		a.solve(builtFrame())
	}
}

// frameUse is what code does while fp is as it was at the entry, and not saved.
type frameUse struct {
	// first is the first instruction that goes by that fp, or noIndex if none does before a
	// prologue.
	first       int32
	pops, calls bool
	// dispatches marks a jump through a register, which is how a bytecode handler ends.
	dispatches bool
}

func (a *analysis) useOfCallersFrame() frameUse {
	use := frameUse{first: noIndex}
	for i := range int32(len(a.code)) {
		in, f := &a.code[i], a.frameAt(i)
		if use.first == noIndex && f.hasRecord() {
			break
		}
		if a.points[i].round != 1 || f.fpUse(a.machine) != FPCallers || f.callerFP.slot != nowhere {
			continue
		}
		use.pops = use.pops || a.restoresSP(in)
		use.calls = use.calls || in.flow == flowCall
		use.dispatches = use.dispatches || in.flow == flowJump && in.through != noRegister
		if use.first == noIndex && (in.addressesByFP || use.pops) {
			use.first = i
		}
	}
	return use
}

// restoresSP reports whether an instruction sets sp from fp.
func (m *machine) restoresSP(in *instruction) bool {
	s := in.steps[0]
	return s.action == move && s.reg == m.sp && s.base == m.fp
}
