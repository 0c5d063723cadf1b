package visitors

import (
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// NoFrames names the placeholder of a sample that has lost all its frames, and keeps its weight.
const NoFrames = "[no frames]"

// Run is a chain at work on one input.
type Run struct {
	input     *Input
	table     *samples.Table
	steps     []step
	truncated *samples.Frame
	// results are by the digest of what went in: a raw chain or a stack, a process, and a segment.
	results  memo.Map[samples.Digest, result]
	outcomes outcomes

	mu   sync.Mutex
	idle []*worker
}

type step struct {
	Step
	// item is the visitor's position in the chain.
	item int
}

func (s step) visitsSamplesOf(b *samples.Batch) bool {
	return s.Sample != nil && (s.Wants == nil || s.Wants(b))
}

// segment is a stretch of a run's steps in which no sample step wants the batch at hand, so that
// its result can be remembered as one.
type segment struct{ from, to uint16 }

// result is what a segment made of a stack. It has no pointers, which spares the garbage
// collector the largest table of a run. Its zero value holds at no time.
type result struct {
	// holds is the span in which all the code that was looked up stays the same.
	holds codeindex.Span
	// stack is dropped if the sample is.
	stack    samples.StackID
	outcomes outcomeSet
}

// maxResults keeps the rare stacks of a very long recording from being held twice.
const maxResults = 500_000

const dropped = ^samples.StackID(0)

// Start readies the chain for an input.
func (c Chain) Start(in *Input) *Run {
	r := &Run{input: in, table: in.Code.Table, truncated: in.Code.Table.Gap(samples.Truncated)}
	r.results.Limit = maxResults
	r.outcomes.sets = []setNode{{}}
	for i, item := range c {
		for _, s := range item.Visitor.Steps(in) {
			r.steps = append(r.steps, step{s, i})
		}
	}
	return r
}

// Visit fills a batch's Stack and Names columns, and removes the rows that visitors drop. Many
// goroutines may call it at once.
func (r *Run) Visit(b *samples.Batch) {
	w := r.takeWorker()
	defer r.returnWorker(w)

	segmentFrom := func(from int) segment {
		to := from
		for to < len(r.steps) && !r.steps[to].visitsSamplesOf(b) {
			to++
		}
		return segment{uint16(from), uint16(to)}
	}
	done := segmentFrom(0)
	w.resolve(b, done)
	for int(done.to) < len(r.steps) {
		w.visitSamples(b, r.steps[done.to])
		done = segmentFrom(int(done.to) + 1)
		w.visitStacks(b, done)
	}
}

func (r *Run) intern(frames []*samples.Frame) samples.StackID {
	if len(frames) == 0 {
		frames = []*samples.Frame{r.table.Gap(NoFrames)}
	}
	return r.table.Intern(frames)
}

func (r *Run) takeWorker() *worker {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.idle) == 0 {
		return newWorker(r)
	}
	w := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	return w
}

func (r *Run) returnWorker(w *worker) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, w)
}
