package fixups

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Survey shows all the stacks of an input as they were sampled, on any goroutines.
type Survey func(visit func(frames []*samples.Frame))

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
	running map[*function]bool
	// callees were seen at a call with a frame record of their own. Calls is the inverse.
	callees map[returnPoint][]*function
	calls   map[*function][]returnPoint
	// sparing may use fp as a general register, but were seen to leave it alone.
	sparing map[*function]bool
}

func gatherSightings(code *codeindex.Index, survey Survey) *sightings {
	s := &sightings{
		running: map[*function]bool{}, callees: map[returnPoint][]*function{}, calls: map[*function][]returnPoint{},
		sparing: map[*function]bool{},
	}
	var mu sync.Mutex
	var noted memo.Map[[2]*samples.Frame, bool]
	survey(func(frames []*samples.Frame) {
		for i, f := range frames {
			var next *samples.Frame
			if i+1 < len(frames) {
				next = frames[i+1]
			}
			if site := code.Site(f); site.Function != nil && !noted.Load([2]*samples.Frame{f, next}) {
				noted.Store([2]*samples.Frame{f, next}, true)
				mu.Lock()
				s.note(site, next)
				mu.Unlock()
			}
		}
	})
	for at, callees := range s.callees {
		slices.SortFunc(callees, youngestFirst)
		s.callees[at] = slices.Compact(callees)
		for _, f := range s.callees[at] {
			s.calls[f] = append(s.calls[f], at)
		}
	}
	return s
}

// note takes in a frame and the next one, which may be nil.
func (s *sightings) note(site *codeindex.Site, next *samples.Frame) {
	f := site.Function
	s.running[f] = true
	if next == nil || !isChained(next) || next.Region == nil || next.Stale {
		return
	}
	switch at := returnPointOf(next); site.State.FP {
	case framestate.FPOwn:
		s.callees[at] = append(s.callees[at], f)
	case framestate.FPAnything:
		s.sparing[f] = true
	}
}

// siblings returns the callees of all calls that share a callee with the given one, as calls of the
// same virtual method do. It returns none if they are too many to mean anything.
func (s *sightings) siblings(at returnPoint) []*function {
	const maxSiblings = 16
	found := map[*function]bool{}
	for _, f := range s.callees[at] {
		for _, other := range s.calls[f] {
			for _, sibling := range s.callees[other] {
				if found[sibling] = true; len(found) > maxSiblings {
					return nil
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), youngestFirst)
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
