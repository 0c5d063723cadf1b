package fixups

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/parallel"
	"github.com/stackmend/stackmend/samples"
)

// sightings answers what the other samples of an input show. It looks up only the pairs that a
// question is about. The answers are sets and sums, so the order of the samples makes no difference.
type sightings struct {
	m     *Mender
	views parallel.Pool[codeindex.View]
	// These have all pairs, by the position of their outer address and by that of their inner one.
	byOuter, byInner memo.Lazy[sortedPairs]

	calls       memo.Flat[*seenAtCall]
	runs, keeps memo.Flat[bool]
}

// seenAtCall is what stands before one return address in the chains.
type seenAtCall struct {
	// callees had a frame record there, so the call did enter them. They are youngest first.
	callees []*function
	// showsAllCommon is set if further samples would seldom show another callee.
	showsAllCommon bool
	// frameless had none, so they ran somewhere below a callee.
	frameless []*function
	// unread has the functions whose code cannot be read, and whether they were there in mid-stack.
	unread map[program.Outline]bool
}

var nothingSeen seenAtCall

// at returns what was seen at the call that returns to a point.
func (s *sightings) at(call program.Point) *seenAtCall {
	return *s.calls.Get(call.Key(), func() *seenAtCall {
		pairs := s.returningTo(call.Image.Origin() + call.Raw)
		if len(pairs) == 0 {
			return &nothingSeen // as at most calls
		}
		seen, counts := new(seenAtCall), map[*function]int64{}
		for p := range s.resolve(pairs) {
			if s.m.code.PointOf(p.outer) == call && !p.outer.Stale {
				seen.note(s.m, p, counts)
			}
		}
		seen.callees, seen.showsAllCommon = slices.SortedFunc(maps.Keys(counts), youngestFirst), areAllCommon(counts)
		seen.frameless = slices.Clip(distinct(seen.frameless))
		return seen
	})
}

// note takes in one pair. Counts has the number of samples that show each callee.
func (seen *seenAtCall) note(m *Mender, p livePair, counts map[*function]int64) {
	inner := p.inner
	switch facts := m.factsOf(inner); {
	case facts.Function == nil || !facts.HasRecord && !m.code.Site(inner).State.Known():
		if seen.unread == nil {
			seen.unread = map[program.Outline]bool{}
		}
		outline := m.outlineOf(inner)
		seen.unread[outline] = seen.unread[outline] || !p.isLeaf
	case !facts.HasRecord:
		seen.frameless = append(seen.frameless, facts.Function)
	default:
		counts[facts.Function] += p.count
	}
}

// areAllCommon reports whether further samples would seldom show another callee. The share of callees
// that were seen just once estimates that (Good and Turing).
func areAllCommon(counts map[*function]int64) bool {
	const enough, seldom = 8, 200
	var total, once int64
	for _, count := range counts {
		total += count
		if count == 1 {
			once++
		}
	}
	return total >= enough && once*seldom <= total
}

// ran reports whether any chain has a function.
func (s *sightings) ran(f *function) bool {
	return *s.runs.Get(f.ID(), func() bool {
		return s.anyIn(f, func(_, _ *samples.Frame) bool { return true })
	})
}

// keptFP reports whether a sound chain goes on from where a function's code is free to use fp for anything.
func (s *sightings) keptFP(f *function) bool {
	return *s.keeps.Get(f.ID(), func() bool {
		return s.anyIn(f, func(inner, outer *samples.Frame) bool {
			return outer.Region != 0 && !s.m.factsOf(inner).HasRecord && s.m.code.Site(inner).State.FP == framestate.FPAnything
		})
	})
}

// anyIn reports whether a test is true of any pair whose inner frame lies in a function.
func (s *sightings) anyIn(f *function, test func(inner, outer *samples.Frame) bool) bool {
	origin := f.Image.Origin()
	for seen := range s.resolve(s.within(origin+f.Start(), origin+f.End())) {
		if s.m.factsOf(seen.inner).Function == f && test(seen.inner, seen.outer) {
			return true
		}
	}
	return false
}

// liesBetweenCalls reports whether samples show return addresses in a function both before and after a
// pc. The pc is then most likely neither in the prologue nor in the epilogue.
func (s *sightings) liesBetweenCalls(leaf *samples.Frame, f program.Outline) bool {
	pc := s.position(leaf)
	shift := pc - leaf.Address.Raw
	isReturn := func(p sortedPair) bool { return !p.Value.isLeaf }
	return slices.ContainsFunc(s.within(shift+f.Start+1, pc), isReturn) && slices.ContainsFunc(s.within(pc, shift+f.End), isReturn)
}

func youngestFirst(a, b *function) int {
	return cmp.Or(cmp.Compare(b.Image.Birth(), a.Image.Birth()), cmp.Compare(a.Start(), b.Start()), cmp.Compare(a.End(), b.End()),
		cmp.Compare(a.Image.Path, b.Image.Path))
}
