package stackmend

import (
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Total is a number of samples of one event, and their weight.
type Total struct {
	Samples int64 `json:"samples"`
	Weight  int64 `json:"weight"`
}

func (t *Total) add(other Total) {
	t.Samples += other.Samples
	t.Weight += other.Weight
}

// totalsOf sums a batch by event.
func totalsOf(b *samples.Batch) []Total {
	totals := make([]Total, len(b.Source.Events))
	for row, event := range b.Event {
		totals[event].add(Total{1, b.Weight[row]})
	}
	return totals
}

// census counts, for each event of an input, what went into the chain and what came out.
type census []eventCensus

type eventCensus struct {
	read Total
	// stacks is indexed by stack id.
	stacks []Total
}

func (c census) add(read []Total, visited *samples.Batch) {
	for event, total := range read {
		c[event].read.add(total)
	}
	for row, stack := range visited.Stack {
		event, id := &c[visited.Event[row]], int(stack.ID())
		if id >= len(event.stacks) {
			grown := memo.Table[Total](2*id + 1)
			copy(grown, event.stacks)
			event.stacks = grown
		}
		event.stacks[id].add(Total{1, visited.Weight[row]})
	}
}

func (c census) samplesRead() (n int64) {
	for _, event := range c {
		n += event.read.Samples
	}
	return n
}
