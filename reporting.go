package stackmend

import (
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

type unnamedKey struct{ module, buildID, reason string }

func newReport(chain visitors.Chain) *Report {
	r := &Report{
		Outputs: []string{}, Events: []*EventReport{}, Visitors: []*VisitorReport{}, Unnamed: []*UnnamedModule{},
		LeftOut: append([]string{}, chain.LeftOut()...),
	}
	for _, item := range chain {
		r.Visitors = append(r.Visitors, &VisitorReport{item.Name, []*OutcomeReport{}})
	}
	if chain.Has("symbolize") {
		r.unnamed = map[unnamedKey]*UnnamedModule{}
	}
	return r
}

// add counts a job that has ended.
func (r *Report) add(j *job) {
	if j.err != nil {
		r.Inputs = append(r.Inputs, InputReport{Name: j.name, Error: j.err.Error()})
		return
	}
	source := &j.rec.Source
	r.Inputs = append(r.Inputs, InputReport{
		Name: j.name, Samples: j.census.samplesRead(), Warnings: j.rec.Warnings,
		LostSamples: source.LostSamples, LostRecords: source.LostRecords,
	})
	known := &flaws{make([]bool, j.table.FrameCount()), map[*codeindex.Region]*UnnamedModule{}}
	for i, counted := range j.census {
		event := r.event(source.Events[i])
		event.In.add(counted.read)
		for id, total := range counted.stacks {
			if total.Samples > 0 {
				r.addStack(event, j.table.Stack(samples.StackID(id)), total, known)
			}
		}
	}
	for _, t := range j.run.Tallies() {
		event, total := r.event(source.Events[t.Event]), Total{t.Samples, t.Weight}
		r.Visitors[t.Item].outcome(t.Outcome).add(event.Name, total)
		if t.Verdict == visitors.Dropped {
			event.Dropped.add(total)
		}
	}
}

// flaws are what is still wrong with the frames of one input.
type flaws struct {
	// sound is by frame id, and lets a walk pass most frames without looking at them.
	sound   []bool
	modules map[*codeindex.Region]*UnnamedModule
}

func (r *Report) addStack(event *EventReport, stack *samples.Stack, total Total, known *flaws) {
	var truncated, missing, unnamed bool
	counted := make([]*UnnamedModule, 0, 8)
	for i, id := range stack.FrameIDs() {
		if known.sound[id] {
			continue
		}
		switch f := stack.Frame(i); {
		case f.Origin == samples.Gap:
			truncated, missing = truncated || f.IsGap(samples.Truncated), missing || f.IsGap(samples.MissingCaller)
		case len(f.Lines) == 0:
			unnamed = true
			if module := r.unnamedModule(f, known.modules); module != nil && !slices.Contains(counted, module) {
				counted = append(counted, module)
				module.add(event.Name, total)
			}
		default:
			known.sound[id] = true
		}
	}
	addIf := func(applies bool, sum *Total) {
		if applies {
			sum.add(total)
		}
	}
	addIf(true, &event.Out)
	addIf(truncated, &event.Truncated)
	addIf(missing, &event.MissingCaller)
	addIf(unnamed, &event.UnnamedFrame)
	addIf(len(stack.Frame(0).Lines) == 0, &event.UnnamedLeaf)
}

func (r *Report) unnamedModule(f *samples.Frame, known map[*codeindex.Region]*UnnamedModule) *UnnamedModule {
	region := codeindex.RegionOf(f)
	if r.unnamed == nil || known[region] != nil {
		return known[region]
	}
	module := &UnnamedModule{Module: "[unknown]", Reason: "the input has no mapping or code at the addresses"}
	if region != nil && f.Module != nil {
		module.Module, module.BuildID = f.Module.Path, f.Module.BuildID
		module.Reason, module.Advice = region.WhyUnnamed()
	}
	known[region] = r.module(module)
	return known[region]
}

// module returns the report's entry that is like the given one, starting it at zero if need be.
func (r *Report) module(like *UnnamedModule) *UnnamedModule {
	key := unnamedKey{like.Module, like.BuildID, like.Reason}
	if r.unnamed[key] == nil {
		r.unnamed[key] = &UnnamedModule{Module: like.Module, BuildID: like.BuildID, Reason: like.Reason, Advice: like.Advice}
		r.Unnamed = append(r.Unnamed, r.unnamed[key])
	}
	return r.unnamed[key]
}

func (r *Report) note(notes []string) {
	for _, note := range notes {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}

// merge adds the report of other inputs that passed the same chain.
func (r *Report) merge(other *Report) {
	r.Inputs, r.Outputs = append(r.Inputs, other.Inputs...), append(r.Outputs, other.Outputs...)
	r.note(other.Notes)
	for _, e := range other.Events {
		for i, total := range r.event(samples.Event{Name: e.Name, Unit: e.Unit}).totals() {
			total.add(*e.totals()[i])
		}
	}
	for i, v := range other.Visitors {
		for _, o := range v.Outcomes {
			r.Visitors[i].outcome(visitors.Outcome{Verdict: o.Verdict, Text: o.Text}).merge(o.Share)
		}
	}
	for _, m := range other.Unnamed {
		r.module(m).merge(m.Share)
	}
}

func (e *EventReport) totals() []*Total {
	return []*Total{&e.In, &e.Out, &e.Dropped, &e.Truncated, &e.MissingCaller, &e.UnnamedLeaf, &e.UnnamedFrame}
}

func (s *Share) merge(other Share) {
	for event, weight := range other.Weights {
		s.add(event, Total{Weight: weight})
	}
	s.Samples += other.Samples
}

func (r *Report) event(e samples.Event) *EventReport {
	i := slices.IndexFunc(r.Events, func(known *EventReport) bool { return known.Name == e.Name && known.Unit == e.Unit })
	if i < 0 {
		i, r.Events = len(r.Events), append(r.Events, &EventReport{Name: e.Name, Unit: e.Unit})
	}
	return r.Events[i]
}

func (v *VisitorReport) outcome(o visitors.Outcome) *OutcomeReport {
	i := slices.IndexFunc(v.Outcomes, func(known *OutcomeReport) bool { return known.Verdict == o.Verdict && known.Text == o.Text })
	if i < 0 {
		i, v.Outcomes = len(v.Outcomes), append(v.Outcomes, &OutcomeReport{Verdict: o.Verdict, Text: o.Text})
	}
	return v.Outcomes[i]
}

func (s *Share) add(event string, t Total) {
	if s.Weights == nil {
		s.Weights = map[string]int64{}
	}
	s.Samples += t.Samples
	s.Weights[event] += t.Weight
}

func (r *Report) finish() {
	for _, v := range r.Visitors {
		slices.SortStableFunc(v.Outcomes, func(a, b *OutcomeReport) int { return cmp.Compare(b.Samples, a.Samples) })
	}
	slices.SortFunc(r.Unnamed, func(a, b *UnnamedModule) int {
		return cmp.Or(cmp.Compare(r.Fraction(b.Share), r.Fraction(a.Share)),
			cmp.Compare(a.Module, b.Module), cmp.Compare(a.BuildID, b.BuildID), cmp.Compare(a.Reason, b.Reason))
	})
}
