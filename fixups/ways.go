package fixups

import (
	"iter"
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/program"
)

// This file joins the call graph, which has the calls that the code names, with what is known of the
// indirect ones: by which ways can a function run below a candidate for a gap's owner?

// fitOf says how well it is borne out that the leaf can run below a candidate.
func (s *search) fitOf(candidate *function) (best likelihood) {
	for _, how := range s.waysInto(s.leaf, candidate) {
		if best = max(best, how); best == shown {
			break
		}
	}
	return best
}

// bestWaysInto returns the likeliest of [search.waysInto].
func (s *search) bestWaysInto(f, owner *function) (ways []arrival, best likelihood) {
	for way, how := range s.waysInto(f, owner) {
		if how > best {
			ways, best = ways[:0], how
		}
		if how == best && how != ruledOut {
			ways = appendNew(ways, way)
		}
	}
	return ways, best
}

// waysInto yields the ways into a function while fp points at the owner's frame record. Their
// caller is nil where it is the owner itself.
func (s *search) waysInto(f, owner *function) iter.Seq2[arrival, likelihood] {
	return func(yield func(arrival, likelihood) bool) {
		below := s.belowOf(owner)
		if slices.Contains(below.callees, f) && !yield(arrival{callee: f, target: f}, shown) {
			return
		}
		for _, r := range below.reaches {
			arrivals, _ := r.arrivalsAt(f)
			for _, a := range arrivals {
				if !yield(a, shown) {
					return
				}
			}
		}
		for _, c := range below.indirect {
			if !s.waysThrough(c, f, yield) {
				return
			}
		}
	}
}

// waysThrough yields the ways into a function through one indirect call.
func (s *search) waysThrough(c indirectCall, f *function, yield func(arrival, likelihood) bool) bool {
	d := dispatch{Call: *c.Call, image: c.in.Image}
	if c.seen != nil {
		d.seen = c.seen.callees
	} else if !c.Tail && c.in.IsDartStub() && !f.IsWriteBarrier() {
		return true // the VM's stubs call nothing else while they have no frame
	}
	for _, callees := range [...][]*function{d.seen, s.between} {
		for _, callee := range callees {
			for _, a := range s.arrivalsAfter(callee, f) {
				if a.caller == nil {
					a.caller, a.target = c.caller, nil
				}
				if !yield(a, d.admits(callee)) {
					return false
				}
			}
		}
	}
	return true
}

// findFunctionsBetween fills in s.between, if any candidate makes an indirect call.
func (s *search) findFunctionsBetween(candidates []*function) {
	s.between = []*function{s.leaf}
	var binaries []*program.Image
	for _, f := range candidates {
		if len(s.belowOf(f).indirect) > 0 {
			binaries = appendNew(binaries, f.Image)
		}
	}
	if len(binaries) == 0 {
		return
	}
	others := s.seen.at(s.outer).frameless
	for _, binary := range binaries {
		if !s.brief {
			others = slices.Concat(others, binary.FramelessCallbacks())
		}
	}
	for _, f := range others {
		if len(s.arrivalsAfter(f, s.leaf)) > 0 {
			s.between = appendNew(s.between, f)
		}
	}
}

func (s *search) callsLeafByName(owner *function) bool {
	below := s.belowOf(owner)
	return slices.Contains(below.callees, s.leaf) || slices.ContainsFunc(below.reaches, func(r *reach) bool {
		arrivals, _ := r.arrivalsAt(s.leaf)
		return len(arrivals) > 0
	})
}
