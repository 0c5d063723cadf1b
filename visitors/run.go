package visitors

import (
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/parallel"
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
	// results are by what went in: a raw chain or a stack, a process, and a segment.
	results  codeindex.Cache[result]
	outcomes outcomes
	workers  parallel.Pool[worker]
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

// result is what a segment made of a stack.
type result struct {
	// stack is none if the sample is dropped.
	stack    samples.StackID
	outcomes outcomeSet
}

// none is the stack of a row that has none yet, or was dropped.
const none samples.StackID = 0

// Start readies the chain for an input.
func (c Chain) Start(in *Input) *Run {
	r := &Run{input: in, table: in.Code.Table, truncated: in.Code.Table.Gap(samples.Truncated)}
	r.outcomes.sets = []setNode{{}}
	for i, item := range c {
		for _, s := range item.Visitor.Steps(in) {
			r.steps = append(r.steps, step{s, i})
		}
	}
	return r
}

// Visit gives a batch its stacks and names, and removes the rows that visitors drop. Many
// goroutines may call it at once.
func (r *Run) Visit(b *samples.Batch) {
	w := r.workers.Take(r.newWorker)
	defer r.workers.Return(w)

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
