package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/naming"
	"github.com/stackmend/stackmend/internal/engine/report"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// Choice is the root package's.
type Choice struct {
	Match func(number int64, s *samples.Sample, mended []*samples.Frame) bool
	Limit int
}

// Explain runs the chain over an input, and traces the chosen samples.
func Explain(ctx context.Context, in ingest.Input, cfg *config.Config, choice Choice) ([]visitors.Explanation, *export.Report, error) {
	library, err := OpenLibrary(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	defer library.Close()
	jobs, sums := startJobs(ctx, in, cfg, library), report.NewSums(cfg)
	defer jobs[len(jobs)-1].close()
	var explanations []visitors.Explanation
	for _, j := range jobs {
		picks, err := j.explain(ctx, choice)
		if err != nil {
			return nil, nil, err
		}
		j.addTo(sums)
		explanations = append(explanations, picks...)
	}
	return explanations, sums.Report(), nil
}

func (j *job) explain(ctx context.Context, choice Choice) ([]visitors.Explanation, error) {
	if j.err != nil {
		return nil, j.err
	}
	picker := &picker{job: j, choice: choice, repairs: map[repair]*visitors.Explanation{}}
	for chunk := range j.rec.Chunks {
		free, err := j.read(chunk, picker.look)
		free()
		err = cmp.Or(err, context.Cause(ctx))
		if err != nil {
			return nil, err
		}
	}
	explanations := picker.picks()
	for i := range explanations {
		j.trace(&explanations[i])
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

	chosen  []visitors.Explanation
	repairs map[repair]*visitors.Explanation
}

// repair is the innermost frame that the chain put in or took the name from, with its callee. A
// placeholder stands for a stack that has no other. It is zero for a stack with none.
type repair struct {
	callee, function string
	origin           samples.Origin
}

func (p *picker) look(b *samples.Batch) {
	if len(p.chosen) >= p.choice.Limit {
		p.job.visit(b) // for the report
		return
	}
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
	p.job.visit(&p.one)
	if p.one.Len() == 0 {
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
	i := slices.IndexFunc(stack, func(f *samples.Frame) bool {
		return f.Stale || f.Origin != samples.Sampled && f.HasAddress()
	})
	if i < 0 {
		i = slices.IndexFunc(stack, func(f *samples.Frame) bool { return f.Origin == samples.Gap })
	}
	if i >= 0 {
		r.function, r.origin = stack[i].Function(), stack[i].Origin
	}
	if i > 0 {
		r.callee = stack[i-1].Function()
	}
	return r
}

func (p *picker) copyOf(s *samples.Sample) visitors.Explanation {
	e := visitors.Explanation{Sample: *s, Number: p.next}
	e.Sample.Chain, e.Sample.StackBytes = slices.Clone(s.Chain), bytes.Clone(s.StackBytes)
	e.Sample.Registers.Values = slices.Clone(s.Registers.Values)
	return e
}

func (p *picker) picks() []visitors.Explanation {
	// Placeholders are shown only where nothing was repaired.
	var repaired, marked []*visitors.Explanation
	for r, e := range p.repairs {
		if r.origin == samples.Gap {
			marked = append(marked, e)
		} else {
			repaired = append(repaired, e)
		}
	}
	if len(repaired) == 0 {
		repaired = marked
	}
	slices.SortFunc(repaired, func(a, b *visitors.Explanation) int {
		return cmp.Or(cmp.Compare(b.Alike, a.Alike), cmp.Compare(a.Number, b.Number))
	})
	for _, e := range repaired[:min(len(repaired), p.choice.Limit)] {
		p.chosen = append(p.chosen, *e)
	}
	return p.chosen
}

func (j *job) trace(e *visitors.Explanation) {
	e.Sampled, e.Traces = j.run.Trace(&e.Sample)
	e.Sample.StackBytes, e.Names = nil, map[*samples.Frame][]samples.Line{}
	frames := slices.Clone(e.Sampled)
	for _, t := range e.Traces {
		frames = append(frames, t.After...)
	}
	namer := naming.Namer{Code: j.code}
	for _, f := range frames {
		named := namer.Named(f)
		e.Names[f] = named.Shown()
	}
}
