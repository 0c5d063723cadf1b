package fixups

import (
	"errors"
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// This file weighs a link whose inner frame's code cannot be read, so that nothing says whether it had
// a frame record: JIT code that only a perf map names, a binary that is gone, a 32-bit program.

// verdict is what becomes of such a link. The zero one leaves it unchecked.
type verdict struct {
	checked, doubted bool
	// between, if it has a region, is the caller that the debug information names.
	between program.Outline
	origin  samples.Origin
}

func (s *mending) weighUnreadLink() {
	inner, outer := s.frames[s.at], s.frames[s.at+1]
	site := s.code.Site(inner)
	isLeaf := s.at == 0 || !isUserCode(s.frames[s.at-1]) && s.frames[s.at-1].Origin != samples.Gap
	if isLeaf || errors.Is(site.Err, framestate.ErrDamaged) {
		s.journal.Decline("frame state unknown: " + whyUnknown(site))
	}
	// The Dart VM only follows frame pointers, and its leaves often have no frame.
	isDartLeaf := isLeaf && s.isInSnapshot(inner)
	if !s.kernelWalked && !isDartLeaf {
		s.accept() // a VM knows its own frames
		return
	}
	var v verdict
	if inner.Region != 0 && outer.Region != 0 && !inner.Stale && !outer.Stale {
		v = *s.verdictOn(inner, outer, isLeaf)
	}
	var between *samples.Frame
	if v.between.Region != nil && s.CallSites {
		between = s.code.LiveFrame(v.between.Region, v.between.Start, s.view, v.origin)
	}
	switch {
	case between != nil:
		s.journal.Count("inserted the caller that the debug information names")
		s.insert(between)
	case v.checked:
		s.accept()
	case v.doubted && s.Placeholder:
		s.insert(s.placeholder(samples.MissingCaller, s.whyUnreadable(inner)))
	default:
		s.frames[s.at] = s.unreadTwin(inner)
		s.at++
	}
}

// unreadTwin returns the frame as one that is unchecked for want of its code.
func (m *Mender) unreadTwin(f *samples.Frame) *samples.Frame {
	return *m.unreadTwins.Get(f, func(f *samples.Frame) *samples.Frame { return m.unchecked(f, m.whyUnreadable(f)) })
}

func (m *Mender) outlineOf(f *samples.Frame) program.Outline {
	return program.OutlineAt(m.code.RegionOf(f), f.Address.Attribution())
}

var noVerdict verdict

func (m *Mender) verdictOn(inner, outer *samples.Frame, isLeaf bool) *verdict {
	if !isLeaf && m.code.RegionOf(outer).Code != nil {
		return &noVerdict // the bulk of a JIT's links, of which nothing can be learned
	}
	// The verdict depends on the leaf's pc or, in mid-stack, only on the function.
	callee, position := *m.outlines.Get(inner, m.outlineOf), inner.Address.Raw<<1|1
	if !isLeaf {
		position = callee.Start << 1
	}
	key := memo.Key(memo.Key(uint64(inner.Region)<<32|uint64(outer.Region), position), outer.Address.Raw)
	return m.verdicts.Get(key, func() verdict {
		if v, ok := m.byCallInstruction(inner, outer); ok {
			return v
		}
		if v, ok := m.byListedCalls(callee, outer, isLeaf); ok {
			return v
		}
		return verdict{doubted: isLeaf && m.samplesDoubt(callee, inner, outer)}
	})
}

// byCallInstruction judges a link whose outer side is a direct call in a binary that is at hand.
func (m *Mender) byCallInstruction(inner, outer *samples.Frame) (v verdict, ok bool) {
	if m.code.RegionOf(outer).Code != nil {
		return v, false
	}
	targets := m.calleesBefore(outer)
	var isOpen bool
	for _, target := range targets {
		entered := target.Entered()
		if slices.Contains(entered.Functions, m.code.Site(inner).Function) {
			return verdict{checked: true}, true
		}
		isOpen = isOpen || entered.JumpsAnywhere
	}
	return verdict{doubted: true}, len(targets) > 0 && !isOpen
}

// byListedCalls judges a link by the calls that the debug information lists.
func (m *Mender) byListedCalls(callee program.Outline, outer *samples.Frame, isLeaf bool) (v verdict, ok bool) {
	before, ok := m.code.ListedCallBefore(outer)
	switch {
	case !ok:
		return v, false
	case before.Enters(callee):
		return verdict{checked: true}, true
	case before.Callee.Region == nil: // in a library, under any of its names
		return v, false
	}
	var calls, jumps bool
	for _, call := range before.Callee.Calls() {
		if call.Enters(callee) {
			calls, jumps = calls || !call.Tail, jumps || call.Tail
		}
	}
	switch {
	case jumps && !calls:
		return verdict{checked: true, between: before.Callee, origin: samples.TailCall}, true
	case calls:
		return verdict{doubted: true, between: before.Callee, origin: samples.CallSite}, true
	}
	// In mid-stack, code with frame pointers has a frame record, and tail calls explain the rest.
	return verdict{doubted: isLeaf}, true
}

// samplesDoubt reports whether other samples suggest that a leaf had no frame record. A function in
// mid-stack has one, so the call does enter those that stand there. A leaf that never does may have
// been called by one of the others:
//
//	mid ← outer    tiny ← mid ← outer    tiny ← outer   (mid is missing)
func (m *Mender) samplesDoubt(callee program.Outline, leaf, outer *samples.Frame) bool {
	seen := m.seen.at(m.code.PointOf(outer))
	var isCallee, hasOthers, hasOtherCallees bool
	for other, inMidStack := range seen.unread {
		if other.IsVersionOf(callee) {
			isCallee = isCallee || inMidStack
		} else {
			hasOthers, hasOtherCallees = true, hasOtherCallees || inMidStack
		}
	}
	if !isCallee {
		// Compilers for other processors leave out leaves' frames too, and we can see no thin caller there.
		return hasOthers || len(seen.callees) > 0 || program.IsForeign(callee.Region)
	}
	// The call does enter the leaf. But it may also enter one that calls it, or the leaf may call itself.
	isRecursive := m.outlineOf(outer).IsVersionOf(callee)
	return (hasOtherCallees || isRecursive) && !m.seen.liesBetweenCalls(leaf, callee)
}
