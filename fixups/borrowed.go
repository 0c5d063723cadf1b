package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/samples"
)

// Some runtimes write another frame's saved fp into a frame record. The chain then looks sound, and
// skips frames all the same. This file knows the two places where that happens.

// isReplacement reports whether a frame is .NET's on-stack replacement of the next one: a method that
// was compiled again in mid-loop. It runs on top of its first version's frame, with a copy of that
// one's saved fp, so the walk passes over the return address into the caller:
//
//	sampled:  Hot (replacement) ← Hot (first version) ← Main
//	mended:   Hot (replacement) ← [missing caller]    ← Main
func (m *Mender) isReplacement(f, next *samples.Frame) bool {
	region, nextRegion := m.code.RegionOf(f), m.code.RegionOf(next)
	if region == nil || !program.IsReplacement(region.Code) || nextRegion == nil || nextRegion.Code == nil {
		return false
	}
	return region != nextRegion && region.Code.Name == nextRegion.Code.Name
}

// followsOnStackReplacement reports whether the link at hand leads from a replacement to its first version,
// and the chain of frame records on from there.
func (s *mending) followsOnStackReplacement() bool {
	return s.at+2 < len(s.frames) && s.isReplacement(s.frames[s.at], s.frames[s.at+1]) && isChained(s.frames[s.at+2])
}

func (s *mending) dropReplacedFrame() {
	if !s.Placeholder {
		s.accept()
		s.leaveUnchecked(samples.HiddenCaller)
		return
	}
	s.journal.Count("dropped the frame that on-stack replacement left behind")
	s.frames = slices.Delete(s.frames, s.at+1, s.at+2)
	s.insert(s.placeholder(samples.MissingCaller, samples.HiddenCaller))
}

// isExceptionUnwinder recognizes the functions that pass an exception on. Just before they jump to its
// handler, they put that one's registers where they had saved their caller's.
func (m *Mender) isExceptionUnwinder(f *samples.Frame) bool {
	region := m.code.RegionOf(f)
	if region == nil || !isUserCode(f) {
		return false
	}
	switch program.SymbolName(region, f.Address.Attribution()) {
	case "_Unwind_RaiseException", "_Unwind_Resume", "_Unwind_Resume_or_Rethrow", "_Unwind_ForcedUnwind":
		return true
	}
	return false
}

// doubtExceptionUnwinder marks the link that rests on the fp which the unwinder has saved, unless a
// direct call bears it out.
func (s *mending) doubtExceptionUnwinder() {
	// The unwinder changes its saved registers in one helper, which calls only memcpy.
	const deepest = 3
	leaf := max(firstUserFrame(s.frames), 0)
	found := s.unwinders.Index(s.frames[leaf:min(leaf+deepest, len(s.frames))])
	caller := leaf + found + 1
	if found < 0 || caller+1 >= len(s.frames) || !s.frames[caller].Checked || !s.hasRecord(s.frames[caller]) {
		return
	}
	if !s.factsOf(s.frames[caller+1]).AfterIndirectCall {
		return
	}
	s.at = caller
	if s.Placeholder {
		s.insert(s.placeholder(samples.MissingCaller, samples.OtherCallee))
	} else {
		s.leaveUnchecked(samples.OtherCallee)
	}
}
