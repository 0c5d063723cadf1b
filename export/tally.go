package export

import (
	"fmt"
	"math"
	"sync"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// tally sums the samples of all inputs by stack and group. It is the Encode half of a [Writer].
type tally struct {
	grouping grouping
	stacks   stackNumberer

	events events
	groups numbering[group]
	sums   sums

	// start is the earliest Unix time that is known, and duration sums the inputs' time spans.
	start, duration int64

	input tallyInput
	// fresh are the stacks that a batch is the first to have, and numbers are theirs.
	fresh   []*samples.Stack
	numbers []uint32
}

// stackNumberer gives a stack the number that an output knows it by. Stacks that the output cannot
// tell apart get the same number.
type stackNumberer interface {
	// nextInput forgets the frames of the last input.
	nextInput()
	// appendNumbers gets each stack of an input once. New numbers count up from 0.
	appendNumbers(dst []uint32, stacks []*samples.Stack) []uint32
}

// tallyInput is what a tally knows of the current input alone.
type tallyInput struct {
	source *samples.Source
	events []*event
	// stacks are by StackID.
	stacks      memo.Array[inputStack]
	first, last int64
}

// inputStack has a stack's number, and the group and sum of its last sample, which the next one
// mostly shares.
type inputStack struct {
	number, group, sum uint32
	numbered, summed   bool
}

func newTally(g grouping, stacks stackNumberer) *tally {
	return &tally{grouping: g, stacks: stacks}
}

// grouped is a batch whose rows have been sorted into groups.
type grouped struct {
	groups numbering[eventGroup]
	// magnitudes are by group.
	magnitudes  []uint64
	rows        []groupedRow
	first, last int64
}

type eventGroup struct {
	event int32
	group
}

type groupedRow struct {
	stack      samples.StackID
	group, sum uint32
}

var groupedBatches = sync.Pool{New: func() any { return new(grouped) }}

func (t *tally) Encode(b *samples.Batch) func() error {
	g := groupedBatches.Get().(*grouped)
	g.fill(b, &t.grouping)
	return func() error {
		defer groupedBatches.Put(g)
		if t.input.source != b.Source {
			t.beginInput(b.Source)
		}
		return t.add(b, g)
	}
}

func (g *grouped) fill(b *samples.Batch, by *grouping) {
	*g = grouped{rows: g.rows[:0], first: math.MaxInt64, last: math.MinInt64}
	var group uint32
	for row, weight := range b.Weight {
		if row == 0 || !by.same(b, row-1, row) {
			group, _ = g.groups.number(eventGroup{b.Event[row], by.of(b, row)})
			slot(&g.magnitudes, group)
		}
		g.rows = append(g.rows, groupedRow{group: group})
		g.magnitudes[group] = addMagnitude(g.magnitudes[group], magnitude(weight))
		g.first, g.last = min(g.first, b.Time[row]), max(g.last, b.Time[row])
	}
	for row, stack := range b.Stack {
		g.rows[row].stack = stack.ID()
	}
}

func (t *tally) beginInput(source *samples.Source) {
	t.stacks.nextInput()
	t.input = tallyInput{source: source, events: t.events.internAll(source.Events), first: math.MaxInt64, last: math.MinInt64}
}

func (t *tally) add(b *samples.Batch, g *grouped) error {
	groups := make([]uint32, len(g.groups.values))
	for i, own := range g.groups.values {
		own.group.event = t.input.events[own.event]
		if err := own.group.event.weigh(g.magnitudes[i]); err != nil {
			return fmt.Errorf("%s: %w", b.Source.Name, err)
		}
		groups[i], _ = t.groups.number(own.group)
	}
	t.numberStacks(b, g.rows)
	for i, r := range g.rows {
		stack, group := t.input.stacks.At(uint32(r.stack)), groups[r.group]
		if !stack.summed || stack.group != group {
			stack.summed, stack.group, stack.sum = true, group, t.sums.number(stack.number, group)
		}
		g.rows[i].sum = stack.sum
	}
	// In a loop of their own, the processor overlaps these cache misses.
	for i, r := range g.rows {
		s := t.sums.At(r.sum)
		s.count, s.weight = s.count+1, s.weight+b.Weight[i]
	}
	if len(g.rows) > 0 {
		t.widenSpan(g.first, g.last)
	}
	return nil
}

func (t *tally) numberStacks(b *samples.Batch, rows []groupedRow) {
	t.fresh = t.fresh[:0]
	for i, r := range rows {
		if stack := t.input.stacks.At(uint32(r.stack)); !stack.numbered {
			stack.numbered, t.fresh = true, append(t.fresh, b.Stack[i])
		}
	}
	t.numbers = t.stacks.appendNumbers(t.numbers[:0], t.fresh)
	for i, stack := range t.fresh {
		t.input.stacks.At(uint32(stack.ID())).number = t.numbers[i]
	}
	clear(t.fresh) // or they would keep their input's table
}

func (t *tally) widenSpan(first, last int64) {
	in := &t.input
	if in.first <= in.last {
		t.duration -= in.last - in.first
	}
	in.first, in.last = min(in.first, first), max(in.last, last)
	t.duration += in.last - in.first
	if offset := in.source.WallOffset; offset != nil && (t.start == 0 || first+*offset < t.start) {
		t.start = first + *offset
	}
}

func (t *tally) groupOf(s *sum) *group { return &t.groups.values[s.group] }
