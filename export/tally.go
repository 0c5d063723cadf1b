package export

import (
	"fmt"
	"math"
	"sync"

	"github.com/stackmend/stackmend/samples"
)

// tally sums the samples of all inputs by stack and group. It is the Encode half of a [Writer].
type tally struct {
	grouping grouping
	stacks   stackNumberer

	events events
	groups numbering[group]
	sums   []sum
	sumAt  map[uint64]uint32

	// start is the earliest Unix time that is known, and duration sums the inputs' time spans.
	start, duration int64

	input tallyInput
}

// stackNumberer gives a stack the number that an output knows it by. Stacks that the output cannot
// tell apart get the same number.
type stackNumberer interface {
	// nextInput forgets the frames of the last input.
	nextInput()
	// number is called once for each stack of an input.
	number(*samples.Stack) uint32
}

type sum struct {
	stack, group  uint32
	count, weight int64
}

// tallyInput is what a tally knows of the current input alone.
type tallyInput struct {
	source *samples.Source
	events []*event
	// stacks has, by StackID, a stack's number plus one.
	stacks      []uint32
	first, last int64
}

func newTally(g grouping, stacks stackNumberer) *tally {
	return &tally{grouping: g, stacks: stacks, sumAt: map[uint64]uint32{}}
}

// subtotal is a batch summed by itself, so that little is left to do in input order.
type subtotal struct {
	groups      numbering[eventGroup]
	sums        []sum
	stacks      []*samples.Stack // of each sum
	sumAt       map[uint64]uint32
	magnitudes  []uint64 // of each group
	first, last int64
}

type eventGroup struct {
	event int32
	group
}

var subtotals = sync.Pool{New: func() any { return &subtotal{sumAt: map[uint64]uint32{}} }}

func (t *tally) Encode(b *samples.Batch) func() error {
	s := subtotals.Get().(*subtotal)
	s.add(b, &t.grouping)
	return func() error {
		defer s.release()
		if t.input.source != b.Source {
			t.beginInput(b.Source)
		}
		return t.add(s)
	}
}

func (s *subtotal) add(b *samples.Batch, g *grouping) {
	s.first, s.last = math.MaxInt64, math.MinInt64
	var group uint32
	for row, stack := range b.Stack {
		if row == 0 || !g.same(b, row-1, row) {
			group, _ = s.groups.number(eventGroup{b.Event[row], g.of(b, row)})
		}
		key := pair(uint32(stack.ID()), group)
		at, ok := s.sumAt[key]
		if !ok {
			at = uint32(len(s.sums))
			s.sumAt[key] = at
			s.sums = append(s.sums, sum{stack: uint32(stack.ID()), group: group})
			s.stacks = append(s.stacks, stack)
		}
		s.sums[at].count++
		s.sums[at].weight += b.Weight[row]
		total := slot(&s.magnitudes, group)
		*total = addMagnitude(*total, magnitude(b.Weight[row]))
		s.first, s.last = min(s.first, b.Time[row]), max(s.last, b.Time[row])
	}
}

func (s *subtotal) release() {
	clear(s.sumAt)
	clear(s.stacks)
	*s = subtotal{sums: s.sums[:0], stacks: s.stacks[:0], sumAt: s.sumAt}
	subtotals.Put(s)
}

func (t *tally) beginInput(source *samples.Source) {
	t.stacks.nextInput()
	t.input = tallyInput{source: source, events: t.events.internAll(source.Events), first: math.MaxInt64, last: math.MinInt64}
}

func (t *tally) add(s *subtotal) error {
	groups := make([]uint32, len(s.groups.values))
	for i, g := range s.groups.values {
		g.group.event = t.input.events[g.event]
		if err := g.group.event.weigh(s.magnitudes[i]); err != nil {
			return fmt.Errorf("%s: %w", t.input.source.Name, err)
		}
		groups[i], _ = t.groups.number(g.group)
	}
	for i, part := range s.sums {
		stack := slot(&t.input.stacks, part.stack)
		if *stack == 0 {
			*stack = t.stacks.number(s.stacks[i]) + 1
		}
		key := pair(*stack-1, groups[part.group])
		at, ok := t.sumAt[key]
		if !ok {
			at = uint32(len(t.sums))
			t.sumAt[key] = at
			t.sums = append(t.sums, sum{stack: *stack - 1, group: groups[part.group]})
		}
		t.sums[at].count += part.count
		t.sums[at].weight += part.weight
	}
	if len(s.sums) > 0 {
		t.widenSpan(s.first, s.last)
	}
	return nil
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

func (t *tally) groupOf(s sum) *group { return &t.groups.values[s.group] }

func pair(a, b uint32) uint64 { return uint64(a)<<32 | uint64(b) }
