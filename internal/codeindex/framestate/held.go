package framestate

// A compiler may load a callee's address once, before a loop, and call it through a register in
// there. Rust does so for memcmp and all else that it calls through the GOT:
//
//	      mov  memcmp@GOT(%rip), %r13
//	loop: ...
//	      call *%r13
//
// This file turns such a call into the direct one that it is.

// held is what a register holds at an instruction, on all paths that were followed to there.
type held struct {
	reached bool
	// kind is Indirect if that is not one fixed callee.
	kind    CallKind
	operand uint64
}

// resolveHeldCallees rewrites the calls through a register that holds the same callee on every path.
func (a *analysis) resolveHeldCallees() {
	var called, fixed registerSet
	for i := range a.code {
		if in := &a.code[i]; in.flow == flowCall && in.kind == Indirect {
			called |= in.through.set()
		}
	}
	// The first three registers take the results of calls, so none keeps a value for long.
	const results registerSet = 0b111
	called &^= results
	for i := 0; called != 0 && i < len(a.code); i++ {
		if r := a.code[i].steps[0].reg; called&r.set() != 0 && a.fixedValue(i).kind != Indirect {
			fixed |= r.set()
		}
	}
	for r := register(0); fixed>>r != 0; r++ {
		if fixed&r.set() == 0 {
			continue
		}
		for i, value := range a.followRegister(r) {
			if in := &a.code[i]; in.flow == flowCall && in.through == r && value.kind != Indirect {
				in.kind, in.operand = value.kind, value.operand
			}
		}
	}
}

// fixedValue returns what an instruction's first step puts into its register.
func (a *analysis) fixedValue(i int) held {
	s := a.code[i].steps[0]
	if s.action != move && s.action != load {
		return held{reached: true}
	}
	operand, isFixed := a.code[:i+1].constant(s)
	switch {
	case !isFixed:
		return held{reached: true}
	case s.action == load:
		return held{true, ThroughSlot, operand}
	}
	return held{true, Direct, operand}
}

// followRegister returns what a register holds before each instruction.
func (a *analysis) followRegister(r register) []held {
	values := make([]held, len(a.code))
	var pending []int32
	reach := func(i int32, value held) {
		if values[i].reached && values[i] != value {
			value = held{reached: true}
		}
		if values[i] != value {
			values[i] = value
			pending = append(pending, i)
		}
	}
	// Code that no jump leads to is entered from a jump table, so it gets what the tables' jumps have.
	var atSwitch held
	reach(0, held{reached: true})
	for len(pending) > 0 {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		in, value := &a.code[i], values[i]
		if in.overwrites(r) {
			value = held{reached: true}
			if in.steps[0].reg == r {
				value = a.fixedValue(int(i))
			}
		}
		if target := a.points[i].target; target != noIndex {
			reach(target, value)
		}
		if in.flow.fallsThrough() && int(i+1) < len(a.code) {
			reach(i+1, value)
		}
		isSwitch := in.flow == flowSwitch || in.flow == flowJump && in.kind == Indirect
		if isSwitch && atSwitch != value && atSwitch != (held{reached: true}) {
			if atSwitch.reached {
				value = held{reached: true}
			}
			atSwitch = value
			for next := int32(1); int(next) < len(a.code); next++ {
				if start := a.skipPadding(next); !a.code[next-1].flow.fallsThrough() && !a.points[start].isTarget {
					reach(start, value)
				}
			}
		}
	}
	return values
}

func (in *instruction) overwrites(r register) bool {
	for _, s := range in.steps {
		if s.action != 0 && s.action != store && s.reg == r {
			return true
		}
	}
	return in.clobbers&r.set() != 0
}
