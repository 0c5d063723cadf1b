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
	// callees are the functions that were seen in a frame of their own above a call.
	callees map[returnPoint][]*function
	// calls is the inverse of callees.
	calls map[*function][]returnPoint
	// running are the functions that were seen at all.
	running map[*function]bool
	// sparing are those that may use fp as a general register, but were seen to leave it alone.
	sparing map[*function]bool
}

func gatherSightings(code *codeindex.Index, survey Survey) *sightings {
	type edge struct{ callee, caller *samples.Frame }
	s := &sightings{map[returnPoint][]*function{}, map[*function][]returnPoint{}, map[*function]bool{}, map[*function]bool{}}
	var mu sync.Mutex
	var noted memo.Map[edge, bool]
	survey(func(frames []*samples.Frame) {
		for i, f := range frames {
			e := edge{callee: f}
			if i+1 < len(frames) && isChained(frames[i+1]) && !frames[i+1].Stale {
				e.caller = frames[i+1]
			}
			if site := code.Site(f); site.Function != nil && !noted.Load(e) {
				noted.Store(e, true)
				mu.Lock()
				s.running[site.Function] = true
				switch {
				case e.caller == nil || e.caller.Region == nil:
				case site.State.FP == framestate.FPOwn:
					s.callees[returnPointOf(e.caller)] = append(s.callees[returnPointOf(e.caller)], site.Function)
				case site.State.FP == framestate.FPAnything:
					s.sparing[site.Function] = true
				}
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
