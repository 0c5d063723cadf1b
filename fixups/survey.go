package fixups

import (
	"slices"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Batches reads all the samples of an input, and calls visit on any goroutines.
type Batches func(visit func(*samples.Batch))

// link is a user frame of a chain as it was sampled, and the next one or nil.
type link struct{ frame, next *samples.Frame }

// survey shows note every link in an input, at least once, and one at a time.
func survey(code *codeindex.Index, batches Batches, note func(link)) {
	var mu sync.Mutex
	var idle []*surveyor
	batches(func(b *samples.Batch) {
		mu.Lock()
		if len(idle) == 0 {
			idle = append(idle, &surveyor{code: code, view: code.View(), met: memo.Table[metLink](1 << metBits)})
		}
		s := idle[len(idle)-1]
		idle = idle[:len(idle)-1]
		mu.Unlock()

		s.scan(b)

		mu.Lock()
		defer mu.Unlock()
		for _, l := range s.found {
			note(l)
		}
		idle = append(idle, s)
	})
}

// surveyor finds the links in one batch after another, passing over most that it has met before.
type surveyor struct {
	code  *codeindex.Index
	view  *codeindex.View
	found []link
	// scanned is by the batch's ChainID.
	scanned []scanned
	// met is a direct-mapped set. It goes by addresses, so that a link in it needs no frames.
	met []metLink
}

const metBits = 15

// metLink says for which span of time two addresses have made a link that was found.
type metLink struct {
	addresses
	holds codeindex.Span
}

// addresses are the two sides of a link in a process, packed to keep the set small.
type addresses struct {
	raw, nextRaw   uint64
	process        uint32
	kind, nextKind samples.Kind
	nextMode       samples.Mode
	hasNext        bool
}

// scanned says for which process and span of time a chain's links are known.
type scanned struct {
	process *codeindex.Process
	holds   codeindex.Span
}

func (s scanned) covers(process *codeindex.Process, time int64) bool {
	return s.process == process && s.holds.Contains(time)
}

func (s *surveyor) scan(b *samples.Batch) {
	s.found = s.found[:0]
	s.scanned = slices.Grow(s.scanned[:0], b.Chains.Len())[:b.Chains.Len()]
	clear(s.scanned)
	var last scanned
	var lastChain []samples.Address
	for row, id := range b.Chain {
		s.view.AtRow(b, row)
		if s.scanned[id].covers(s.view.Process(), b.Time[row]) {
			continue
		}
		if !last.covers(s.view.Process(), b.Time[row]) {
			last, lastChain = scanned{s.view.Process(), codeindex.Always}, nil
		}
		chain := b.Chains.Addresses(id)
		for i := len(chain) - sharedRoot(chain, lastChain) - 1; i >= 0 && chain[i].Mode == samples.User; i-- {
			met, isNew := s.meet(chain[i:], b.Time[row])
			if isNew {
				s.view.AtRow(b, row)
				met.holds = s.resolve(chain[i:])
			}
			last.holds = last.holds.Intersect(met.holds)
		}
		s.scanned[id], lastChain = last, chain
	}
}

// sharedRoot counts the outer addresses that two chains have in common. For samples that follow
// one another, that is most.
func sharedRoot(a, b []samples.Address) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// meet returns the place in the set of the link that a chain starts with.
func (s *surveyor) meet(chain []samples.Address, time int64) (met *metLink, isNew bool) {
	const goldenRatio = 0x9e3779b97f4a7c15
	key := addresses{raw: chain[0].Raw, kind: chain[0].Kind, process: s.view.Process().ID()}
	if len(chain) > 1 {
		key.nextRaw, key.nextKind, key.nextMode, key.hasNext = chain[1].Raw, chain[1].Kind, chain[1].Mode, true
	}
	met = &s.met[(key.raw*goldenRatio+key.nextRaw+uint64(key.process)<<32)*goldenRatio>>(64-metBits)]
	if met.addresses == key && met.holds.Contains(time) {
		return met, false
	}
	met.addresses = key
	return met, true
}

// resolve finds the link that a chain starts with, and returns for how long it holds.
func (s *surveyor) resolve(chain []samples.Address) codeindex.Span {
	l := link{frame: s.view.Frame(chain[0], samples.Sampled)}
	if len(chain) > 1 {
		l.next = s.view.Frame(chain[1], samples.Sampled)
	}
	s.code.Site(l.frame) // analyses the code here, on all cores
	s.found = append(s.found, l)
	return s.view.Holds()
}
