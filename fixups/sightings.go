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
	"github.com/stackmend/stackmend/internal/radix"
	"github.com/stackmend/stackmend/samples"
)

// sightings answers what the other samples of an input show. It looks up only the pairs that a
// question is about. The answers are sets and sums, so the order of the samples makes no difference.
type sightings struct {
	m     *Mender
	views parallel.Pool[codeindex.View]
	// These have all pairs, by the position of their outer address and by that of their inner one.
	byOuter, byInner memo.Lazy[sortedPairs]

	calls     memo.Once[returnPoint, *seenAtCall]
	functions memo.Flat[seenOfFunction]
}

// returnPoint identifies a call by where it returns to.
type returnPoint struct {
	image   *program.Image
	address uint64
}

func (m *Mender) returnPointOf(f *samples.Frame) returnPoint {
	p := m.code.PointOf(f)
	return returnPoint{p.Image, p.Raw}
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
	position := call.image.Origin() + call.address
	pairs := s.byOuter.Get(func() sortedPairs { return s.sort((*pair).outerAddress) }).between(position, position+1)
	if len(pairs) == 0 {
		return &nothingSeen // as at most calls
	}
	return s.calls.Get(call, func() *seenAtCall {
		seen := &seenAtCall{counts: map[*function]int64{}, unread: map[program.Outline]bool{}}
		s.resolve(pairs, func(p *pair, inner, outer *samples.Frame) {
			if s.m.returnPointOf(outer) == call && !outer.Stale {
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
	return *s.functions.Get(f.ID(), func() (seen seenOfFunction) {
		origin := f.Image.Origin()
		s.resolve(s.within(origin+f.Start(), origin+f.End()), func(_ *pair, inner, outer *samples.Frame) {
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
func (s *sightings) liesBetweenCalls(leaf *samples.Frame, f program.Outline) bool {
	pc := s.position(leaf)
	shift := pc - leaf.Address.Raw
	isReturn := func(p sortedPair) bool { return !p.Value.isLeaf }
	return slices.ContainsFunc(s.within(shift+f.Start+1, pc), isReturn) && slices.ContainsFunc(s.within(pc, shift+f.End), isReturn)
}

// within returns the pairs whose inner address lies between two positions, or returns to the second.
func (s *sightings) within(start, end uint64) sortedPairs {
	return s.byInner.Get(func() sortedPairs { return s.sort((*pair).innerAddress) }).between(start, end+1)
}

// position returns a number for a frame's address that is the same in all processes with its image.
func (s *sightings) position(f *samples.Frame) uint64 {
	p := s.m.code.PointOf(f)
	return p.Image.Origin() + p.Raw
}

type (
	sortedPair  = radix.Item[*pair]
	sortedPairs []sortedPair
)

// sort returns all pairs by the position of one of their addresses.
func (s *sightings) sort(addressOf func(*pair) samples.Address) sortedPairs {
	view := s.views.Take(s.m.code.View)
	defer s.views.Return(view)
	pairs := s.m.evidence.all()
	sorted := make(sortedPairs, len(pairs))
	for i, p := range pairs {
		address := addressOf(p)
		sorted[i] = sortedPair{Key: address.Raw, Value: p}
		if view.At(p.pid, p.first); s.m.code.HasSharedImages(view) {
			sorted[i].Key = s.position(view.Frame(address, samples.Sampled))
		}
	}
	return radix.Sort(sorted)
}

func (sorted sortedPairs) between(from, until uint64) sortedPairs {
	first := sort.Search(len(sorted), func(i int) bool { return sorted[i].Key >= from })
	end := first
	for end < len(sorted) && sorted[end].Key < until {
		end++
	}
	return sorted[first:end]
}

// resolve turns pairs into frames of live code. A JIT reuses addresses, so a pair may have meant other
// code at its last time than at its first, and is then visited twice.
func (s *sightings) resolve(pairs sortedPairs, visit func(p *pair, inner, outer *samples.Frame)) {
	view := s.views.Take(s.m.code.View)
	defer s.views.Return(view)
	for _, sorted := range pairs {
		p := sorted.Value
		for _, time := range [...]int64{p.first, p.last} {
			view.At(p.pid, time)
			inner := view.Frame(p.innerAddress(), samples.Sampled)
			outer := view.Frame(p.outerAddress(), samples.Sampled)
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
	return cmp.Or(cmp.Compare(b.Image.Birth(), a.Image.Birth()), cmp.Compare(a.Start(), b.Start()), cmp.Compare(a.End(), b.End()),
		cmp.Compare(a.Image.Path, b.Image.Path))
}
