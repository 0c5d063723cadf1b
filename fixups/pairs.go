package fixups

import (
	"iter"
	"sort"

	"github.com/stackmend/stackmend/internal/radix"
	"github.com/stackmend/stackmend/samples"
)

// This file finds the pairs of the evidence that a question is about. They are sorted by position, which
// leaves out where a binary was loaded, so that all processes of one program bear witness together.

// returningTo returns the pairs whose outer address has a position.
func (s *sightings) returningTo(position uint64) sortedPairs {
	return s.byOuter.Get(func() sortedPairs { return s.sort((*pair).outerAddress) }).between(position, position+1)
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
	count := s.m.evidence.finish()
	sorted := make(sortedPairs, 0, count)
	for number := range count {
		p := s.m.evidence.pairs.Get(number)
		view.At(p.pid, p.first)
		if address := addressOf(p); !s.m.code.HasSharedImages(view) {
			sorted = append(sorted, sortedPair{Key: address.Raw, Value: p})
		} else if f := view.Frame(address, samples.Sampled); f.Region != 0 {
			sorted = append(sorted, sortedPair{Key: s.position(f), Value: p})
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

// livePair is a pair as frames of live code.
type livePair struct {
	*pair
	inner, outer *samples.Frame
}

// resolve looks pairs up. A JIT reuses addresses, so a pair may have meant other code at its last time
// than at its first, and is then yielded twice.
func (s *sightings) resolve(pairs sortedPairs) iter.Seq[livePair] {
	return func(yield func(livePair) bool) {
		if len(pairs) == 0 {
			return
		}
		view := s.views.Take(s.m.code.View)
		defer s.views.Return(view)
		for _, sorted := range pairs {
			p := sorted.Value
			for _, time := range [...]int64{p.first, p.last} {
				view.At(p.pid, time)
				live := livePair{p, view.Frame(p.innerAddress(), samples.Sampled), view.Frame(p.outerAddress(), samples.Sampled)}
				if live.inner.Region != 0 && !live.inner.Stale && !yield(live) {
					return
				}
				if view.Holds().Contains(p.last) {
					break
				}
			}
		}
	}
}
