package fixups

import (
	"slices"
	"sync/atomic"

	"github.com/stackmend/stackmend/codeindex"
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

// occurrences counts samples, and has the times of the first and the last.
type occurrences struct{ count, first, last int64 }

func (o *occurrences) add(more occurrences) {
	if o.count == 0 {
		*o = more
	} else if more.count > 0 {
		*o = occurrences{o.count + more.count, min(o.first, more.first), max(o.last, more.last)}
	}
}

// evidence is the distinct pairs of an input.
type evidence struct {
	numbers    memo.Index
	pairs      memo.Array[pair]
	count      atomic.Uint32
	collectors parallel.Pool[collector]
	counted    memo.Lazy[[]*pair]
}

// collector is one goroutine's share of the counting.
type collector struct {
	// counted is by the pair's number.
	counted []occurrences
	// chains are the distinct ones of the batch at hand, and places finds them by process and hash.
	chains []distinctChain
	places map[uint64]int

	// previous is the user part of the chain before, and numbers has its pairs, outermost first. The
	// next chain mostly shares its outer part.
	pid             int64
	chain, previous []samples.Address
	numbers         []uint32
}

type distinctChain struct {
	row int
	pid int64
	occurrences
}

// Observe shows the mender a batch as it was sampled. [Mender.MendGaps] draws on what other samples
// show, so all batches of the input must be observed before it runs, in any order.
func (m *Mender) Observe(b *samples.Batch) {
	c := m.evidence.collectors.Take(func() *collector { return &collector{places: map[uint64]int{}} })
	defer m.evidence.collectors.Return(c)
	for _, chain := range c.distinctChains(b) {
		c.chain, _ = b.AppendChain(c.chain[:0], chain.row)
		for _, number := range c.numberPairs(&m.evidence, chain.pid) {
			for int(number) >= len(c.counted) {
				c.counted = memo.Append(c.counted, occurrences{})
			}
			c.counted[number].add(chain.occurrences)
		}
	}
}

func (c *collector) distinctChains(b *samples.Batch) []distinctChain {
	clear(c.places)
	c.chains = c.chains[:0]
	for row, hash := range b.ChainHash {
		pid := codeindex.EveryProcess
		if b.Has[row]&samples.HasPID != 0 {
			pid = b.PID[row]
		}
		key := memo.Key(uint64(pid), hash)
		place, known := c.places[key]
		if !known {
			place = len(c.chains)
			c.places[key] = place
			c.chains = append(c.chains, distinctChain{row: row, pid: pid})
		}
		c.chains[place].add(occurrences{1, b.Time[row], b.Time[row]})
	}
	return c.chains
}

// numberPairs returns the numbers of the pairs in c.chain, valid until the next call.
func (c *collector) numberPairs(e *evidence, pid int64) []uint32 {
	chain := slices.DeleteFunc(c.chain, func(a samples.Address) bool { return a.Mode != samples.User || a.Kind == samples.Named })
	shared := 0
	if pid == c.pid {
		shared = memo.SharedTail(chain, c.previous)
	}
	c.numbers = c.numbers[:shared]
	for i := len(chain) - shared - 1; i >= 0; i-- {
		p := pair{pid: pid, inner: chain[i].Raw, isLeaf: chain[i].Kind == samples.Exact}
		if i+1 < len(chain) && chain[i+1].Kind == samples.Return {
			p.outer = chain[i+1].Raw
		}
		c.numbers = append(c.numbers, e.number(p))
	}
	c.pid, c.chain, c.previous = pid, c.previous, chain
	return c.numbers
}

func (e *evidence) number(p pair) uint32 {
	context := uint64(p.pid) << 1
	if p.isLeaf {
		context++
	}
	return e.numbers.Intern(memo.Key(memo.Key(context, p.inner), p.outer), func() uint32 {
		number := e.count.Add(1) - 1
		*e.pairs.At(number) = p
		return number
	})
}

// all returns the pairs with their counts. No more may be observed after that.
func (e *evidence) all() []*pair {
	return *e.counted.Get(func() []*pair {
		pairs := make([]*pair, e.count.Load())
		for number := range pairs {
			pairs[number] = e.pairs.Get(uint32(number))
		}
		for _, c := range e.collectors.All() {
			for number, counted := range c.counted {
				pairs[number].add(counted)
			}
			*c = collector{}
		}
		return pairs
	})
}
