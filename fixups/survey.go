package fixups

import (
	"slices"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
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
			idle = append(idle, &surveyor{code: code, view: code.View()})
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
	// met is a direct-mapped set of links, each as its frames' ids plus one.
	met [1 << 16]uint64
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
		s.scanChain(chain, len(chain)-sharedRoot(chain, lastChain))
		last.holds, lastChain = last.holds.Intersect(s.view.Holds()), chain
		s.scanned[id] = last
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

// scanChain finds the links of a chain's first n addresses.
func (s *surveyor) scanChain(chain []samples.Address, n int) {
	const goldenRatio = 0x9e3779b97f4a7c15
	var next *samples.Frame
	if 0 < n && n < len(chain) {
		next = s.view.Frame(chain[n], samples.Sampled)
	}
	for i := n - 1; i >= 0 && chain[i].Mode == samples.User; i-- {
		frame := s.view.Frame(chain[i], samples.Sampled)
		key := (uint64(frame.ID()) + 1) << 32
		if next != nil {
			key |= uint64(next.ID()) + 1
		}
		if slot := &s.met[key*goldenRatio>>48]; *slot != key {
			s.code.Site(frame) // analyses the code here, on all cores
			*slot, s.found = key, append(s.found, link{frame, next})
		}
		next = frame
	}
}
