package chain

import (
	"fmt"
	"slices"

	"github.com/stackmend/stackmend/visitors"
)

// A worker is the [visitors.Journal] of the steps that it runs.

func (w *worker) Count(what string)  { w.record(visitors.Did, what) }
func (w *worker) Decline(why string) { w.record(visitors.Declined, why) }
func (w *worker) Drop(why string)    { w.record(visitors.Dropped, why) }
func (w *worker) Explaining() bool   { return w.trace != nil }

func (w *worker) Explain(format string, args ...any) {
	if w.Explaining() {
		w.trace.Evidence = append(w.trace.Evidence, fmt.Sprintf(format, args...))
	}
}

// successor is the set that one more outcome makes of another.
type successor struct {
	outcome visitors.Outcome
	set     outcomeSet
}

func (w *worker) record(verdict visitors.Verdict, text string) {
	if w.dropped {
		return
	}
	outcome := visitors.Outcome{Item: w.step.item, Verdict: verdict, Text: text}
	if w.trace != nil && !slices.Contains(w.trace.Outcomes, outcome) {
		w.trace.Outcomes = append(w.trace.Outcomes, outcome)
	}
	w.reported, w.dropped = w.with(w.reported, outcome), verdict == visitors.Dropped
}

func (w *worker) with(set outcomeSet, outcome visitors.Outcome) outcomeSet {
	for len(w.successors) <= int(set) {
		w.successors = append(w.successors, nil)
	}
	for _, known := range w.successors[set] {
		if known.outcome == outcome {
			return known.set
		}
	}
	larger := w.run.outcomes.with(set, outcome)
	w.successors[set] = append(w.successors[set], successor{outcome, larger})
	return larger
}
