package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/samples"
)

// Side is a writer that gathers the runs of one release. Each input is a run.
type Side struct{ tally *tally.Functions }

// NewSide returns a side with no runs.
func NewSide() *Side {
	return &Side{tally.NewFunctions(tally.Options{GroupBy: []string{"source"}}, StableName)}
}

// Encode returns the function that adds a batch.
func (s *Side) Encode(b *samples.Batch) func() error { return s.tally.Encode(b) }

// Close does nothing.
func (s *Side) Close() error { return nil }

// amount is a weight, with the variance that it has from being a sum of random samples.
type amount struct{ weight, variance float64 }

func (a *amount) add(other amount) {
	a.weight += other.weight
	a.variance += other.variance
}

func (a amount) times(factor float64) amount {
	return amount{a.weight * factor, a.variance * factor * factor}
}

// stack is the samples of a run that have the same functions.
type stack struct {
	// functions has each one once, in the order in which they are met from the root.
	functions []uint32
	leaf      uint32
	amount
}

// run is the stacks of one input.
type run []stack

// commonEvent returns the event to compare, which both sides must have samples of.
func commonEvent(wanted string, before, after *Side) (samples.Event, error) {
	var common tally.Events
	for _, e := range before.tally.Events.Sampled() {
		if after.eventLike(e.Event) != nil {
			common = append(common, e)
		}
	}
	chosen, err := common.Choose(wanted)
	if err == nil && len(common) > 0 {
		return chosen.Event, nil
	}
	problem := "the two sides have no event in common"
	if len(common) > 0 {
		problem = fmt.Sprintf("the two sides do not both have the event %q", wanted)
	}
	return samples.Event{}, fmt.Errorf("%s: the old one has %s, and the new one %s", problem, before.listEvents(), after.listEvents())
}

func (s *Side) eventLike(other samples.Event) *tally.Event {
	for _, e := range s.tally.Events.Sampled() {
		if e.Name == other.Name && e.Unit == other.Unit {
			return e
		}
	}
	return nil
}

func (s *Side) listEvents() string {
	names := tally.Map(s.tally.Events.Sampled(), func(e *tally.Event) string { return strconv.Quote(e.Name) + " in " + e.Unit })
	if len(names) == 0 {
		return "no samples"
	}
	return strings.Join(names, " and ")
}

// runs returns the inputs that have weight in an event. It numbers their functions in names.
func (s *Side) runs(event samples.Event, names *tally.Numbering[string]) (runs []run) {
	own := s.eventLike(event)
	renumbered := tally.Map(s.tally.Names.Values, func(name string) uint32 {
		number, _ := names.Number(name)
		return number
	})
	// Runs share the lists of their stacks.
	stacks := make([]stack, s.tally.Stacks.Len())
	seenIn := make([]*stack, len(names.Values))
	var inputs tally.Numbering[string]
	var path, distinct []uint32
	for sum := range s.tally.Sums.All() {
		group := s.tally.GroupOf(sum)
		if group.Event != own || sum.Weight <= 0 {
			continue
		}
		known := &stacks[sum.Stack]
		if known.functions == nil {
			path, distinct = s.tally.AppendNames(path[:0], sum.Stack), distinct[:0]
			for _, name := range path {
				known.leaf = renumbered[name]
				if seenIn[known.leaf] != known {
					seenIn[known.leaf] = known
					distinct = append(distinct, known.leaf)
				}
			}
			known.functions = slices.Clone(distinct)
		}
		input, _ := inputs.Number(group.Source)
		into := tally.Slot(&runs, input)
		*into = append(*into, stack{known.functions, known.leaf, amountOf(sum, event)})
	}
	if event.Name == foldedEvent {
		for _, r := range runs {
			r.guessPeriod()
		}
	}
	return runs
}

// foldedEvent is the event of folded stacks, whose weights pass for counts of samples.
const foldedEvent = "samples"

// guessPeriod mends the variances of weights that are too large to be counts, such as cycles. Among
// many stacks, the light ones have a single sample each.
func (r run) guessPeriod() {
	const manyStacks, leastPeriod = 20, 10_000
	if len(r) < manyStacks {
		return
	}
	weights := tally.Map(r, func(s stack) float64 { return s.weight })
	slices.Sort(weights)
	period := weights[len(weights)/10]
	for i, s := range r {
		if period >= leastPeriod && s.variance == s.weight {
			r[i].variance = s.weight * period
		}
	}
}

// amountOf takes the number of samples for a Poisson count, whose variance equals its mean.
func amountOf(sum *tally.Sum, event samples.Event) amount {
	weight := float64(sum.Weight)
	perSample := weight / float64(max(sum.Count, 1))
	if event.Name == "wall" {
		// A long wait is one sample, but its length was measured.
		perSample = min(perSample, float64(10*time.Millisecond))
	}
	return amount{weight, weight * perSample}
}
