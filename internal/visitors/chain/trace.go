package chain

import (
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// Trace runs the chain on one sample, step by step, and returns the stack as it was sampled and
// what each visitor did. It counts nothing.
func (r *Run) Trace(sample *samples.Sample) (sampled []*samples.Frame, traces []visitors.Trace) {
	b := &samples.Batch{Source: r.input.Source}
	b.Append(sample)
	w := r.newWorker()
	w.resolve(b, segment{})
	sampled = b.AppendFrames(nil, 0)
	for i, s := range r.steps {
		if len(traces) == 0 || traces[len(traces)-1].Item != s.item {
			traces = append(traces, visitors.Trace{Item: s.item, Before: b.AppendFrames(nil, 0)})
		}
		w.trace = &traces[len(traces)-1]
		switch {
		case s.Stack != nil:
			b.Stack[0] = w.compute(b, 0, segment{uint16(i), uint16(i + 1)}, false).stack
		case s.visitsSamplesOf(b):
			w.visitSample(b, 0, &s)
		}
		if b.Stack[0] == none {
			w.trace.After = nil
			break
		}
		w.trace.After = b.AppendFrames(nil, 0)
	}
	return sampled, traces
}
