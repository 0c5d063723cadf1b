package stackmend

import (
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

func newReport(chain visitors.Chain) *Report {
	r := &Report{
		Outputs: []string{}, Events: []*EventReport{}, Visitors: []*VisitorReport{}, Unnamed: []*UnnamedModule{},
		LeftOut: append([]string{}, chain.LeftOut()...), unnamed: map[unnamedModule]*UnnamedModule{},
	}
	for _, item := range chain {
		r.Visitors = append(r.Visitors, &VisitorReport{item.Name, []*OutcomeReport{}})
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
		Name: j.name, Samples: j.in.samples(), Warnings: j.rec.Warnings,
		LostSamples: source.LostSamples, LostRecords: source.LostRecords,
	})
	for i, e := range source.Events {
		r.event(e).In.add(j.in[i])
		r.event(e).Out.add(j.out[i])
	}
	for _, t := range j.run.Tallies() {
		event, total := r.event(source.Events[t.Event]), Total{t.Samples, t.Weight}
		if t.Item == len(r.Visitors) {
			r.addFlaw(event, t.Text, total, j.inspector)
			continue
		}
		r.Visitors[t.Item].outcome(t.Outcome).add(event.Name, total)
		if t.Verdict == visitors.Dropped {
			event.Dropped.add(total)
		}
	}
}

// addFlaw counts an outcome of the inspector.
func (r *Report) addFlaw(event *EventReport, outcome string, total Total, by *inspector) {
	switch outcome {
	case samples.Truncated:
		event.Truncated.add(total)
	case samples.MissingCaller:
		event.MissingCaller.add(total)
	case unnamedLeaf:
		event.UnnamedLeaf.add(total)
	case unnamedFrame:
		event.UnnamedFrame.add(total)
	default:
		if m, ok := by.modules.Load(outcome); ok {
			r.module(m.(unnamedModule)).add(event.Name, total)
		}
	}
}

func (r *Report) module(m unnamedModule) *UnnamedModule {
	if r.unnamed[m] == nil {
		r.unnamed[m] = &UnnamedModule{Module: m.module, BuildID: m.buildID, Reason: m.reason, Advice: m.advice}
		r.Unnamed = append(r.Unnamed, r.unnamed[m])
	}
	return r.unnamed[m]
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
		r.module(unnamedModule{m.Module, m.BuildID, m.Reason, m.Advice}).merge(m.Share)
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

func (t *Total) add(other Total) {
	t.Samples += other.Samples
	t.Weight += other.Weight
}

// eventTotals is indexed by an input's events.
type eventTotals []Total

func totalsOf(b *samples.Batch) eventTotals {
	totals := make(eventTotals, len(b.Source.Events))
	for row, event := range b.Event {
		totals[event].add(Total{1, b.Weight[row]})
	}
	return totals
}

func (t eventTotals) add(other eventTotals) {
	for event, total := range other {
		t[event].add(total)
	}
}

func (t eventTotals) samples() (n int64) {
	for _, total := range t {
		n += total.Samples
	}
	return n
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
