package framestate

// This file relates what call frame information tells to what the instructions show.

// frameOf returns the frame that a state describes, as far as a frame can.
func (m *machine) frameOf(s State) frame {
	f := unknownFrame
	switch {
	case s.CFA.Kind != Value:
		return f
	case s.CFA.Base == SP:
		f.sp = position(0).plus(-s.CFA.Offset)
	case s.CFA.Base == FP:
		f.fp = position(0).plus(-s.CFA.Offset)
	}
	whereaboutsOf := func(r Rule, home register) whereabouts {
		switch {
		case r.Kind == Saved && r.Base == CFA:
			return whereabouts{slot: position(0).plus(r.Offset)}
		case home != noRegister && r == Rule{Kind: Value, Base: m.name(home)}:
			return whereabouts{home.set(), nowhere}
		}
		return whereabouts{slot: nowhere}
	}
	f.returnAddress, f.callerFP = whereaboutsOf(s.Return, m.lr), whereaboutsOf(s.CallerFP, m.fp)
	f.signed = s.Signed
	return f
}

type agreement uint8

const (
	incomparable agreement = iota
	agree
	disagree
)

// compare checks the CFA of a state against the frame.
func (f *frame) compare(m *machine, s State) agreement {
	told := m.frameOf(s)
	switch {
	case told.sp != nowhere && told.sp == f.sp, told.fp != nowhere && told.fp == f.fp:
		return agree
	case told.sp != nowhere && f.sp != nowhere, told.fp != nowhere && f.fpUse(m) == FPCallers:
		return disagree
	}
	return incomparable
}

// mayCorrect reports whether a state could be a leftover from another part of the function. One
// whose CFA is on neither sp nor fp was written with care.
func (f *frame) mayCorrect(m *machine, s State) bool {
	return s.CFA.Kind == Value && (s.CFA.Base == SP || s.CFA.Base == FP) && f.compare(m, s) != agree
}

// complete adds to a state what the frame knows of fp and lr, unless the two disagree.
func (f *frame) complete(m *machine, s State) State {
	if f.compare(m, s) == disagree {
		return s
	}
	seen := f.state(m)
	// A state with a record or with the caller's fp is trusted over a frame that has lost track.
	if seen.FP != FPAnything || s.FP == FPCallers && seen.CallerFP.Kind == Saved {
		s.FP, s.CallerFP = seen.FP, seen.CallerFP
	}
	if inLR := (Rule{Kind: Value, Base: LR}); seen.Return == inLR || s.Return == inLR && seen.Return.Kind == Saved {
		s.Return = seen.Return
	}
	s.Signed = s.Signed || seen.Signed
	return s
}
