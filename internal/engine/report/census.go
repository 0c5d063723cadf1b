package report

import (
	"sync"

	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/samples"
)

// Census counts the samples of one input by the condition of their stacks. It is safe for
// concurrent use.
type Census struct {
	judge judge

	mu sync.Mutex
	// in is indexed by event, and out by event and then by condition.
	in  []export.Total
	out [][]export.Total
}

// NewCensus returns the census of an input with the given number of events.
func NewCensus(events int) *Census {
	return &Census{in: make([]export.Total, events), out: make([][]export.Total, events)}
}

// Before counts a batch that is about to enter the chain.
func (c *Census) Before(b *samples.Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for row, event := range b.Event {
		c.in[event].Samples += b.Count(row)
		c.in[event].Weight += b.Weight[row]
	}
}

// After counts a batch that has left the chain.
func (c *Census) After(b *samples.Batch) {
	conditions := c.judge.conditionsOf(b)
	c.mu.Lock()
	defer c.mu.Unlock()
	for row, event := range b.Event {
		number := conditions[row]
		for len(c.out[event]) <= int(number) {
			c.out[event] = append(c.out[event], export.Total{})
		}
		c.out[event][number].Samples += b.Count(row)
		c.out[event][number].Weight += b.Weight[row]
	}
}
