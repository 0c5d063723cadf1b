package chain

import (
	"cmp"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/visitors"
)

// Tally counts the samples of one event that had an outcome.
type Tally struct {
	visitors.Outcome
	// Event indexes the input's events.
	Event           int
	Samples, Weight int64
}

// outcomeSet numbers the sets of outcomes that samples had, so that counting a sample is one
// addition however much was done to it. Set 0 is empty.
type outcomeSet uint32

// setNode makes a set of a smaller one and one more outcome.
type setNode struct {
	rest outcomeSet
	last visitors.Outcome
}

// outcomes holds a run's sets.
type outcomes struct {
	mu      sync.Mutex
	sets    []setNode
	numbers memo.Map[setNode, outcomeSet]
}

func (o *outcomes) with(set outcomeSet, outcome visitors.Outcome) outcomeSet {
	node := setNode{set, outcome}
	return o.numbers.Intern(node, func() outcomeSet {
		o.mu.Lock()
		defer o.mu.Unlock()
		if slices.Contains(o.members(set), outcome) {
			return set
		}
		o.sets = append(o.sets, node)
		return outcomeSet(len(o.sets) - 1)
	})
}

func (o *outcomes) members(set outcomeSet) (members []visitors.Outcome) {
	for ; set != 0; set = o.sets[set].rest {
		members = append(members, o.sets[set].last)
	}
	slices.Reverse(members)
	return members
}

type total struct{ samples, weight int64 }

// totals is indexed by event and then by set.
type totals [][]total

func (t totals) add(event int32, set outcomeSet, count, weight int64) {
	for len(t[event]) <= int(set) {
		t[event] = append(t[event], total{})
	}
	t[event][set].samples += count
	t[event][set].weight += weight
}

// Tallies returns what the visitors reported, in a fixed order. No Visit may be under way.
func (r *Run) Tallies() []Tally {
	sums := map[Tally]total{}
	for _, w := range r.workers.All() {
		for event, bySet := range w.totals {
			for set, t := range bySet {
				for _, outcome := range r.outcomes.members(outcomeSet(set)) {
					key := Tally{Outcome: outcome, Event: event}
					sums[key] = total{sums[key].samples + t.samples, sums[key].weight + t.weight}
				}
			}
		}
	}
	var tallies []Tally
	for key, t := range sums {
		if t.samples > 0 {
			tallies = append(tallies, Tally{key.Outcome, key.Event, t.samples, t.weight})
		}
	}
	slices.SortFunc(tallies, func(a, b Tally) int {
		return cmp.Or(a.Item-b.Item, cmp.Compare(a.Verdict, b.Verdict), cmp.Compare(a.Text, b.Text), a.Event-b.Event)
	})
	return tallies
}
