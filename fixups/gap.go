package fixups

import (
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/samples"
)

// fillGap mends a link whose inner frame has no frame record, so that the walk skipped its caller.
func (s *mending) fillGap() {
	inner, outer := s.frames[s.at], s.frames[s.at+1]
	state := &s.code.Site(inner).State
	if s.journal.Explaining() {
		s.journal.Explain("%#x has no frame record (%v), so the chain skips its caller", inner.Address.Raw, *state)
		s.explainCall(outer)
	}
	r := notSearched
	if s.CallSites {
		r = s.routeOfGap(s.frames, s.at)
	}
	if fpMayBeData(state) && len(r.steps) == 1 && r.doubt != samples.NoDoubt {
		r = &route{steps: r.steps, doubt: samples.NoFramePointer, refusal: r.refusal}
		s.fpWasLost = true
	}
	s.follow(r)
}

// fpMayBeData reports whether fp may be in use as a general register.
func fpMayBeData(state *framestate.State) bool {
	return state.FP == framestate.FPAnything && !state.Signal
}

// routeOfGap returns the route across the gap behind frames[at].
func (m *Mender) routeOfGap(frames []*samples.Frame, at int) *route {
	inner, outer := frames[at], frames[at+1]
	site := m.code.Site(inner)
	switch {
	case site.State.Signal:
		return interrupted
	case site.Function == nil || outer.Region == 0 || outer.Stale:
		return noWay
	}
	point := m.code.PointOf(outer)
	// A frame that is not the first has been in a call or in the kernel, for any length of time.
	kind := gapKind{leaf: site.Function, outer: point, fpMayBeData: fpMayBeData(&site.State), brief: at == 0 && site.RunsOnce}
	return *m.routes.Get(kind.key(), func() *route {
		r := m.graph.findRoute(kind, m.callBefore(outer).Call)
		if (r == noWay || r == severalCallers) && m.factsOf(outer).Function == nil {
			return noRoute(m.whyUnreadable(outer), "the call's code is not known")
		}
		return r
	})
}

func (s *mending) explainCall(outer *samples.Frame) {
	call := *s.callBefore(outer)
	loadedAt := outer.Address.Raw - s.code.PointOf(outer).Raw
	call.Address, call.Target = call.Address+loadedAt, call.Target+loadedAt
	switch {
	case !call.found:
	case call.Kind == framestate.Direct:
		s.journal.Explain("the instruction at %#x calls %#x", call.Address, call.Target)
	case call.Kind == framestate.ThroughSlot:
		s.journal.Explain("the instruction at %#x calls through the slot at %#x", call.Address, call.Target)
	default:
		s.journal.Explain("the call at %#x is indirect, so other samples and tables of pointers must show its callees", call.Address)
	}
}
