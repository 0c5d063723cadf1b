package fixups

import (
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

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

	// recent has the pairs that were counted last, each at the place that its addresses give.
	// It grows while it misses often.
	recent []pair
	misses int
}

type distinctChain struct {
	row int
	pid int64
	occurrences
}

// Observe shows the mender a batch as it was sampled. [Mender.MendGaps] draws on what other samples
// show, so all batches of the input must be observed before it runs, in any order.
func (m *Mender) Observe(b *samples.Batch) {
	c := m.evidence.collectors.Take(func() *collector { return &collector{evidence: &m.evidence} })
	defer m.evidence.collectors.Return(c)
	const fewestRecent, mostRecent = 1 << 10, 1 << 15
	if c.misses >= 4*len(c.recent) && len(c.recent) < mostRecent {
		c.flush()
		c.recent, c.misses = make([]pair, min(max(4*len(c.recent), fewestRecent), mostRecent)), 0
	}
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
		inner, outer := c.previous[i], uint64(0)
		if i+1 < len(c.previous) && c.previous[i+1].Kind == samples.Return {
			outer = c.previous[i+1].Raw
		}
		isLeaf := inner.Kind == samples.Exact
		p := &c.recent[memo.Place(inner.Raw<<20^outer, len(c.recent))]
		if p.inner != inner.Raw || p.outer != outer || p.pid != c.pid || p.isLeaf != isLeaf || p.count == 0 {
			c.evidence.add(p)
			c.misses++
			*p = pair{c.pid, inner.Raw, outer, isLeaf, never}
		}
		p.add(seen)
	}
	c.pending = c.pending[:kept]
	if kept > 0 {
		c.pending[kept-1].add(seen)
	}
}

// flush hands the counts of the recent pairs on.
func (c *collector) flush() {
	for i := range c.recent {
		c.evidence.add(&c.recent[i])
	}
}
