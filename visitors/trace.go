package visitors

import "github.com/stackmend/stackmend/samples"

// Trace is what one visitor made of one sample.
type Trace struct {
	// Item is the visitor's position in the chain.
	Item int
	// Before and After are the sample's stacks. After is nil if the visitor dropped the sample.
	Before, After []*samples.Frame
	Outcomes      []Outcome
	Evidence      []string
}

// Trace runs the chain on one sample, step by step, and returns the stack as it was sampled and
// what each visitor did. It counts nothing.
func (r *Run) Trace(sample *samples.Sample) (sampled []*samples.Frame, traces []Trace) {
	b := &samples.Batch{Source: r.input.Source}
	b.Append(sample)
	w := r.newWorker()
	w.resolve(b, segment{})
	sampled = b.AppendFrames(nil, 0)
	for i, s := range r.steps {
		if len(traces) == 0 || traces[len(traces)-1].Item != s.item {
			traces = append(traces, Trace{Item: s.item, Before: b.AppendFrames(nil, 0)})
		}
		w.trace = &traces[len(traces)-1]
		switch {
		case s.Stack != nil:
			b.Stack[0] = w.compute(b, 0, segment{uint16(i), uint16(i + 1)}, w.stacks.Add).stack
		case s.visitsSamplesOf(b):
			w.visitSample(b, 0, s)
		}
		if w.trace.After = nil; b.Stack[0] == none {
			break
		}
		w.trace.After = b.AppendFrames(nil, 0)
	}
	return sampled, traces
}
