package visitors

import (
	"cmp"
	"slices"
	"sync"
)

// Verdict is the kind of an outcome.
type Verdict string

// What a visitor can report of a sample.
const (
	Did      Verdict = "did"
	Declined Verdict = "declined"
	Dropped  Verdict = "dropped"
)

// Outcome is something that a visitor reported.
type Outcome struct {
	// Item is the visitor's position in the chain.
	Item    int
	Verdict Verdict
	Text    string
}

// Tally counts the samples of one event that had an outcome.
type Tally struct {
	Outcome
	// Event indexes the input's events.
	Event           int
	Samples, Weight int64
}

// outcomeID numbers the outcomes of a run.
type outcomeID int32

type total struct{ samples, weight int64 }

// totals is indexed by event and then by outcome.
type totals [][]total

func (t *totals) add(event int32, id outcomeID, samples, weight int64) {
	for len(*t) <= int(event) {
		*t = append(*t, nil)
	}
	byOutcome := &(*t)[event]
	for len(*byOutcome) <= int(id) {
		*byOutcome = append(*byOutcome, total{})
	}
	(*byOutcome)[id].samples += samples
	(*byOutcome)[id].weight += weight
}

// outcomes hands out a run's outcome ids.
type outcomes struct {
	mu   sync.Mutex
	ids  map[Outcome]outcomeID
	byID []Outcome
}

func (o *outcomes) id(outcome Outcome) outcomeID {
	o.mu.Lock()
	defer o.mu.Unlock()
	id, ok := o.ids[outcome]
	if !ok {
		id = outcomeID(len(o.byID))
		o.ids[outcome], o.byID = id, append(o.byID, outcome)
	}
	return id
}

// Tallies returns what the visitors reported, in a fixed order. No Visit may be under way.
func (r *Run) Tallies() []Tally {
	var sum totals
	for _, w := range r.idle {
		for event, byOutcome := range w.totals {
			for id, t := range byOutcome {
				sum.add(int32(event), outcomeID(id), t.samples, t.weight)
			}
		}
	}
	var tallies []Tally
	for event, byOutcome := range sum {
		for id, t := range byOutcome {
			if t.samples > 0 {
				tallies = append(tallies, Tally{r.outcomes.byID[id], event, t.samples, t.weight})
			}
		}
	}
	slices.SortFunc(tallies, func(a, b Tally) int {
		return cmp.Or(a.Item-b.Item, cmp.Compare(a.Verdict, b.Verdict), cmp.Compare(a.Text, b.Text), a.Event-b.Event)
	})
	return tallies
}
