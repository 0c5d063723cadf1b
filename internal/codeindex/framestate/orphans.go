package framestate

// An orphan is code that no direct path reaches: a case of a jump table, an exception handler, a
// second entry point. It starts with one of a few frames, those at the function's indirect jumps,
// at its calls and at its entry. Each is tried on the code, and taken if it alone fits.

const (
	maxJumpFrames = 3
	// maxTrial is how many instructions a candidate is tried on. It keeps the analysis linear.
	maxTrial = 200
)

// verdict is how well a frame fits an orphan, from worst to best.
type verdict uint8

const (
	refuted verdict = iota
	// unlikely means that the code would make a call with no frame, as only VM code does, to its
	// write barrier.
	unlikely
	possible
	likely
	confirmed
)

func (a *analysis) guessOrphans(entry frame) {
	a.hints = hints{entry: entry, body: unknownFrame, atJumps: a.hints.atJumps[:0]}
	// Orphans that jumps lead to come second, as most are reached from other orphans.
	for _, targetsToo := range [...]bool{false, true} {
		for i := int32(1); int(i) < len(a.code); i++ {
			if a.points[i].round != 0 || !a.startsOrphan(i, targetsToo) {
				continue
			}
			for _, known := range a.newlyReached {
				a.learnFrom(&a.code[known], a.frameAt(known))
			}
			a.newlyReached = a.newlyReached[:0]
			var buffer [maxJumpFrames + 2]frame
			if f, ok := a.choose(i, a.hints.candidates(buffer[:0])); ok {
				a.followFrom(i, f)
			}
		}
	}
}

// startsOrphan reports whether an instruction that has not been reached is the first of an orphan.
func (a *analysis) startsOrphan(i int32, targetsToo bool) bool {
	if a.code[i].flow >= flowTrap || a.points[i-1].round == 0 && a.code[i-1].flow.fallsThrough() {
		return false
	}
	first := &a.points[a.skipPadding(i)]
	return first.round == 0 && (targetsToo || !first.isTarget)
}

// hints are what the code that has been reached suggests about orphans.
type hints struct {
	entry frame
	// body is the frame at those calls, and jumps to a cold part, that have no arguments on the
	// stack. Exception handlers start with it.
	body    frame
	atJumps []frame
	// hasSwitch makes it likelier that an orphan is a case than a second entry point.
	hasSwitch bool
	// readsCallersFrame is set for code that addresses by its caller's fp, as bytecode handlers do.
	readsCallersFrame bool
}

func (a *analysis) learnFrom(in *instruction, f *frame) {
	h := &a.hints
	h.readsCallersFrame = h.readsCallersFrame || in.addressesByFP && f.fpUse(a.machine) == FPCallers
	if in.flow <= flowPadding || f.sp == nowhere && !f.hasRecord() {
		return
	}
	indirect, inBody := in.flow == flowJump && in.kind == Indirect, !f.mayLeave(a.machine)
	switch {
	case in.flow == flowSwitch, indirect && inBody:
		h.hasSwitch = true
		fallthrough
	case indirect && f.sp == h.entry.sp:
		if len(h.atJumps) < maxJumpFrames {
			h.atJumps = addCandidate(h.atJumps, f)
		}
	case inBody && (in.flow == flowCall || a.jumpsOut(in)) && (h.body == unknownFrame || f.sp > h.body.sp):
		h.body = *f
	}
}

// candidates appends the distinct frames that an orphan may start with.
func (h *hints) candidates(frames []frame) []frame {
	frames = append(frames, h.atJumps...)
	if h.body != unknownFrame {
		frames = addCandidate(frames, &h.body)
	}
	if !h.hasSwitch {
		frames = addCandidate(frames, &h.entry)
	}
	return frames
}

func addCandidate(frames []frame, f *frame) []frame {
	settled := f.settled()
	for i := range frames {
		if !frames[i].contradicts(&settled) {
			frames[i] = frames[i].meet(&settled)
			return frames
		}
	}
	return append(frames, settled)
}

// choose returns the candidate that fits an orphan best, if there is just one.
func (a *analysis) choose(orphan int32, candidates []frame) (frame, bool) {
	best, winner, tie := unlikely, 0, false
	for i, f := range candidates {
		if v := a.try(orphan, f); v > best {
			best, winner, tie = v, i, false
		} else if v == best {
			tie = true
		}
	}
	if best == unlikely {
		// Code that pops a frame which no known path has built is entered on the stack.
		onlyEntry := len(candidates) == 1 && candidates[0] == a.calledFrame()
		return builtFrame(), onlyEntry && a.try(orphan, builtFrame()) == confirmed
	}
	return candidates[winner], !tie
}

// try follows an orphan's flow until it shows whether it can have started with a frame.
func (a *analysis) try(i int32, f frame) verdict {
	e, result := a.execute(f), possible
	// The last branch that was not taken is where to go on if a path ends and has shown nothing.
	untaken, untakenFrame := int32(noIndex), f
	for range maxTrial {
		in, p := &a.code[i], &a.points[i]
		if p.round != 0 {
			return a.tryJoin(&e.frame, i)
		}
		v := a.tryInstruction(&e.frame, in)
		if v == refuted || v == confirmed {
			return v
		}
		if result == possible {
			result = v
		}
		e.run(in)
		if p.target != noIndex {
			if a.points[p.target].round != 0 {
				return a.tryJoin(&e.frame, p.target)
			}
			untaken, untakenFrame = p.target, e.frame
		}
		switch {
		case a.surelyFallsThrough(i):
			i++
		case untaken == noIndex:
			return result
		default:
			i, e, untaken = untaken, a.execute(untakenFrame), noIndex
		}
	}
	return result
}

// surelyFallsThrough is false for a call that other paths lead behind, as it may not return.
func (a *analysis) surelyFallsThrough(i int32) bool {
	if int(i+1) == len(a.code) || a.code[i].flow != flowCall {
		return int(i+1) < len(a.code) && a.code[i].flow.fallsThrough()
	}
	next := &a.points[a.skipPadding(i+1)]
	return !next.isTarget && next.round == 0
}

func (a *analysis) tryJoin(f *frame, i int32) verdict {
	if f.contradicts(a.frameAt(i)) {
		return refuted
	}
	return confirmed
}

func (a *analysis) tryInstruction(f *frame, in *instruction) verdict {
	switch {
	case in.flow == flowReturn && f.mayLeave(a.machine) && !f.returnAddress.lost() && f.fpUse(a.machine) == FPCallers:
		return confirmed
	case in.flow == flowReturn, in.flow == flowInvalid,
		f.sp > 0,
		a.restoresSP(in) && f.fpUse(a.machine) == FPCallers:
		return refuted
	case in.flow == flowCall && (f.mayLeave(a.machine) || a.hints.body.hasRecord() && !f.hasRecord()):
		return unlikely
	case in.addressesByFP && f.hasRecord() && !a.hints.readsCallersFrame:
		return likely
	}
	return possible
}
