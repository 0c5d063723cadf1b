package report

import (
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/visitors/chain"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// Sums adds up the inputs of a run. It belongs to one goroutine.
type Sums struct {
	report *export.Report
	// event is the one that the summary speaks of, or empty for all.
	event string
	// names is set if the chain names frames, so that a frame with no name calls for a reason.
	names           bool
	unnamed, doubts causes
	// unnamedLeaves has those of unnamed that concern a sample's leaf.
	unnamedLeaves causes
	// hasRaw is set if any input is no result.
	hasRaw   bool
	activity activity
}

// causes holds a list's entries by what they say.
type causes map[[4]string]*export.Cause

func (c causes) share(module, buildID, reason, advice string) *export.Share {
	key := [...]string{module, buildID, reason, advice}
	if c[key] == nil {
		c[key] = &export.Cause{Module: module, BuildID: buildID, Reason: reason, Advice: advice}
	}
	return &c[key].Share
}

// NewSums returns empty sums for a configuration's chain.
func NewSums(cfg *config.Config) *Sums {
	r := &export.Report{Outputs: []string{}, Events: []*export.EventReport{}, Visitors: []*export.VisitorReport{}, LeftOut: []string{}}
	for _, item := range cfg.Visitors {
		r.Visitors = append(r.Visitors, &export.VisitorReport{Name: item.Name, Outcomes: []*export.OutcomeReport{}})
	}
	for _, item := range visitors.Default() {
		if !cfg.Visitors.Has(item.Name) {
			r.LeftOut = append(r.LeftOut, item.Name)
		}
	}
	return &Sums{report: r, event: cfg.Event, names: cfg.Visitors.Has("symbolize"), unnamed: causes{}, doubts: causes{}, unnamedLeaves: causes{}}
}

// Input is an input whose samples have all passed the chain.
type Input struct {
	Recording *ingest.Recording
	Census    *Census
	Tallies   []chain.Tally
}

// Add counts an input.
func (s *Sums) Add(in Input) {
	source := &in.Recording.Source
	s.activity.add(in)
	s.hasRaw = s.hasRaw || !source.Finished
	var sampled int64
	for i, event := range source.Events {
		sampled += in.Census.in[i].Samples
		add(&s.eventReport(event).In, in.Census.in[i])
		for number, total := range in.Census.out[i] {
			if total.Samples > 0 {
				s.addCondition(*in.Census.judge.conditions.Get(uint32(number)), event, total, in.Recording)
			}
		}
	}
	for _, t := range in.Tallies {
		event, total := source.Events[t.Event], export.Total{Samples: t.Samples, Weight: t.Weight}
		addShare(s.outcomeShare(t.Outcome), event, total)
		if t.Verdict == visitors.Dropped {
			add(&s.eventReport(event).Dropped, total)
		}
	}
	s.report.Inputs = append(s.report.Inputs, export.InputReport{
		Name: source.Name, Samples: sampled, Warnings: Warnings(in.Recording, sampled), EarlierWarnings: in.Recording.EarlierWarnings,
		LostSamples: source.LostSamples, LostRecords: source.LostRecords,
	})
}

func (s *Sums) addCondition(c condition, event samples.Event, total export.Total, rec *ingest.Recording) {
	e := s.eventReport(event)
	for part, counts := range map[*export.Total]bool{
		&e.Out: true, &e.Whole: c.grade == whole, &e.Marked: c.grade == marked, &e.Unchecked: c.grade == unchecked,
		&e.Truncated: c.truncated, &e.MissingCaller: c.missing,
		&e.UnnamedLeaf: c.unnamedLeaf != nil, &e.UnnamedFrame: c.unnamed != nil,
	} {
		if counts {
			add(part, total)
		}
	}
	if c.grade != whole {
		module, reason, advice := explainDoubt(c, rec, s.report.LeftOut)
		addShare(s.doubts.share(module, "", reason, advice), event, total)
	}
	for set := c.unnamed; set != nil && s.names; set = set.rest {
		m := set.first
		addShare(s.unnamed.share(m.path, m.buildID, m.reason, m.advice), event, total)
		if m == c.unnamedLeaf {
			addShare(s.unnamedLeaves.share(m.path, "", m.reason, m.advice), event, total)
		}
	}
}

// AddFailed lists an input that was left out.
func (s *Sums) AddFailed(name string, err error) {
	s.report.Inputs = append(s.report.Inputs, export.InputReport{Name: name, Error: err.Error()})
}

// Failed counts the inputs that were left out.
func (s *Sums) Failed() int { return len(s.report.Failed()) }

// AddSkipped counts inputs whose results are up to date.
func (s *Sums) AddSkipped(inputs int) { s.report.Skipped += inputs }

// AddOutput lists a file that was written.
func (s *Sums) AddOutput(path string) { s.report.Outputs = append(s.report.Outputs, path) }

// AddNotes lists what a writer has to tell.
func (s *Sums) AddNotes(notes []string) {
	for _, note := range notes {
		if !slices.Contains(s.report.Notes, note) {
			s.report.Notes = append(s.report.Notes, note)
		}
	}
}

// Merge adds the sums of other inputs that passed the same chain.
func (s *Sums) Merge(other *Sums) {
	r, from := s.report, other.report
	r.Inputs, r.Outputs = append(r.Inputs, from.Inputs...), append(r.Outputs, from.Outputs...)
	s.AddNotes(from.Notes)
	for _, e := range from.Events {
		for i, total := range totalsOf(s.eventReport(samples.Event{Name: e.Name, Unit: e.Unit})) {
			add(total, *totalsOf(e)[i])
		}
	}
	for i, v := range from.Visitors {
		for _, o := range v.Outcomes {
			mergeShare(s.outcomeShare(visitors.Outcome{Item: i, Verdict: visitors.Verdict(o.Verdict), Text: o.Text}), o.Share)
		}
	}
	s.unnamed.merge(other.unnamed)
	s.unnamedLeaves.merge(other.unnamedLeaves)
	s.doubts.merge(other.doubts)
	s.hasRaw = s.hasRaw || other.hasRaw
}

func (c causes) merge(other causes) {
	for _, cause := range other {
		mergeShare(c.share(cause.Module, cause.BuildID, cause.Reason, cause.Advice), cause.Share)
	}
}

// Report returns the report of all that was added so far.
func (s *Sums) Report() *export.Report {
	r := s.report
	for _, v := range r.Visitors {
		slices.SortStableFunc(v.Outcomes, func(a, b *export.OutcomeReport) int { return cmp.Compare(b.Samples, a.Samples) })
	}
	r.Unnamed, r.Doubts = s.heaviestFirst(s.unnamed), s.heaviestFirst(s.doubts)
	r.Summary = s.summary()
	return r
}

func (s *Sums) heaviestFirst(c causes) []*export.Cause {
	type weighed struct {
		*export.Cause
		share float64
	}
	all := make([]weighed, 0, len(c))
	for _, cause := range c {
		all = append(all, weighed{cause, s.shareOfCause(cause)})
	}
	slices.SortFunc(all, func(a, b weighed) int {
		if a.share != b.share {
			return cmp.Compare(b.share, a.share)
		}
		return cmp.Or(cmp.Compare(a.Module, b.Module), cmp.Compare(a.BuildID, b.BuildID), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Advice, b.Advice))
	})
	sorted := make([]*export.Cause, len(all))
	for i, w := range all {
		sorted[i] = w.Cause
	}
	return sorted
}

