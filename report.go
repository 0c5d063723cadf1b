package stackmend

import "github.com/stackmend/stackmend/visitors"

// Report says what a run read, what each visitor did, and what is still wrong.
type Report struct {
	Inputs   []InputReport    `json:"inputs"`
	Outputs  []string         `json:"outputs"`
	Events   []*EventReport   `json:"events"`
	Visitors []*VisitorReport `json:"visitors"`
	// LeftOut names the visitors of the default chain that did not run.
	LeftOut []string `json:"left_out"`
	// Unnamed lists the modules with frames that have no name, heaviest first. It is empty if
	// the chain names nothing.
	Unnamed []*UnnamedModule `json:"unnamed"`
	// Notes are what the writers have to tell.
	Notes []string `json:"notes,omitempty"`

	unnamed map[unnamedModule]*UnnamedModule
}

// InputReport describes one input. One with an Error was left out.
type InputReport struct {
	Name        string   `json:"name"`
	Samples     int64    `json:"samples"`
	LostSamples int64    `json:"lost_samples"`
	LostRecords int64    `json:"lost_records"`
	Warnings    []string `json:"warnings,omitempty"`
	Error       string   `json:"error,omitempty"`
}

// EventReport sums one event over all inputs. In equals Out plus Dropped.
type EventReport struct {
	Name    string `json:"name"`
	Unit    string `json:"unit"`
	In      Total  `json:"in"`
	Out     Total  `json:"out"`
	Dropped Total  `json:"dropped"`
	// These are parts of Out: stacks that end in [truncated], that have a [missing caller], whose
	// leaf has no name, and that have any frame with no name.
	Truncated     Total `json:"truncated"`
	MissingCaller Total `json:"missing_caller"`
	UnnamedLeaf   Total `json:"unnamed_leaf"`
	UnnamedFrame  Total `json:"unnamed_frame"`
}

// Total is a number of samples of one event, and their weight.
type Total struct {
	Samples int64 `json:"samples"`
	Weight  int64 `json:"weight"`
}

// Share is a number of samples, with their weight for each event.
type Share struct {
	Samples int64            `json:"samples"`
	Weights map[string]int64 `json:"weights"`
}

// VisitorReport lists a visitor's outcomes, most common first.
type VisitorReport struct {
	Name     string           `json:"name"`
	Outcomes []*OutcomeReport `json:"outcomes"`
}

// OutcomeReport counts the samples for which a visitor did a thing, or declined to.
type OutcomeReport struct {
	Verdict visitors.Verdict `json:"verdict"`
	Text    string           `json:"text"`
	Share
}

// UnnamedModule counts the samples with an unnamed frame in a module.
type UnnamedModule struct {
	Module  string `json:"module"`
	BuildID string `json:"build_id,omitempty"`
	Reason  string `json:"reason"`
	Advice  string `json:"advice,omitempty"`
	Share
}

// Fraction returns how much of the results a share is: by weight, and of several events that
// of which it has the most.
func (r *Report) Fraction(s Share) (fraction float64) {
	for _, event := range r.Events {
		if event.Out.Weight > 0 {
			fraction = max(fraction, float64(s.Weights[event.Name])/float64(event.Out.Weight))
		}
	}
	return fraction
}

// Failed returns the inputs that were left out, which only keep-going allows.
func (r *Report) Failed() (failed []InputReport) {
	for _, in := range r.Inputs {
		if in.Error != "" {
			failed = append(failed, in)
		}
	}
	return failed
}
