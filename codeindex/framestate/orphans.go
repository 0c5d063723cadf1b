package framestate

import "slices"

// An orphan is code that no direct path reaches: a case of a jump table, an exception handler, a
// second entry point. It starts with one of a few frames, those at the function's indirect jumps,
// at its calls and at its entry. Each is tried on the code, and taken if it alone fits.

const (
	maxCandidates = 4
	// maxTrial is how many instructions a candidate is tried on. It keeps the analysis linear.
	maxTrial = 200
)

type verdict uint8

const (
	refuted verdict = iota
	possible
	confirmed
)

func (a *analysis) guessOrphans(entry frame) {
	// Orphans that jumps lead to come second, as most are reached from other orphans. By then,
	// those may also have shown more candidates.
	for _, targetsToo := range []bool{false, true} {
		var buffer [maxCandidates + 1]frame
		var candidates []frame
		for i := int32(1); int(i) < len(a.code); i++ {
			if !a.isOrphan(i, targetsToo) {
				continue
			}
			if candidates == nil {
				candidates = a.candidates(buffer[:0], entry)
			}
			if f, ok := a.choose(i, candidates); ok {
				a.followFrom(i, f)
			}
		}
	}
}

func (a *analysis) isOrphan(i int32, targetsToo bool) bool {
	if a.points[i].round != 0 || a.code[i].flow == flowStop ||
		a.points[i-1].round == 0 && a.code[i-1].flow.fallsThrough() {
		return false
	}
	first := &a.points[a.skipPadding(i)]
	return first.round == 0 && (targetsToo || !first.isTarget)
}

// candidates appends the distinct frames that an orphan may start with.
func (a *analysis) candidates(frames []frame, entry frame) []frame {
	add := func(f frame) {
		f = f.settled()
		if i := slices.IndexFunc(frames, func(g frame) bool { return !g.contradicts(&f) }); i >= 0 {
			frames[i] = frames[i].meet(&f)
		} else if len(frames) < maxCandidates {
			frames = append(frames, f)
		}
	}
	// The calls with the least on the stack have no arguments there, and neither has a handler.
	body, hasSwitch := unknownFrame, false
	for i := range a.code {
		in, f := &a.code[i], &a.points[i].frame
		switch {
		case f.sp == nowhere && !f.hasRecord():
		case in.flow == flowSwitch, in.flow == flowJump && in.kind == Indirect && !f.mayLeave(a.machine):
			hasSwitch = true
			add(*f)
		case in.flow == flowJump && in.kind == Indirect && f.sp == entry.sp:
			add(*f)
		case in.flow == flowCall && !f.mayLeave(a.machine) && (body == unknownFrame || f.sp > body.sp):
			body = *f
		}
	}
	if body != unknownFrame {
		add(body)
	}
	if !hasSwitch {
		add(entry)
	}
	return frames
}

// choose returns the candidate that fits an orphan best, if there is just one.
func (a *analysis) choose(orphan int32, candidates []frame) (frame, bool) {
	best, winner, tie := refuted, 0, false
	for i, f := range candidates {
		if v := a.try(orphan, f); v > best {
			best, winner, tie = v, i, false
		} else if v == best {
			tie = true
		}
	}
	if best == refuted {
		// Code that pops a frame which no known path has built is entered on the stack.
		onlyEntry := len(candidates) == 1 && candidates[0] == a.calledFrame()
		return builtFrame(), onlyEntry && a.try(orphan, builtFrame()) == confirmed
	}
	return candidates[winner], !tie
}

// try follows one path from an orphan, until it shows whether it can have started with a frame.
func (a *analysis) try(i int32, f frame) verdict {
	e := a.execute(f)
	afterCall := false
	for range maxTrial {
		in, p := &a.code[i], &a.points[i]
		if afterCall && (p.isTarget || p.round != 0) {
			break // the call may not return
		}
		if p.round != 0 {
			return a.tryJoin(&e.frame, i)
		}
		if v := a.tryInstruction(&e.frame, in); v != possible {
			return v
		}
		e.run(in)
		afterCall = in.flow == flowCall || afterCall && in.flow == flowPadding
		if p.target != noIndex && a.points[p.target].round != 0 {
			return a.tryJoin(&e.frame, p.target)
		}
		if in.flow.fallsThrough() && int(i+1) < len(a.code) {
			i++
		} else if i = p.target; i == noIndex {
			break
		}
	}
	return possible
}

func (a *analysis) tryJoin(f *frame, i int32) verdict {
	if f.contradicts(&a.points[i].frame) {
		return refuted
	}
	return confirmed
}

func (a *analysis) tryInstruction(f *frame, in *instruction) verdict {
	switch {
	case in.flow == flowReturn && f.mayLeave(a.machine) && !f.returnAddress.lost() && f.fpUse(a.machine) == FPCallers:
		return confirmed
	case in.flow == flowReturn,
		f.sp > 0,
		in.flow == flowCall && f.mayLeave(a.machine),
		a.restoresSP(in) && f.fpUse(a.machine) == FPCallers:
		return refuted
	}
	return possible
}
