package calltree

import (
	"fmt"
	"math"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Profile is all that a [Collector] was given.
type Profile struct {
	Events tally.Events
	// Groups keep inputs, processes, threads, events and labels apart.
	Groups []tally.Group
	Frames []Frame
	Nodes  []Node
	// Samples are in input order.
	Samples []Sample
	// HasTimes is false if some input only tells the order of its samples.
	HasTimes bool
	// WallStart is the earliest Unix time of an input's first sample, or 0 if none is known.
	WallStart int64
}

// Sample has its stack as the node of its leaf.
type Sample struct {
	Time, Weight int64
	// Count is 1, unless the input is a result that sums samples.
	Count       int64
	Node, Group uint32
}

var grouping = tally.Grouping{Source: true, Process: true, Thread: true, IDs: samples.HasPID | samples.HasTID, AllLabels: true}

// Collector is the Encode half of a writer.
type Collector struct {
	profile Profile
	groups  tally.Numbering[tally.Group]
	table   frameTable
	stacks  tally.Stacks

	// source is the current input, and its samples are those from sourceStart on.
	source      *samples.Source
	sourceStart int
	events      []*tally.Event
	rowStacks   []uint32
}

// NewCollector returns an empty collector.
func NewCollector() *Collector {
	c := &Collector{profile: Profile{HasTimes: true}}
	c.stacks.NumberFrame = c.table.numberPhysical
	return c
}

// Len returns the number of samples so far.
func (c *Collector) Len() int { return len(c.profile.Samples) }

// Encode returns the function that adds a batch.
func (c *Collector) Encode(b *samples.Batch) func() error {
	return func() error { return c.add(b) }
}

func (c *Collector) add(b *samples.Batch) error {
	if b.Source != c.source {
		c.endInput()
		c.source, c.sourceStart = b.Source, c.Len()
		c.events = c.profile.Events.InternAll(b.Source.Events)
	}
	c.rowStacks = c.stacks.AppendNumbers(c.rowStacks[:0], b)
	var group uint32
	for row, stack := range c.rowStacks {
		event := c.events[b.Event[row]]
		if err := event.Weigh(b.Weight[row]); err != nil {
			return fmt.Errorf("%s: %w", b.Source.Name, err)
		}
		if row == 0 || !grouping.Same(b, row-1, row) {
			own := grouping.Of(b, row)
			own.Event = event
			group, _ = c.groups.Number(own)
		}
		// Until there is a tree, Node holds the number of the stack.
		c.profile.Samples = memo.Append(c.profile.Samples, Sample{b.Time[row], b.Weight[row], b.Count(row), stack, group})
	}
	return nil
}

// endInput makes the current input's times count from its first sample.
func (c *Collector) endInput() {
	p := &c.profile
	own := p.Samples[c.sourceStart:]
	if len(own) == 0 {
		return
	}
	first := int64(math.MaxInt64)
	if c.source.FirstTime != nil {
		first = *c.source.FirstTime
	}
	for _, s := range own {
		first = min(first, s.Time)
	}
	for i := range own {
		own[i].Time = int64(min(uint64(own[i].Time-first), math.MaxInt64))
	}
	if c.source.Clock == samples.FileOrder {
		p.HasTimes = false
	}
	if offset := c.source.WallOffset; offset != nil && (p.WallStart == 0 || first+*offset < p.WallStart) {
		p.WallStart = first + *offset
	}
}

// Finish builds the tree. The collector is of no use afterwards.
func (c *Collector) Finish() *Profile {
	c.endInput()
	p := c.profile
	nodes, leaves := buildTree(&c.stacks, &c.table)
	for i, s := range p.Samples {
		p.Samples[i].Node = leaves[s.Node]
	}
	p.Nodes, p.Frames, p.Groups = nodes, c.table.frames.Values, c.groups.Values
	*c = Collector{}
	return &p
}
