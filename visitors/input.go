package visitors

import (
	"slices"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// Input is one input, as visitors see it.
type Input struct {
	Source *samples.Source
	// Code is the input's code index, and Code.Table interns its frames.
	Code *codeindex.Index
	// Batches reads all of the input once more, and calls visit on several goroutines at once.
	Batches func(visit func(*samples.Batch))
}

// Survey calls visit for each distinct stack of the input as it was sampled, before any visitor
// has changed or dropped one. Calls come from several goroutines, in no order, and may repeat. It
// reads the input once more, so a visitor should put it off until a step needs the result.
func (in *Input) Survey(visit func(*Stack)) {
	run := Chain{{Visitor: surveyor(visit)}}.Start(in)
	in.Batches(run.Visit)
}

type surveyor func(*Stack)

func (visit surveyor) Steps(*Input) []Step {
	return []Step{{Stack: func(s *Stack) {
		visit(s)
		s.Drop("") // spares the table a stack that nobody will read
	}}}
}

// firstTime returns the time of the earliest sample.
func (in *Input) firstTime() int64 {
	var mu sync.Mutex
	first := codeindex.Always.Until
	in.Batches(func(b *samples.Batch) {
		if b.Len() > 0 {
			mu.Lock()
			defer mu.Unlock()
			first = min(first, slices.Min(b.Time))
		}
	})
	return first
}
