package tally

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/samples"
)

// Tally sums the samples of all inputs by stack and group. It is the Encode half of a writer.
type Tally struct {
	Stacks *Stacks
	Events Events
	Groups Numbering[Group]
	Sums   Sums
	// Start is the earliest Unix time that is known, and Duration sums the inputs' time spans.
	Start, Duration int64

	grouping Grouping
	input    tallyInput
	// rowStacks is memory for the stack numbers of one batch after another.
	rowStacks []uint32
}

// tallyInput is what a tally knows of the current input alone.
type tallyInput struct {
	source      *samples.Source
	events      []*Event
	first, last int64
}

// New returns an empty tally.
func New(g Grouping, stacks *Stacks) *Tally { return &Tally{grouping: g, Stacks: stacks} }

// groupedBatch is a batch whose rows have been sorted into groups.
type groupedBatch struct {
	groups Numbering[eventGroup]
	// magnitudes are by group, and rowGroups by row.
	magnitudes  []uint64
	rowGroups   []uint32
	first, last int64
}

// eventGroup is a group whose event is still an index into its input's events.
type eventGroup struct {
	event int32
	group Group
}

var groupedBatches = sync.Pool{New: func() any { return new(groupedBatch) }}

// Encode groups a batch's rows, on any goroutine. The function that it returns adds them.
func (t *Tally) Encode(b *samples.Batch) func() error {
	g := groupedBatches.Get().(*groupedBatch)
	g.fill(b, &t.grouping)
	return func() error {
		defer groupedBatches.Put(g)
		if t.input.source != b.Source {
			t.input = tallyInput{b.Source, t.Events.InternAll(b.Source.Events), math.MaxInt64, math.MinInt64}
			t.Duration += b.Source.Duration
		}
		return t.add(b, g)
	}
}

func (g *groupedBatch) fill(b *samples.Batch, by *Grouping) {
	*g = groupedBatch{rowGroups: slices.Grow(g.rowGroups[:0], b.Len()), first: math.MaxInt64, last: math.MinInt64}
	var group uint32
	for row, weight := range b.Weight {
		if row == 0 || !by.Same(b, row-1, row) {
			group, _ = g.groups.Number(eventGroup{b.Event[row], by.Of(b, row)})
			Slot(&g.magnitudes, group)
		}
		g.rowGroups = append(g.rowGroups, group)
		g.magnitudes[group] = saturatingAdd(g.magnitudes[group], magnitude(weight))
		g.first, g.last = min(g.first, b.Time[row]), max(g.last, b.Time[row])
	}
}

func (t *Tally) add(b *samples.Batch, g *groupedBatch) error {
	groups := make([]uint32, len(g.groups.Values))
	for i, own := range g.groups.Values {
		own.group.Event = t.input.events[own.event]
		if err := own.group.Event.add(g.magnitudes[i]); err != nil {
			return fmt.Errorf("%s: %w", b.Source.Name, err)
		}
		groups[i], _ = t.Groups.Number(own.group)
	}
	t.rowStacks = t.Stacks.AppendNumbers(t.rowStacks[:0], b)
	for row, stack := range t.rowStacks {
		t.Sums.Add(stack, groups[g.rowGroups[row]], b.Count(row), b.Weight[row])
	}
	if b.Len() > 0 {
		t.widenSpan(g.first, g.last)
	}
	return nil
}

func (t *Tally) widenSpan(first, last int64) {
	in := &t.input
	if in.first <= in.last {
		t.Duration -= in.last - in.first
	}
	in.first, in.last = min(in.first, first), max(in.last, last)
	t.Duration += in.last - in.first
	if offset := in.source.WallOffset; offset != nil && (t.Start == 0 || first+*offset < t.Start) {
		t.Start = first + *offset
	}
}

// GroupOf returns the group of a sum.
func (t *Tally) GroupOf(s *Sum) *Group { return &t.Groups.Values[s.Group] }
