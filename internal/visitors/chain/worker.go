package chain

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// worker holds one goroutine's scratch space and counts.
type worker struct {
	run      *Run
	view     *codeindex.View
	addStack func(frames []*samples.Frame, mayRecur bool) samples.StackID
	stack    visitors.Stack
	sample   visitors.Sample
	copies   copies
	totals   totals

	chain   []samples.Address
	keys    []uint64
	kept    []int
	adopted []*samples.Frame

	// step is the one at work. What it reports goes to reported and dropped.
	step     *step
	reported outcomeSet
	dropped  bool
	// successors holds, by set, the sets that this worker has made of it.
	successors [][]successor
	trace      *visitors.Trace
}

func (r *Run) newWorker() *worker {
	w := &worker{run: r, view: r.input.Code.View(), addStack: r.table.StackAdder(), totals: make(totals, len(r.input.Source.Events))}
	w.copies.table = r.table
	w.stack = visitors.Stack{Code: w.view, Journal: w}
	w.sample = visitors.Sample{Code: w.view, Frames: w.sampleFrames, SetFrames: w.setSampleFrames, Journal: w}
	return w
}

// resolve turns each row's raw chain into a stack, by way of the run's first segment.
func (w *worker) resolve(b *samples.Batch, first segment) {
	b.Table = w.run.table
	b.Stack = slices.Grow(b.Stack[:0], b.Len())[:b.Len()]
	hasNames := len(b.Names) == b.Len()
	b.Names = slices.Grow(b.Names[:0], b.Len())[:b.Len()]
	w.keys = slices.Grow(w.keys[:0], b.Len())
	for row, hash := range b.ChainHash {
		w.view.AtRow(b, row)
		b.Stack[row] = none
		if !hasNames {
			b.Names[row] = w.view.Names(b.TID[row])
		}
		w.keys = append(w.keys, w.key(first, hash))
	}
	w.apply(b, first)
}

func (w *worker) visitStacks(b *samples.Batch, s segment) {
	if !slices.ContainsFunc(w.run.steps[s.from:s.to], func(s step) bool { return s.Stack != nil }) {
		return
	}
	w.keys = w.keys[:0]
	for row, stack := range b.Stack {
		w.view.AtRow(b, row)
		w.keys = append(w.keys, w.key(s, uint64(stack)))
	}
	w.apply(b, s)
}

func (w *worker) visitSamples(b *samples.Batch, s *step) {
	for row := range b.Len() {
		w.view.AtRow(b, row)
		w.visitSample(b, row, s)
		w.totals.add(b.Event[row], w.reported, b.Count(row), b.Weight[row])
	}
	w.removeDropped(b)
}

func (w *worker) visitSample(b *samples.Batch, row int, s *step) {
	w.step, w.reported, w.dropped = s, 0, false
	w.sample.Batch, w.sample.Row = b, row
	s.Sample(&w.sample)
	w.copies.takeBack()
	if w.dropped {
		b.Stack[row] = none
	}
}

func (w *worker) sampleFrames() []*samples.Frame {
	w.stack.Frames = w.sample.Batch.AppendFrames(w.stack.Frames[:0], w.sample.Row)
	if w.step.onCopies {
		w.copies.lend(w.stack.Frames)
	}
	return w.stack.Frames
}

func (w *worker) setSampleFrames(frames []*samples.Frame) {
	if w.step.onCopies {
		w.adopted = w.copies.adopt(w.adopted[:0], frames)
		frames = w.adopted
	}
	w.sample.Batch.Stack[w.sample.Row] = w.addStack(w.orPlaceholder(frames), true)
}

func (w *worker) visitStack(s *step) {
	w.step = s
	if !s.onCopies {
		s.Stack(&w.stack)
		return
	}
	scratch := w.stack.Frames // the step may put a list of its own in its place
	w.copies.lend(scratch)
	s.Stack(&w.stack)
	w.adopted = w.copies.adopt(w.adopted[:0], w.stack.Frames)
	w.stack.Frames = append(scratch[:0], w.adopted...)
	w.copies.takeBack()
}

// key identifies the work of a segment on a chain or a stack in the view's process.
func (w *worker) key(s segment, input uint64) uint64 {
	return memo.Key(memo.Key(uint64(s.from)<<16|uint64(s.to), uint64(w.view.ProcessID())), input)
}

// apply gives each row the result of its key, computing it only if none holds at the row's time.
func (w *worker) apply(b *samples.Batch, s segment) {
	results := &w.run.results
	for row, key := range w.keys {
		r, _, found := results.Get(key, b.Time[row])
		if !found {
			w.view.AtRow(b, row)
			// Samples that are out of order may ask for one result over and over.
			r = w.compute(b, row, s, results.Has(key))
			results.Put(key, r, w.view.Holds())
		}
		b.Stack[row] = r.stack
		w.totals.add(b.Event[row], r.outcomes, b.Count(row), b.Weight[row])
	}
	w.removeDropped(b)
}

func (w *worker) compute(b *samples.Batch, row int, s segment, mayRecur bool) result {
	w.stack.Frames, w.reported, w.dropped = w.appendFrames(w.stack.Frames[:0], b, row), 0, false
	for i := s.from; i < s.to && !w.dropped && len(w.stack.Frames) > 0; i++ {
		if step := &w.run.steps[i]; step.Stack != nil {
			w.visitStack(step)
		}
	}
	if w.dropped {
		return result{none, w.reported}
	}
	return result{w.addStack(w.orPlaceholder(w.stack.Frames), mayRecur), w.reported}
}

// appendFrames appends a row's stack or, while it has none, the frames of its chain.
func (w *worker) appendFrames(frames []*samples.Frame, b *samples.Batch, row int) []*samples.Frame {
	if b.Stack[row] != none {
		return b.AppendFrames(frames, row)
	}
	var isCut bool
	w.chain, isCut = b.AppendChain(w.chain[:0], row)
	frames = w.view.AppendChain(frames, w.chain)
	switch last := len(w.chain) - 1; {
	case !isCut:
		return frames
	case last == 0 || w.chain[last].Kind == samples.Exact:
		return append(frames, w.run.noCallers)
	}
	return append(frames, w.run.tooDeep)
}

func (w *worker) orPlaceholder(frames []*samples.Frame) []*samples.Frame {
	if len(frames) == 0 {
		return []*samples.Frame{w.run.placeholder(noFrames, samples.NoDoubt)}
	}
	return frames
}

func (w *worker) removeDropped(b *samples.Batch) {
	if !slices.Contains(b.Stack, none) {
		return
	}
	w.kept = w.kept[:0]
	for row, stack := range b.Stack {
		if stack != none {
			w.kept = append(w.kept, row)
		}
	}
	b.Keep(w.kept)
}
