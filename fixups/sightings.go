package fixups

import (
	"cmp"
	"slices"
	"sort"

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
	m      *Mender
	sorted func() (byOuter, byInner []*pair)
	views  parallel.Pool[codeindex.View]

	calls     memo.Once[returnPoint, *seenAtCall]
	functions memo.Once[*function, seenOfFunction]
}

// returnPoint identifies a call by where it returns to.
type returnPoint struct {
	region  *codeindex.Region
	address uint64
}

func (m *Mender) returnPointOf(f *samples.Frame) returnPoint {
	return returnPoint{m.code.RegionOf(f), f.Address.Raw}
}

// seenAtCall is what stands before one return address in the chains.
type seenAtCall struct {
	// callees had a frame record there, so the call did enter them. They are youngest first.
	callees []*function
	// counts has the number of samples that show each of them.
	counts map[*function]int64
	// frameless had none, so they ran somewhere below a callee.
	frameless []*function
	// unread has the functions whose code cannot be read, and whether they were there in mid-stack.
	unread map[program.Outline]bool
}

// showsAllCommonCallees reports whether further samples would seldom show another callee. The share of
// callees that were seen just once estimates that (Good and Turing).
func (seen *seenAtCall) showsAllCommonCallees() bool {
	const enough, seldom = 8, 200
	var total, once int64
	for _, count := range seen.counts {
		total += count
		if count == 1 {
			once++
		}
	}
	return total >= enough && once*seldom <= total
}

var nothingSeen seenAtCall

// at returns what was seen at a call.
func (s *sightings) at(call returnPoint) *seenAtCall {
	byOuter, _ := s.sorted()
	pairs := between(byOuter, call.address, call.address+1, func(p *pair) uint64 { return p.outer })
	if len(pairs) == 0 {
		return &nothingSeen // as at most calls
	}
	return s.calls.Get(call, func() *seenAtCall {
		seen := &seenAtCall{counts: map[*function]int64{}, unread: map[program.Outline]bool{}}
		s.resolve(pairs, func(p *pair, inner, outer *samples.Frame) {
			if s.m.code.RegionOf(outer) == call.region && !outer.Stale {
				seen.note(s.m, p, inner)
			}
		})
		slices.SortFunc(seen.callees, youngestFirst)
		slices.SortFunc(seen.frameless, youngestFirst)
		seen.frameless = slices.Compact(seen.frameless)
		return seen
	})
}

func (seen *seenAtCall) note(m *Mender, p *pair, inner *samples.Frame) {
	switch facts := m.factsOf(inner); {
	case facts.Function == nil || !facts.HasRecord && !m.code.Site(inner).State.Known():
		outline := m.outlineOf(inner)
		seen.unread[outline] = seen.unread[outline] || !p.isLeaf
	case !facts.HasRecord:
		seen.frameless = append(seen.frameless, facts.Function)
	default:
		if seen.counts[facts.Function] == 0 {
			seen.callees = append(seen.callees, facts.Function)
		}
		seen.counts[facts.Function] += p.count
	}
}

// seenOfFunction is what the chains show of one function, wherever it was called.
type seenOfFunction struct {
	// ran is set if any chain has it.
	ran bool
	// keptFP is set if a sound chain goes on from where its code is free to use fp for anything.
	keptFP bool
}

func (s *sightings) of(f *function) seenOfFunction {
	return s.functions.Get(f, func() (seen seenOfFunction) {
		s.resolve(s.within(f.Start(), f.End()), func(_ *pair, inner, outer *samples.Frame) {
			if facts := s.m.factsOf(inner); facts.Function == f {
				seen.ran = true
				if !seen.keptFP && !facts.HasRecord && outer.Region != 0 {
					seen.keptFP = s.m.code.Site(inner).State.FP == framestate.FPAnything
				}
			}
		})
		return seen
	})
}

// liesBetweenCalls reports whether samples show return addresses in a function both before and after a
// pc. The pc is then most likely neither in the prologue nor in the epilogue.
func (s *sightings) liesBetweenCalls(pc uint64, f program.Outline) bool {
	isReturn := func(p *pair) bool { return !p.isLeaf }
	return slices.ContainsFunc(s.within(f.Start+1, pc), isReturn) && slices.ContainsFunc(s.within(pc, f.End), isReturn)
}

// within returns the pairs whose inner address lies in some code, or returns to its very end.
func (s *sightings) within(start, end uint64) []*pair {
	_, byInner := s.sorted()
	return between(byInner, start, end+1, func(p *pair) uint64 { return p.inner })
}

func between(sorted []*pair, from, until uint64, key func(*pair) uint64) []*pair {
	first := sort.Search(len(sorted), func(i int) bool { return key(sorted[i]) >= from })
	end := sort.Search(len(sorted), func(i int) bool { return key(sorted[i]) >= until })
	return sorted[first:max(first, end)]
}

// resolve turns pairs into frames of live code. A JIT reuses addresses, so a pair may have meant other
// code at its last time than at its first, and is then visited twice.
func (s *sightings) resolve(pairs []*pair, visit func(p *pair, inner, outer *samples.Frame)) {
	view := s.views.Take(s.m.code.View)
	defer s.views.Return(view)
	for _, p := range pairs {
		address := samples.Address{Raw: p.inner}
		if p.isLeaf {
			address.Kind = samples.Exact
		}
		for _, time := range [...]int64{p.first, p.last} {
			view.At(p.pid, time)
			inner := view.Frame(address, samples.Sampled)
			outer := view.Frame(samples.Address{Raw: p.outer}, samples.Sampled)
			if inner.Region != 0 && !inner.Stale {
				visit(p, inner, outer)
			}
			if view.Holds().Contains(p.last) {
				break
			}
		}
	}
}

func youngestFirst(a, b *function) int {
	return cmp.Or(cmp.Compare(birth(b), birth(a)), cmp.Compare(a.Start(), b.Start()), cmp.Compare(a.End(), b.End()))
}

func birth(f *function) int64 {
	_, since := f.Region.Home()
	return since
}
