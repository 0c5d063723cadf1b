package fixups

import (
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/samples"
)

// returnPoint identifies a call by where it returns to.
type returnPoint struct {
	region  *codeindex.Region
	address uint64
}

func returnPointOf(f *samples.Frame) returnPoint {
	return returnPoint{codeindex.RegionOf(f), f.Address.Raw}
}

// sightings are what the samples of an input show of its calls. They are sets, so the order of
// the samples makes no difference.
type sightings struct {
	// running are the functions that were seen at all.
	running functionSet
	// callees were seen at a call with a frame record of their own. A list that is longer than
	// maxCallees is incomplete. Calls is the inverse of the others that have several.
	callees map[returnPoint][]*function
	calls   map[*function][]returnPoint
	// sparing may use fp as a general register, but were seen to leave it alone.
	sparing functionSet
}

// functionSet is by the function's ID.
type functionSet []bool

func (s functionSet) has(f *function) bool { return int(f.ID()) < len(s) && s[f.ID()] }

func (s *functionSet) add(f *function) {
	for len(*s) <= int(f.ID()) {
		*s = append(*s, false)
	}
	(*s)[f.ID()] = true
}

func gatherSightings(code *program.Program, batches Batches) *sightings {
	s := &sightings{callees: map[returnPoint][]*function{}, calls: map[*function][]returnPoint{}}
	survey(code, batches, s.note)
	for at, callees := range s.callees {
		if 1 < len(callees) && len(callees) <= maxCallees {
			slices.SortFunc(callees, youngestFirst)
			for _, f := range callees {
				s.calls[f] = append(s.calls[f], at)
			}
		}
	}
	return s
}

func (s *sightings) note(l link) {
	f, next := l.site.Function, l.next
	if f == nil {
		return
	}
	s.running.add(f)
	if next == nil || !isChained(next) || next.Region == nil || next.Stale {
		return
	}
	switch at := returnPointOf(next); l.site.State.FP {
	case framestate.FPOwn:
		if known := s.callees[at]; len(known) <= maxCallees && !slices.Contains(known, f) {
			s.callees[at] = append(known, f)
		}
	case framestate.FPAnything:
		s.sparing.add(f)
	}
}

// siblings returns the callees of all calls that share a callee with the given one, as calls of the
// same virtual method do. It returns none if they are too many to mean anything.
func (s *sightings) siblings(at returnPoint) []*function {
	const maxSiblings = 16
	found := slices.Clone(s.callees[at])
	for _, f := range s.callees[at] {
		for _, other := range s.calls[f] {
			if found = appendNew(found, s.callees[other]...); len(found) > maxSiblings {
				return nil
			}
		}
	}
	slices.SortFunc(found, youngestFirst)
	return found
}

func youngestFirst(a, b *function) int {
	return cmp.Or(cmp.Compare(birth(b), birth(a)), cmp.Compare(a.Start(), b.Start()))
}

func birth(f *function) int64 {
	if code := f.Region.Code; code != nil {
		return code.Life.From
	}
	return f.Region.Mapping.Life.From
}
