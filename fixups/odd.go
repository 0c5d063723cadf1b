package fixups

import (
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/samples"
)

// An odd frame is a word of a chain that is no return address. Either fp held junk, and so is all
// that follows. Or some code keeps a frame record with another word in it, as trampolines between two
// runtimes do, and the chain goes on soundly behind that:
//
//	sampled:  work ← cgocallback ← crosscall2 ← 0x7ffd8370e7f0 ← goBack ← main
//	mended:   work ← cgocallback ← crosscall2 ← goBack ← main
//
// Here goBack's instruction calls crosscall2. Where nothing shows that, a placeholder takes the odd
// frame's place.

// isOdd reports whether a frame can be shown to be no return address.
func (s *mending) isOdd(f *samples.Frame) bool {
	if f.Region == 0 {
		return s.view.HasMappings()
	}
	facts := s.factsOf(f)
	return !facts.AfterIndirectCall && facts.Callee == nil && s.callBefore(f).absent
}

// passOddFrames mends a link whose outer frame is odd.
func (s *mending) passOddFrames() {
	inner, odd := s.frames[s.at], s.frames[s.at+1]
	site := s.code.Site(inner)
	if s.journal.Explaining() {
		s.journal.Explain("%#x, found behind %#x (%v), follows no call", odd.Address.Raw, inner.Address.Raw, site.State)
	}
	switch {
	case s.factsOf(inner).HasRecord && !s.hasRecord(inner) && s.factsOf(odd).Function == site.Function:
		// The function has pushed a second record, with an address of its own. Dart's FFI calls do.
		s.journal.Count("dropped an address that follows no call")
		s.frames = slices.Delete(s.frames, s.at+1, s.at+2)
		return
	case s.rewritesReturns(odd, inner) && !s.fpWasLost && !fpMayBeData(&site.State):
		if s.hasRecord(inner) {
			s.accept()
		} else {
			s.fillGap()
		}
		return
	case s.rewritesReturns(odd, inner) && !site.State.Known() && !s.fpWasLost:
		s.weighUnreadLink()
		return
	}

	sound := s.at + 2
	for sound < len(s.frames) && isChained(s.frames[sound]) && s.isOdd(s.frames[sound]) {
		sound++
	}
	switch {
	case sound < len(s.frames) && s.isCalledBy(inner, s.frames[sound]):
		s.journal.Count("dropped an address that follows no call")
		s.frames = slices.Delete(s.frames, s.at+1, sound)
		s.accept()
	case !s.goesOn(s.frames[sound:]):
		s.cutAfter(s.at)
	case s.Placeholder:
		s.journal.Count("dropped an address that follows no call")
		s.frames = slices.Delete(s.frames, s.at+1, sound)
		s.insert(s.placeholder(samples.MissingCaller, samples.OddAddress))
	default:
		for s.at < sound {
			s.leaveUnchecked(samples.OddAddress)
		}
	}
}

// isCalledBy reports whether a return address follows a direct call of a frame's function.
func (s *mending) isCalledBy(callee, caller *samples.Frame) bool {
	function := s.factsOf(callee).Function
	if function == nil || !isChained(caller) || caller.Region == 0 {
		return false
	}
	return slices.Contains(allEnteredBy(s.calleesBefore(caller)), function)
}

// rewritesReturns reports whether a runtime may have put a frame's address there on purpose: a JIT
// does to deoptimize, and Go to make a goroutine call its scheduler or panic.
func (m *Mender) rewritesReturns(f, callee *samples.Frame) bool {
	region := m.code.RegionOf(f)
	switch {
	case region == nil:
		return false
	case region.Code != nil:
		return region.Code.Kind == codeindex.VM
	case callee.Region == 0:
		return false
	}
	name := program.SymbolName(m.code.RegionOf(callee), callee.Address.Attribution())
	return strings.HasPrefix(name, "runtime.asyncPreempt") || strings.HasPrefix(name, "runtime.sigpanic")
}

// goesOn reports whether what follows some odd frames is a sound chain. One return address may be a
// stale one that junk led to, but hardly two in a row.
func (s *mending) goesOn(rest []*samples.Frame) bool {
	isReturn := func(f *samples.Frame) bool { return isChained(f) && f.Region != 0 && !s.isOdd(f) }
	return len(rest) > 0 && s.isWhole(rest) || len(rest) > 1 && isReturn(rest[0]) && isReturn(rest[1])
}

// cutAfter ends the stack with a frame, and marks it unless that one is at the start of its thread.
func (s *mending) cutAfter(last int) {
	s.frames, _ = splitMark(s.frames[:last+1])
	if !s.isWhole(s.frames) {
		s.frames = s.endMarked(s.frames, samples.NoFramePointer)
		s.journal.Count("cut the chain where fp was no frame pointer")
	}
	s.at, s.fpWasLost = len(s.frames), false
}
