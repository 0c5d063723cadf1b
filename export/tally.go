package export

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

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
	// fresh are the stacks that a few rows are the first to have, and numbers are theirs.
	fresh   []samples.StackID
	numbers []uint32
}

// stackNumberer gives a stack the number that an output knows it by. Stacks that the output cannot
// tell apart get the same number.
type stackNumberer interface {
	// nextInput gives the table of the stacks that follow.
	nextInput(*samples.Table)
	// appendNumbers gets the stacks that are new to the input. New numbers count up from 0.
	appendNumbers(dst []uint32, stacks []samples.StackID) []uint32
}

// tallyInput is what a tally knows of the current input alone.
type tallyInput struct {
	source *samples.Source
	events []*event
	// lastSums has, by StackID, one more than the number of the sum of each stack's last sample.
	// The next one mostly has the same group.
	lastSums    memo.Array[uint32]
	first, last int64
}

func newTally(g grouping, stacks stackNumberer) *tally {
	return &tally{grouping: g, stacks: stacks}
}

// grouped is a batch whose rows have been sorted into groups.
type grouped struct {
	groups numbering[eventGroup]
	// magnitudes are by group.
	magnitudes []uint64
	// rows are the rows' groups.
	rows        []uint32
	first, last int64
}

type eventGroup struct {
	event int32
	group
}

var groupedBatches = sync.Pool{New: func() any { return new(grouped) }}

func (t *tally) Encode(b *samples.Batch) func() error {
	g := groupedBatches.Get().(*grouped)
	g.fill(b, &t.grouping)
	return func() error {
		defer groupedBatches.Put(g)
		if t.input.source != b.Source {
			t.beginInput(b.Source, b.Table)
		}
		return t.add(b, g)
	}
}

func (g *grouped) fill(b *samples.Batch, by *grouping) {
	*g = grouped{rows: slices.Grow(g.rows[:0], b.Len()), first: math.MaxInt64, last: math.MinInt64}
	var group uint32
	for row, weight := range b.Weight {
		if row == 0 || !by.same(b, row-1, row) {
			group, _ = g.groups.number(eventGroup{b.Event[row], by.of(b, row)})
			slot(&g.magnitudes, group)
		}
		g.rows = append(g.rows, group)
		g.magnitudes[group] = addMagnitude(g.magnitudes[group], magnitude(weight))
		g.first, g.last = min(g.first, b.Time[row]), max(g.last, b.Time[row])
	}
}

func (t *tally) beginInput(source *samples.Source, table *samples.Table) {
	t.stacks.nextInput(table)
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
	// Taken a few dozen at a time, the rows' cache misses overlap.
	for from := 0; from < b.Len(); from += memo.WarmKeys {
		stacks := b.Stack[from:min(from+memo.WarmKeys, b.Len())]
		t.numberFresh(stacks)
		for i, stack := range stacks {
			s := t.sumOf(stack, groups[g.rows[from+i]])
			s.count, s.weight = s.count+1, s.weight+b.Weight[from+i]
		}
	}
	if len(g.rows) > 0 {
		t.widenSpan(g.first, g.last)
	}
	return nil
}

// numberFresh numbers the stacks that have no sum yet, and fetches the sums of the others.
func (t *tally) numberFresh(stacks []samples.StackID) {
	t.fresh = t.fresh[:0]
	for _, stack := range stacks {
		if last := t.input.lastSums.Peek(uint32(stack)); last != nil && *last != 0 {
			atomic.LoadUint32(&t.sums.Get(*last - 1).group) // a plain load would be optimized away
		} else if !slices.Contains(t.fresh, stack) {
			t.fresh = append(t.fresh, stack)
		}
	}
	t.numbers = t.stacks.appendNumbers(t.numbers[:0], t.fresh)
}

// sumOf gets the rows that numberFresh was given, in their order.
func (t *tally) sumOf(stack samples.StackID, group uint32) *sum {
	last := t.input.lastSums.At(uint32(stack))
	if *last == 0 {
		*last = 1 + t.sums.number(t.numbers[slices.Index(t.fresh, stack)], group)
	} else if s := t.sums.Get(*last - 1); s.group != group {
		*last = 1 + t.sums.number(s.stack, group)
	}
	return t.sums.Get(*last - 1)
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
