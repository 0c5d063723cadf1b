package visitors

import (
	"slices"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/fixups"
	"github.com/stackmend/stackmend/samples"
)

// Input is one input, as visitors see it.
type Input struct {
	Source *samples.Source
	// Code is the input's code index, and Code.Table interns its frames.
	Code *codeindex.Index
	// Batches reads all of the input once more, as it was sampled, and calls visit on several
	// goroutines at once. A visitor should put that off until a step needs the result.
	Batches func(visit func(*samples.Batch))

	repairs *fixups.Mender
}

// mender returns what the built-in repairs share, so that each piece of code is read once.
func (in *Input) mender() *fixups.Mender {
	if in.repairs == nil {
		in.repairs = fixups.NewMender(in.Code, in.Source.Arch)
	}
	return in.repairs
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