// shareOf returns how much of the results a part is, by weight. As weights of different events
// cannot be added, each event counts by its number of samples, unless the user has picked one.
func (s *Sums) shareOf(part func(*export.EventReport) (weight int64)) float64 {
	var shares, sampled float64
	isPicked := func(e *export.EventReport) bool { return e.Name == s.event }
	anyPicked := slices.ContainsFunc(s.report.Events, isPicked)
	for _, e := range s.report.Events {
		if e.Out.Weight > 0 && (isPicked(e) || !anyPicked) {
			shares += float64(e.Out.Samples) * (float64(part(e)) / float64(e.Out.Weight))
			sampled += float64(e.Out.Samples)
		}
	}
	return shares / max(sampled, 1)
}

func (s *Sums) shareOfCause(c *export.Cause) float64 {
	return s.shareOf(func(e *export.EventReport) int64 { return c.Weights[e.Name] })
}

func (s *Sums) eventReport(e samples.Event) *export.EventReport {
	for _, known := range s.report.Events {
		if known.Name == e.Name && known.Unit == e.Unit {
			return known
		}
	}
	added := &export.EventReport{Name: e.Name, Unit: e.Unit}
	s.report.Events = append(s.report.Events, added)
	return added
}

func (s *Sums) outcomeShare(o visitors.Outcome) *export.Share {
	v := s.report.Visitors[o.Item]
	for _, known := range v.Outcomes {
		if known.Verdict == string(o.Verdict) && known.Text == o.Text {
			return &known.Share
		}
	}
	added := &export.OutcomeReport{Verdict: string(o.Verdict), Text: o.Text}
	v.Outcomes = append(v.Outcomes, added)
	return &added.Share
}

func totalsOf(e *export.EventReport) []*export.Total {
	return []*export.Total{
		&e.In, &e.Out, &e.Dropped, &e.Whole, &e.Marked, &e.Unchecked, &e.Truncated, &e.MissingCaller, &e.UnnamedLeaf, &e.UnnamedFrame,
	}
}

func add(t *export.Total, more export.Total) {
	t.Samples += more.Samples
	t.Weight += more.Weight
}

func addShare(s *export.Share, event samples.Event, more export.Total) {
	mergeShare(s, export.Share{Samples: more.Samples, Weights: map[string]int64{event.Name: more.Weight}})
}

func mergeShare(s *export.Share, more export.Share) {
	if s.Weights == nil {
		s.Weights = map[string]int64{}
	}
	s.Samples += more.Samples
	for event, weight := range more.Weights {
		s.Weights[event] += weight
	}
}
