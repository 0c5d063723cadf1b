package visitors

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// worker holds one goroutine's scratch space and counts.
type worker struct {
	run    *Run
	view   *codeindex.View
	stack  Stack
	sample Sample
	totals totals

	// recent holds the last result for each chain of the batch, which spares most rows a visit
	// to the shared table.
	recent []recentResult
	kept   []int

	// item is the visitor at work. What it reports goes to reported and dropped.
	item     int
	reported outcomeSet
	dropped  bool
	// successors holds, by set, the sets that this worker has made of it.
	successors [][]successor
	trace      *Trace
}

type recentResult struct {
	key samples.Digest
	result
}

type successor struct {
	outcome Outcome
	set     outcomeSet
}

func newWorker(r *Run) *worker {
	w := &worker{run: r, view: r.input.Code.View(), totals: make(totals, len(r.input.Source.Events))}
	w.stack.Visit = Visit{w.view, w}
	w.sample.Visit = w.stack.Visit
	return w
}

func (w *worker) record(verdict Verdict, text string) {
	if w.dropped {
		return
	}
	outcome := Outcome{w.item, verdict, text}
	if w.trace != nil && !slices.Contains(w.trace.Outcomes, outcome) {
		w.trace.Outcomes = append(w.trace.Outcomes, outcome)
	}
	w.reported, w.dropped = w.with(w.reported, outcome), verdict == Dropped
}

func (w *worker) with(set outcomeSet, outcome Outcome) outcomeSet {
	for len(w.successors) <= int(set) {
		w.successors = append(w.successors, nil)
	}
	for _, known := range w.successors[set] {
		if known.outcome == outcome {
			return known.set
		}
	}
	larger := w.run.outcomes.with(set, outcome)
	w.successors[set] = append(w.successors[set], successor{outcome, larger})
	return larger
}

// resolve turns each row's raw chain into a stack, by way of the run's first segment.
func (w *worker) resolve(b *samples.Batch, first segment) {
	b.Stack = slices.Grow(b.Stack[:0], b.Len())[:b.Len()]
	b.Names = slices.Grow(b.Names[:0], b.Len())[:b.Len()]
	clear(b.Stack)
	w.forgetRecent(b)
	for row := range b.Len() {
		w.view.AtRow(b, row)
		b.Names[row] = w.view.Names(b.TID[row])
		w.apply(b, row, first)
	}
	w.removeDropped(b)
}

func (w *worker) visitStacks(b *samples.Batch, s segment) {
	if !slices.ContainsFunc(w.run.steps[s.from:s.to], func(s step) bool { return s.Stack != nil }) {
		return
	}
	for row := range b.Len() {
		w.view.AtRow(b, row)
		w.apply(b, row, s)
	}
	w.removeDropped(b)
}

func (w *worker) visitSamples(b *samples.Batch, s step) {
	for row := range b.Len() {
		w.view.AtRow(b, row)
		w.visitSample(b, row, s)
		w.totals.add(b.Event[row], w.reported, b.Weight[row])
	}
	w.removeDropped(b)
}

func (w *worker) visitSample(b *samples.Batch, row int, s step) {
	w.item, w.reported, w.dropped = s.item, 0, false
	w.sample.Batch, w.sample.Row = b, row
	if s.Sample(&w.sample); w.dropped {
		b.Stack[row] = nil
	}
}

// key identifies what goes into a segment: the view's process, and a row's stack or, while it has
// none, its chain.
func (w *worker) key(b *samples.Batch, row int, s segment) samples.Digest {
	context := uint64(w.view.Process().ID())<<32 | uint64(s.from)<<16 | uint64(s.to)
	if stack := b.Stack[row]; stack != nil {
		return samples.Digest{}.With(uint64(stack.ID()), context)
	}
	return b.Chains.Digest(b.Chain[row]).With(uint64(b.Has[row]&samples.HasCutChain), context)
}

// warm readies the results of the next rows, in the hope that they are of the view's process too.
func (w *worker) warm(b *samples.Batch, from int, s segment) {
	keys := make([]samples.Digest, 0, memo.WarmKeys)
	for row := from; row < min(from+memo.WarmKeys, b.Len()); row++ {
		if key := w.key(b, row, s); key != w.recent[b.Chain[row]].key {
			keys = append(keys, key)
		}
	}
	w.run.results.Warm(keys)
}

// apply gives a row the result of a segment, computing it only if no result holds at its time.
func (w *worker) apply(b *samples.Batch, row int, s segment) {
	if row%memo.WarmKeys == 0 {
		w.warm(b, row, s)
	}
	key, recent, time := w.key(b, row, s), &w.recent[b.Chain[row]], b.Time[row]
	if recent.key != key || !recent.holds.Contains(time) {
		if *recent = (recentResult{key, w.run.results.Load(key)}); !recent.holds.Contains(time) {
			recent.result = w.compute(b, row, s)
			w.run.results.Store(key, recent.result)
		}
	}
	b.Stack[row] = w.stackOf(recent.result)
	w.totals.add(b.Event[row], recent.outcomes, b.Weight[row])
}

func (w *worker) stackOf(r result) *samples.Stack {
	if r.stack == dropped {
		return nil
	}
	return w.run.table.Stack(r.stack)
}

func (w *worker) compute(b *samples.Batch, row int, s segment) result {
	w.stack.Frames, w.reported, w.dropped = w.appendFrames(w.stack.Frames[:0], b, row), 0, false
	for _, step := range w.run.steps[s.from:s.to] {
		if step.Stack != nil && !w.dropped && len(w.stack.Frames) > 0 {
			w.item = step.item
			step.Stack(&w.stack)
		}
	}
	if w.dropped {
		return result{w.view.Holds(), dropped, w.reported}
	}
	return result{w.view.Holds(), w.run.intern(w.stack.Frames), w.reported}
}

// appendFrames appends a row's stack or, while it has none, the frames of its chain.
func (w *worker) appendFrames(frames []*samples.Frame, b *samples.Batch, row int) []*samples.Frame {
	if stack := b.Stack[row]; stack != nil {
		return stack.AppendFrames(frames)
	}
	frames = w.view.AppendChain(frames, b.Chains.Addresses(b.Chain[row]))
	if b.Has[row]&samples.HasCutChain != 0 {
		frames = append(frames, w.run.truncated)
	}
	return frames
}

func (w *worker) forgetRecent(b *samples.Batch) {
	w.recent = slices.Grow(w.recent[:0], b.Chains.Len())[:b.Chains.Len()]
	clear(w.recent)
}

func (w *worker) removeDropped(b *samples.Batch) {
	if !slices.Contains(b.Stack, nil) {
		return
	}
	w.kept = w.kept[:0]
	for row, stack := range b.Stack {
		if stack != nil {
			w.kept = append(w.kept, row)
		}
	}
	b.Keep(w.kept)
}
