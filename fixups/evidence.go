package fixups

import (
	"math"
	"sync"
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

func (e *evidence) add(key uint64, p *pair) {
	e.numbers.Update(key, func(number uint32, found bool) uint32 {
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
func (e *evidence) finish() int {
	e.finished.Do(func() {
		for _, c := range e.collectors.All() {
			c.close(0)
			for i := range c.recent {
				c.flush(&c.recent[i])
			}
			*c = collector{}
		}
		e.numbers = memo.Index{}
	})
	return int(e.count.Load())
}

// collector is one goroutine's share of the counting. It keeps its counts to itself for as long as it can.
type collector struct {
	evidence *evidence
	// chains are the distinct ones of the batch at hand, and places finds most of them by process and hash.
	chains []distinctChain
	places memo.Recent[int]

	// previous is the user part of the chain before. The next one mostly shares its outer part, so pending
	// has, outermost first, the samples that are yet to be counted for each address and all beyond it.
	pid             int64
	chain, previous []samples.Address
	pending         []occurrences

	// recent has the pairs that were counted last, each at the place that its key gives.
	recent []keyedPair
}

type distinctChain struct {
	row int
	pid int64
	occurrences
}

type keyedPair struct {
	key uint64
	pair
}

// Observe shows the mender a batch as it was sampled. [Mender.MendGaps] draws on what other samples
// show, so all batches of the input must be observed before it runs, in any order.
func (m *Mender) Observe(b *samples.Batch) {
	c := m.evidence.collectors.Take(func() *collector {
		const fewest, most = 1 << 6, 1 << 13
		return &collector{evidence: &m.evidence, recent: make([]keyedPair, min(max(2*b.Len(), fewest), most))}
	})
	defer m.evidence.collectors.Return(c)
	for _, chain := range c.distinctChains(b) {
		c.chain, _ = b.AppendChain(c.chain[:0], chain.row)
		c.countChain(chain.pid, chain.occurrences)
	}
}

func (c *collector) distinctChains(b *samples.Batch) []distinctChain {
	c.places.Clear()
	c.chains = c.chains[:0]
	for row, hash := range b.ChainHash {
		pid := codeindex.EveryProcess
		if b.Has[row]&samples.HasPID != 0 {
			pid = b.PID[row]
		}
		key, seen := memo.Key(uint64(pid), hash), occurrences{1, b.Time[row], b.Time[row]}
		if place := c.places.Get(key); place != nil && key != 0 {
			c.chains[*place].add(seen)
		} else {
			c.places.Put(key, len(c.chains))
			c.chains = append(c.chains, distinctChain{row, pid, seen})
		}
	}
	return c.chains
}

// countChain counts the pairs of c.chain.
func (c *collector) countChain(pid int64, seen occurrences) {
	chain := c.chain[:0]
	for _, a := range c.chain {
		if a.Mode == samples.User && a.Kind != samples.Named {
			chain = append(chain, a)
		}
	}
	if len(chain) == 0 {
		return
	}
	if pid == c.pid {
		c.close(memo.SharedTail(chain, c.previous))
	} else {
		c.close(0)
	}
	for len(c.pending) < len(chain) {
		c.pending = append(c.pending, never)
	}
	c.pending[len(chain)-1].add(seen)
	c.pid, c.chain, c.previous = pid, c.previous, chain
}

// close counts the pairs of the previous chain, but for some outermost ones.
func (c *collector) close(kept int) {
	seen := never
	for i := range len(c.pending) - kept {
		seen.add(c.pending[len(c.pending)-1-i])
		p := pair{pid: c.pid, inner: c.previous[i].Raw, isLeaf: c.previous[i].Kind == samples.Exact, occurrences: seen}
		if i+1 < len(c.previous) && c.previous[i+1].Kind == samples.Return {
			p.outer = c.previous[i+1].Raw
		}
		key := p.key()
		if slot := &c.recent[memo.Place(key, len(c.recent))]; slot.key == key && slot.count > 0 {
			slot.add(seen)
		} else {
			c.flush(slot)
			*slot = keyedPair{key, p}
		}
	}
	c.pending = c.pending[:kept]
	if kept > 0 {
		c.pending[kept-1].add(seen)
	}
}

func (c *collector) flush(p *keyedPair) {
	if p.count > 0 {
		c.evidence.add(p.key, &p.pair)
	}
}
