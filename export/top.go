package export

import (
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/validtext"
	"github.com/stackmend/stackmend/samples"
)

// Top is a [Writer] that finds the heaviest functions of one event. Its fields are set by Close.
type Top struct {
	Event samples.Event
	// Samples and Weight are the event's totals.
	Samples, Weight int64
	// Functions are sorted by self weight and then total weight, heaviest first.
	Functions []Function

	tally *tally.Functions
}

// Function is the weight of the samples that have a function as their leaf, and anywhere in their
// stack. A sample counts once, however deep the function recurses.
type Function struct {
	Name        string
	Self, Total int64
}

// NewTop returns a Top of the named event or, if that is empty, of the first that has samples.
func NewTop(event string) *Top {
	return &Top{tally: tally.NewFunctions(tally.Options{Event: event}, validtext.String)}
}

// Encode implements [Writer].
func (t *Top) Encode(b *samples.Batch) func() error { return t.tally.Encode(b) }

// Notes says which event was taken, if there were several.
func (t *Top) Notes() []string { return t.tally.Notes() }

// Close implements [Writer].
func (t *Top) Close() error {
	event, sums, err := t.tally.ChooseEvent()
	if err != nil {
		return err
	}
	t.Event = event.Event
	functions := tally.Map(t.tally.Names.Values, func(name string) Function { return Function{Name: name} })
	lastSum := make([]int, len(functions))
	var names []uint32
	for i, s := range sums {
		t.Samples, t.Weight = t.Samples+s.Count, t.Weight+s.Weight
		names = t.tally.AppendNames(names[:0], s.Stack)
		functions[names[len(names)-1]].Self += s.Weight
		for _, name := range names {
			if lastSum[name] != i+1 {
				lastSum[name] = i + 1
				functions[name].Total += s.Weight
			}
		}
	}
	t.Functions = slices.DeleteFunc(functions, func(f Function) bool { return f.Total == 0 && f.Self == 0 })
	slices.SortFunc(t.Functions, func(a, b Function) int {
		return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name))
	})
	return nil
}
