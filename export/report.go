package export

// Report says what a run read, what each visitor did, and what is still wrong.
type Report struct {
	Summary Summary       `json:"summary"`
	Inputs  []InputReport `json:"inputs"`
	// Skipped counts the inputs whose results in the output directory were up to date. Nothing else
	// here includes them.
	Skipped  int              `json:"skipped,omitempty"`
	Outputs  []string         `json:"outputs"`
	Events   []*EventReport   `json:"events"`
	Visitors []*VisitorReport `json:"visitors"`
	// LeftOut names the visitors of the default chain that did not run.
	LeftOut []string `json:"left_out"`
	// Unnamed lists the modules with frames that have no name, heaviest first. It is empty if
	// the chain names nothing.
	Unnamed []*Cause `json:"unnamed"`
	// Doubts lists why stacks are marked or unchecked, heaviest first. A stack counts once, for its
	// innermost flaw.
	Doubts []*Cause `json:"doubts"`
	// Notes are what the writers have to tell.
	Notes []string `json:"notes,omitempty"`
}

// InputReport describes one input. One with an Error was left out.
type InputReport struct {
	Name        string   `json:"name"`
	Samples     int64    `json:"samples"`
	LostSamples int64    `json:"lost_samples"`
	LostRecords int64    `json:"lost_records"`
	Warnings    []string `json:"warnings,omitempty"`
	// EarlierWarnings are those that a result carries from its own inputs.
	EarlierWarnings []string `json:"earlier_warnings,omitempty"`
	Error           string   `json:"error,omitempty"`
}

// EventReport sums one event over all inputs. In equals Out plus Dropped.
type EventReport struct {
	Name    string `json:"name"`
	Unit    string `json:"unit"`
	In      Total  `json:"in"`
	Out     Total  `json:"out"`
	Dropped Total  `json:"dropped"`
	// These three add up to Out. [Summary] says what they mean.
	Whole     Total `json:"whole"`
	Marked    Total `json:"marked"`
	Unchecked Total `json:"unchecked"`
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
	// Verdict is "did", "declined" or "dropped".
	Verdict string `json:"verdict"`
	Text    string `json:"text"`
	Share
}

// Cause counts the samples that have a flaw in a module for one reason, and says what would help.
type Cause struct {
	Module  string `json:"module"`
	BuildID string `json:"build_id,omitempty"`
	Reason  string `json:"reason"`
	Advice  string `json:"advice,omitempty"`
	Share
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
