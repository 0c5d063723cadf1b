package report

import (
	"math"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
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
	// first and last are about the times of the first and the last sample.
	first, last int64
}

// NewCensus returns the census of an input with the given code and number of events.
func NewCensus(code *codeindex.Index, events int) *Census {
	return &Census{judge: judge{code: code}, in: make([]export.Total, events), out: make([][]export.Total, events), first: math.MaxInt64}
}

// Before counts a batch that is about to enter the chain.
func (c *Census) Before(b *samples.Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b.Len() > 0 {
		c.first, c.last = min(c.first, b.Time[0]), max(c.last, b.Time[b.Len()-1])
	}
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
