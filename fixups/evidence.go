package fixups

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/parallel"
	"github.com/stackmend/stackmend/samples"
)

// pair is two neighbors in a sampled chain, as raw addresses. Nothing is looked up while pairs are
// gathered: a gap asks about very few of them.
type pair struct {
	pid int64
	// outer is 0 behind a chain's last address.
	inner, outer uint64
	// isLeaf is set if inner is a sample's pc, and not a return address.
	isLeaf bool
	occurrences
}

func (p *pair) innerAddress() samples.Address {
	if p.isLeaf {
		return samples.Address{Raw: p.inner, Kind: samples.Exact}
	}
	return samples.Address{Raw: p.inner}
}

func (p *pair) outerAddress() samples.Address { return samples.Address{Raw: p.outer} }

func (p *pair) key() uint64 {
	context := uint64(p.pid) << 1
	if p.isLeaf {
		context++
	}
	return memo.Key(memo.Key(context, p.inner), p.outer)
}

// occurrences counts samples, and has the times of the first and the last.
type occurrences struct{ count, first, last int64 }

var never = occurrences{0, math.MaxInt64, math.MinInt64}

func (o *occurrences) add(more occurrences) {
	*o = occurrences{o.count + more.count, min(o.first, more.first), max(o.last, more.last)}
}

// evidence is the distinct pairs of an input.
type evidence struct {
	numbers    memo.Index
	pairs      memo.Array[pair]
	count      atomic.Uint32
	collectors parallel.Pool[collector]
	finished   sync.Once
}

func (e *evidence) add(p *pair) {
	if p.count == 0 {
		return
	}
	e.numbers.Update(p.key(), func(number uint32, found bool) uint32 {
		if found {
			e.pairs.Get(number).add(p.occurrences)
			return number
		}
		number = e.count.Add(1) - 1
		*e.pairs.At(number) = *p
		return number
	})
}

// finish returns the number of pairs. No more may be observed after that.
func (e *evidence) finish() uint32 {
	e.finished.Do(func() {
		for _, c := range e.collectors.All() {
			c.close(0)
			c.flush()
			*c = collector{}
		}
		e.numbers = memo.Index{}
	})
	return e.count.Load()
}
