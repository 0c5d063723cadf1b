package visitors

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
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
	reported []outcomeID
	dropped  bool
	ids      map[Outcome]outcomeID
	trace    *Trace
}

type recentResult struct {
	key    resultKey
	result *result
}

func newWorker(r *Run) *worker {
	w := &worker{run: r, view: r.input.Code.View(), ids: map[Outcome]outcomeID{}}
	w.stack.Visit = Visit{w.view, w}
	w.sample.Visit = w.stack.Visit
	return w
}

func (w *worker) record(verdict Verdict, text string) {
	if w.dropped {
		return
	}
	outcome := Outcome{w.item, verdict, text}
	id, ok := w.ids[outcome]
	if !ok {
		id = w.run.outcomes.id(outcome)
		w.ids[outcome] = id
	}
	if !slices.Contains(w.reported, id) {
		w.reported = append(w.reported, id)
		if w.trace != nil {
			w.trace.Outcomes = append(w.trace.Outcomes, outcome)
		}
	}
	w.dropped = verdict == Dropped
}

func (w *worker) moveTo(b *samples.Batch, row int) {
	pid := codeindex.EveryProcess
	if b.Has[row]&samples.HasPID != 0 {
		pid = b.PID[row]
	}
	w.view.At(pid, b.Time[row])
}

// resolve turns each row's raw chain into a stack, by way of the run's first segment.
func (w *worker) resolve(b *samples.Batch, first segment) {
	b.Stack = slices.Grow(b.Stack[:0], b.Len())[:b.Len()]
	b.Names = slices.Grow(b.Names[:0], b.Len())[:b.Len()]
	w.forgetRecent(b)
	for row, chain := range b.Chain {
		w.moveTo(b, row)
		b.Names[row] = w.view.Names(b.TID[row])
		w.apply(b, row, resultKey{
			chain: b.Chains.Digest(chain), cut: b.Has[row]&samples.HasCutChain != 0,
			process: w.view.Process(), segment: first,
		})
	}
	w.removeDropped(b)
}

func (w *worker) visitStacks(b *samples.Batch, s segment) {
	if !slices.ContainsFunc(w.run.steps[s.from:s.to], func(s step) bool { return s.Stack != nil }) {
		return
	}
	for row, stack := range b.Stack {
		w.moveTo(b, row)
		w.apply(b, row, resultKey{stack: stack, process: w.view.Process(), segment: s})
	}
	w.removeDropped(b)
}

func (w *worker) visitSamples(b *samples.Batch, s step) {
	for row := range b.Len() {
		w.moveTo(b, row)
		w.visitSample(b, row, s)
		w.count(b, row, w.reported)
	}
	w.removeDropped(b)
}

func (w *worker) visitSample(b *samples.Batch, row int, s step) {
	w.item, w.reported, w.dropped = s.item, w.reported[:0], false
	w.sample.Batch, w.sample.Row = b, row
	if s.Sample(&w.sample); w.dropped {
		b.Stack[row] = nil
	}
}

// apply gives a row the result of a segment, computing it only if no result holds at its time.
func (w *worker) apply(b *samples.Batch, row int, key resultKey) {
	recent, time := &w.recent[b.Chain[row]], b.Time[row]
	if recent.key != key || !recent.result.holds.Contains(time) {
		found := w.run.results.Load(key)
		if found == nil || !found.holds.Contains(time) {
			found = w.compute(b, row, key)
			w.run.results.Store(key, found)
		}
		*recent = recentResult{key, found}
	}
	b.Stack[row] = recent.result.stack
	w.count(b, row, recent.result.outcomes)
}

func (w *worker) compute(b *samples.Batch, row int, key resultKey) *result {
	frames := w.stack.Frames[:0]
	if key.stack != nil {
		frames = key.stack.AppendFrames(frames)
	} else {
		for _, address := range b.Chains.Addresses(b.Chain[row]) {
			frames = append(frames, w.view.Frame(address, samples.Sampled))
		}
		if key.cut {
			frames = append(frames, w.run.truncated)
		}
	}
	w.stack.Frames, w.reported, w.dropped = frames, w.reported[:0], false
	for _, s := range w.run.steps[key.segment.from:key.segment.to] {
		if s.Stack != nil && !w.dropped && len(w.stack.Frames) > 0 {
			w.item = s.item
			s.Stack(&w.stack)
		}
	}
	computed := &result{outcomes: slices.Clone(w.reported), holds: w.view.Holds()}
	if !w.dropped {
		computed.stack = w.run.intern(w.stack.Frames)
	}
	return computed
}

func (w *worker) count(b *samples.Batch, row int, outcomes []outcomeID) {
	for _, id := range outcomes {
		w.totals.add(b.Event[row], id, 1, b.Weight[row])
	}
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
