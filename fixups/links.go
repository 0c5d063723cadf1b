package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/naming"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/samples"
)

// Filling says what may go into a gap.
type Filling struct {
	// CallSites lets call instructions name the functions that were skipped or made a tail call.
	CallSites bool
	// Placeholder lets [samples.MissingCaller] stand for those that nothing names.
	Placeholder bool
}

// MendGaps judges each link of a stack, from the leaf outwards. A link that the code or the stack
// shows becomes [samples.Frame.Checked]. Into any other go the functions that the sampler skipped, or
// a placeholder, or its inner frame says why it could not be checked.
func (m *Mender) MendGaps(frames []*samples.Frame, with Filling, view *codeindex.View, j Journal) []*samples.Frame {
	if len(frames) < 2 {
		return frames
	}
	s := mending{Mender: m, Filling: with, view: view, journal: j, frames: frames}
	inner := m.factsOf(frames[0])
	for s.at+1 < len(s.frames) {
		outer := m.factsOf(s.frames[s.at+1])
		if inner.HasRecord && outer.CallEnters(inner.Function) { // as in nearly all links
			s.frames[s.at], inner = inner.checked, outer
			s.at++
			continue
		}
		s.mendLink()
		inner = m.factsOf(s.frames[min(s.at, len(s.frames)-1)])
	}
	if s.fpWasLost {
		s.cutAfter(len(s.frames) - 1)
	}
	s.doubtExceptionUnwinder()
	return s.frames
}

// mending is the work on one stack.
type mending struct {
	*Mender
	Filling
	view    *codeindex.View
	journal Journal
	frames  []*samples.Frame
	// at is the inner frame of the link at hand.
	at int
	// fpWasLost is set once the chain has gone through an fp that may have held anything.
	fpWasLost bool
}

// mendLink judges the link at hand, and moves on.
func (s *mending) mendLink() {
	inner, outer := s.frames[s.at], s.frames[s.at+1]
	isPlaceholder := !inner.HasAddress() && inner.Address.Kind != samples.Named
	wasMended := isInferred(outer) && inner.Checked
	wasUnwound := outer.Origin == samples.Unwound
	wasWalked := isUserCode(inner) && !isInferred(inner) && (isChained(outer) || wasUnwound)
	switch {
	case isPlaceholder, outer.Origin == samples.Gap, wasMended:
		s.at++ // there is nothing to judge
	case !wasWalked:
		s.accept() // it is the kernel's, or the input's own word
	case s.followsOnStackReplacement():
		s.dropReplacedFrame()
	case isChained(outer) && !inner.Checked && s.isOdd(outer):
		s.passOddFrames()
	case s.factsOf(inner).HasRecord, inner.Checked, wasUnwound && inner.Doubt == samples.NoDoubt:
		s.checkCall() // outer is inner's own return address, but a tail call may lie between
	case wasUnwound:
		s.at++ // unwinding has said why it could not check the link
	case hidesCaller(&s.code.Site(inner).State):
		s.fillGap()
	default:
		s.weighUnreadLink()
	}
}

// isInferred reports whether a frame only names a function, at no position in it.
func isInferred(f *samples.Frame) bool {
	return !naming.HasPosition(f)
}

// accept takes the link at hand as it is.
func (s *mending) accept() {
	s.frames[s.at] = s.checked(s.frames[s.at])
	s.at++
}

// leaveUnchecked lets the link at hand stand, and says why nothing shows it to be right.
func (s *mending) leaveUnchecked(why samples.Doubt) {
	s.frames[s.at] = s.unchecked(s.frames[s.at], why)
	s.at++
}

// checkCall compares a link that the stack shows with the call instruction on its outer side.
func (s *mending) checkCall() {
	callee, outer := s.factsOf(s.frames[s.at]).Function, s.frames[s.at+1]
	if callee == nil || s.factsOf(outer).Function == nil || outer.Address.Kind != samples.Return || s.factsOf(outer).CallEnters(callee) {
		s.accept()
		return
	}
	if callee.Image.Path == "[vdso]" {
		s.accept() // the C library looks up its functions at run time, which no call instruction shows
		return
	}
	r := s.routeOfLink(callee, outer)
	if len(r.steps) == 0 || r.doubt == samples.NoDoubt && !s.CallSites {
		s.accept()
		return
	}
	if s.journal.Explaining() {
		s.explainCall(outer)
	}
	s.follow(r)
}

// follow puts a route's frames into the link at hand.
func (s *mending) follow(r *route) {
	filling, live := s.framesOf(r, make([]*samples.Frame, 0, 8))
	if !live {
		r = notLive
		filling, _ = s.framesOf(r, filling[:0])
	}
	if r.refusal != "" {
		s.journal.Decline(r.refusal)
	}
	if r.doubt != samples.NoDoubt && !s.Placeholder {
		s.leaveUnchecked(r.doubt)
		return
	}
	for _, step := range r.steps {
		switch step.origin {
		case samples.CallSite:
			s.journal.Count("inserted the caller that the call site names")
		case samples.TailCall:
			s.journal.Count("inserted a function that made a tail call")
		}
	}
	s.insert(filling...)
}

// insert puts frames into the link at hand. Each new link is checked, unless a placeholder is in it.
func (s *mending) insert(filling ...*samples.Frame) {
	s.frames = slices.Insert(s.frames, s.at+1, filling...)
	for range len(filling) + 1 {
		switch f := s.frames[s.at]; {
		case f.Origin == samples.Gap:
			s.journal.Count("inserted " + samples.MissingCaller)
			s.at++
		case s.frames[s.at+1].Origin == samples.Gap:
			s.leaveUnchecked(samples.NoDoubt) // the placeholder carries the reason
		default:
			s.accept()
		}
	}
}

// framesOf appends a route's frames, and reports whether all their code is live.
func (s *mending) framesOf(r *route, frames []*samples.Frame) (_ []*samples.Frame, live bool) {
	for _, step := range r.steps {
		var frame *samples.Frame
		if len(step.versions) == 0 {
			frame = s.placeholder(samples.MissingCaller, r.doubt)
		}
		for i := 0; frame == nil && i < len(step.versions); i++ {
			frame = s.code.FrameOf(step.versions[i], s.view, step.origin)
		}
		if frame == nil {
			return frames, false
		}
		frames = append(frames, frame)
	}
	return frames, true
}

// frameFacts is what the common case of [Mender.MendGaps] needs of a frame.
type frameFacts struct {
	program.Glance
	// checked is the frame's twin that is checked. It is set along with HasRecord.
	checked *samples.Frame
}

func (m *Mender) factsOf(f *samples.Frame) *frameFacts {
	return m.facts.Get(f, func(f *samples.Frame) (facts frameFacts) {
		if !isUserCode(f) || isInferred(f) {
			return facts
		}
		facts.Glance = m.code.Glance(f)
		if region := m.code.RegionOf(f); region != nil && program.IsReplacement(region.Code) {
			facts.HasRecord = false // whatever its code looks like
		}
		if facts.HasRecord {
			facts.checked = m.checked(f)
		}
		return facts
	})
}
