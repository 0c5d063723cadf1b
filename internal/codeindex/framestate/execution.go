package framestate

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
		if at != nowhere && at == e.callerFP.slot && e.lr == noRegister && e.returnAddress.lost() {
			// A stub that has discarded its return address builds its frame on its caller's.
			e.returnAddress.slot = at + 8
		}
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

// moveSP forgets the slots that are popped. Go on arm64 keeps the first half of its frame record
// below sp, and that stays for as long as fp points at it.
func (e *execution) moveSP(to position) {
	if from := e.frame.sp; to > from {
		if e.frame.fp == nowhere {
			from = nowhere
		}
		e.forget(from, to)
	}
	e.frame.sp = to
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
	e.droppedRecord = e.droppedRecord || s.reg == e.machine.fp && e.hasRecord() && from == e.frame.fp
	value := nowhere
	if from == e.ownFP {
		value = e.callerFP.slot
	}
	e.assign(s.reg, value, e.hasReturnAddressAt(from), from == e.callerFP.slot)
}

func (e *execution) store(r register, to position) {
	if to == nowhere {
		return
	}
	e.forget(to, to+1)
	switch {
	case r == e.machine.fp && e.hasRecord():
		e.ownFP = to
	case e.callerFP.registers&r.set() != 0 && e.callerFP.slot == nowhere:
		e.callerFP.slot = to
	case e.returnAddress.registers&r.set() == 0:
	case e.returnAddress.slot == nowhere:
		e.returnAddress.slot = to
	case !e.hasRecord():
		e.returnCopy = to
	}
}

// forget drops what is known of the slots from one position up to, not including, another.
func (e *execution) forget(from, to position) {
	for _, slot := range [...]*position{&e.returnAddress.slot, &e.returnCopy, &e.callerFP.slot, &e.ownFP} {
		if from <= *slot && *slot < to {
			*slot = nowhere
		}
	}
	if e.returnAddress.slot == nowhere {
		e.returnAddress.slot, e.returnCopy = e.returnCopy, nowhere
	}
}
