package chain

import (
	"fmt"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/parallel"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// noFrames names the placeholder of a sample that has lost all its frames, and keeps its weight.
const noFrames = "[no frames]"

// Run is a chain at work on one input.
type Run struct {
	input    *visitors.Input
	table    *samples.Table
	steps    []step
	evidence []func(*samples.Batch)
	// tooDeep and noCallers end the chains that the sampler has cut.
	tooDeep, noCallers *samples.Frame
	// results are by what went in: a raw chain or a stack, a process, and a segment.
	results  memo.Timed[codeindex.Span, result]
	outcomes outcomes
	workers  parallel.Pool[worker]
}

type step struct {
	visitors.Step
	// item is the visitor's position in the chain.
	item int
	// onCopies is set for a visitor of the user's own, which works on copies of the frames.
	onCopies bool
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

// Start readies a chain for an input.
func Start(c visitors.Chain, in *visitors.Input) (*Run, error) {
	r := &Run{input: in, table: in.Code.Table}
	r.tooDeep, r.noCallers = r.placeholder(samples.Truncated, samples.DepthLimit), r.placeholder(samples.Truncated, samples.NoCallers)
	r.outcomes.sets = []setNode{{}}
	for i, item := range c {
		if item.Visitor == nil {
			return nil, fmt.Errorf("item %d of the chain, %q, has no Visitor", i+1, item.Name)
		}
		for _, s := range item.Visitor.Steps(in) {
			switch {
			case !hasOneKind(s):
				return nil, fmt.Errorf("visitor %s: a step must set exactly one of Stack, Sample and Evidence", item.Name)
			case s.Evidence != nil:
				r.evidence = append(r.evidence, s.Evidence)
			default:
				r.steps = append(r.steps, step{s, i, !isBuiltin(item.Visitor)})
			}
		}
	}
	return r, nil
}

func (r *Run) placeholder(name string, why samples.Doubt) *samples.Frame {
	return r.table.Frame(samples.Frame{Origin: samples.Gap, Doubt: why, Lines: []samples.Line{{Function: name}}})
}

func hasOneKind(s visitors.Step) bool {
	kinds := 0
	for _, isSet := range []bool{s.Stack != nil, s.Sample != nil, s.Evidence != nil} {
		if isSet {
			kinds++
		}
	}
	return kinds == 1
}

// WantsEvidence reports whether every batch must be shown to [Run.Gather] before any is visited.
func (r *Run) WantsEvidence() bool { return len(r.evidence) > 0 }

// Gather shows a batch to the evidence steps. Many goroutines may call it at once.
func (r *Run) Gather(b *samples.Batch) {
	for _, see := range r.evidence {
		see(b)
	}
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
		w.visitSamples(b, &r.steps[done.to])
		done = segmentFrom(int(done.to) + 1)
		w.visitStacks(b, done)
	}
}
