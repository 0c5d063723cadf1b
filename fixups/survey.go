package fixups

import (
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/parallel"
	"github.com/stackmend/stackmend/samples"
)

// Batches reads all the samples of an input, and calls visit on any goroutines.
type Batches func(visit func(*samples.Batch))

// link is a frame of a chain as it was sampled, and the next one or nil.
type link struct {
	frame, next *samples.Frame
	site        *program.Site
}

// survey shows note every link in an input, at least once, and one at a time.
func survey(code *program.Program, batches Batches, note func(link)) {
	var noting sync.Mutex
	var surveyors parallel.Pool[surveyor]
	batches(func(b *samples.Batch) {
		s := surveyors.Take(func() *surveyor { return &surveyor{code: code, view: code.View()} })
		defer surveyors.Return(s)
		s.scan(b)
		noting.Lock()
		defer noting.Unlock()
		for _, l := range s.found {
			note(l)
		}
	})
}

// surveyor finds the links in one batch after another, passing over most that it has met before.
type surveyor struct {
	code  *program.Program
	view  *codeindex.View
	chain []samples.Address
	found []link
	// chains has the span of time for which the links of a process's chain are known.
	chains memo.Recent[codeindex.Span]
	links  memo.Recent[struct{}]
}

func (s *surveyor) scan(b *samples.Batch) {
	s.found = s.found[:0]
	for row, hash := range b.ChainHash {
		s.view.AtRow(b, row)
		key := memo.Key(uint64(s.view.Process().ID()), hash)
		if known := s.chains.Get(key); known == nil || !known.Contains(b.Time[row]) {
			s.chain, _ = b.AppendChain(s.chain[:0], row)
			s.scanChain()
			s.chains.Put(key, s.view.Holds())
		}
	}
}

func (s *surveyor) scanChain() {
	frames, fresh := s.view.Chain(s.chain)
	for i, f := range frames[:fresh] {
		var next *samples.Frame
		key := uint64(f.ID()) + 1
		if i+1 < len(frames) {
			next = frames[i+1]
			key |= uint64(next.ID()+1) << 32
		}
		if s.links.Get(key) == nil {
			s.links.Put(key, struct{}{})
			s.found = append(s.found, link{f, next, s.code.Site(f)}) // analyses the code, on all cores
		}
	}
}
