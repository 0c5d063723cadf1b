package stackmend

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// Explanation follows one sample through the chain.
type Explanation struct {
	// Sample is the sample as it was taken, without its stack bytes.
	Sample samples.Sample
	// Number is its position in the input, from 0.
	Number int64
	// Alike counts the samples of the input that were repaired in the same way. It is zero for a
	// sample that was chosen.
	Alike int64
	// Sampled is its stack before any visitor, and Traces what each made of it.
	Sampled []*samples.Frame
	Traces  []visitors.Trace
	// Names holds the lines of each frame in those stacks, whether or not the chain had named it.
	Names map[*samples.Frame][]samples.Line
}

// Choice picks the samples to explain.
type Choice struct {
	// Match accepts a sample by its number, its columns, and its stack after the chain, which is
	// nil if it was dropped. If Match is nil, a sample stands for each of the most common repairs.
	Match func(number int64, s *samples.Sample, mended []*samples.Frame) bool
	// Limit is the most samples to explain.
	Limit int
}

// Explain runs the chain over an input, and traces the chosen samples.
func Explain(ctx context.Context, in Input, cfg *config.Config, choice Choice) ([]Explanation, error) {
	library := newLibrary(cfg)
	defer library.Close()
	j := startJob(in, cfg, library)
	defer j.close()
	if j.err != nil {
		return nil, j.err
	}
	picker := &picker{job: j, choice: choice, repairs: map[repair]*Explanation{}}
	for chunk := range j.rec.Chunks {
		free, err := j.read(chunk, picker.look)
		free()
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		if len(picker.chosen) >= choice.Limit {
			break
		}
	}
	explanations := picker.picks()
	for i := range explanations {
		explanations[i].trace(j.run, len(cfg.Visitors))
	}
	return explanations, nil
}

// picker keeps copies of the samples to explain.
type picker struct {
	job    *job
	choice Choice
	next   int64
	one    samples.Batch
	mended []*samples.Frame

	chosen  []Explanation
	repairs map[repair]*Explanation
}

// repair is the innermost frame that the chain put in or took the name from, with its callee.
// It is zero for a stack with none.
type repair struct {
	callee, function string
	origin           samples.Origin
}

func (p *picker) look(b *samples.Batch) {
	for row := range b.Len() {
		sample := b.Row(row)
		mended := p.mend(&sample, b.Source)
		switch {
		case p.choice.Match == nil:
			p.countRepair(&sample, mended)
		case len(p.chosen) < p.choice.Limit && p.choice.Match(p.next, &sample, mended):
			p.chosen = append(p.chosen, p.copyOf(&sample))
		}
		p.next++
	}
}

// mend visits a sample by itself, so that it cannot be mistaken for another if it is dropped.
func (p *picker) mend(sample *samples.Sample, source *samples.Source) []*samples.Frame {
	p.one.Reset()
	p.one.Source = source
	p.one.Append(sample)
	if p.job.run.Visit(&p.one); p.one.Len() == 0 {
		return nil
	}
	p.mended = p.one.AppendFrames(p.mended[:0], 0)
	return p.mended
}

func (p *picker) countRepair(sample *samples.Sample, mended []*samples.Frame) {
	r := innermostRepair(mended)
	if r == (repair{}) {
		return
	}
	if p.repairs[r] == nil {
		p.repairs[r] = new(p.copyOf(sample))
	}
	p.repairs[r].Alike++
}

func innermostRepair(stack []*samples.Frame) (r repair) {
	function := func(f *samples.Frame) string { return f.Shown()[len(f.Shown())-1].Function }
	i := slices.IndexFunc(stack, func(f *samples.Frame) bool {
		return f.Stale || f.Origin != samples.Sampled && f.Origin != samples.Label
	})
	if i >= 0 {
		r.function, r.origin = function(stack[i]), stack[i].Origin
	}
	if i > 0 {
		r.callee = function(stack[i-1])
	}
	return r
}

func (p *picker) copyOf(s *samples.Sample) Explanation {
	e := Explanation{Sample: *s, Number: p.next}
	e.Sample.Chain, e.Sample.StackBytes = slices.Clone(s.Chain), bytes.Clone(s.StackBytes)
	e.Sample.Registers.Values = slices.Clone(s.Registers.Values)
	return e
}

func (p *picker) picks() []Explanation {
	mostCommon := slices.SortedFunc(maps.Values(p.repairs), func(a, b *Explanation) int {
		return cmp.Or(cmp.Compare(b.Alike, a.Alike), cmp.Compare(a.Number, b.Number))
	})
	for _, e := range mostCommon[:min(len(mostCommon), p.choice.Limit)] {
		p.chosen = append(p.chosen, *e)
	}
	return p.chosen
}

func (e *Explanation) trace(run *visitors.Run, configured int) {
	e.Sampled, e.Traces = run.Trace(&e.Sample)
	e.Traces = slices.DeleteFunc(e.Traces, func(t visitors.Trace) bool { return t.Item >= configured })
	e.Sample.StackBytes, e.Names = nil, map[*samples.Frame][]samples.Line{}
	frames := slices.Clone(e.Sampled)
	for _, t := range e.Traces {
		frames = append(frames, t.After...)
	}
	for _, f := range frames {
		named := *f
		if len(f.Lines) == 0 {
			named.Lines = visitors.Name(f, false)
		}
		e.Names[f] = named.Shown()
	}
}
