package record

import (
	"github.com/stackmend/stackmend/internal/ingest/perfdata"
	"github.com/stackmend/stackmend/samples"
)

// read takes in one record.
func (c *collector) read(from *event, news *perfdata.News) {
	switch s := news.Sample; {
	case from == c.events.tasks:
		c.readTask(news)
	case from == c.events.switches:
		c.waits.readTurns(news.Turns)
	case s == nil || s.PID == c.ownPID:
	case from == c.events.sketches:
		c.waits.readSketch(s)
	case from.isRationed:
		c.waits.readStack(s)
	default:
		c.readClock(s, from == c.events.thinClock)
	}
}

func (c *collector) readClock(s *samples.Sample, isThin bool) {
	c.sampled += s.Weight
	if c.events.thinClock != nil && isThin != c.pace.wasThin(s.Time) {
		return // the other clock has sampled this time
	}
	s.Event = len(c.source.Events) - 1
	c.parcel.stacks = c.applyFilter(s, c.parcel.stacks)
	c.noteAddresses(s)
	if c.waits != nil {
		c.waits.readClock(s)
	}
	c.append(s)
	c.sendIfFull()
}

// applyFilter takes the program's data out of a sample, and moves its stack copy to arena. Every
// sample passes here before it is kept.
func (c *collector) applyFilter(s *samples.Sample, arena []byte) []byte {
	p := c.processes.of(s.PID)
	c.checkMappings(p, s)
	return c.filter.Apply(s, &p.code, arena)
}

// noteAddresses remembers the code of the sample that was filtered last.
func (c *collector) noteAddresses(s *samples.Sample) {
	p := c.processes.of(s.PID)
	for _, address := range c.filter.Kept {
		recent := &c.recentlySeen[address%uint64(len(c.recentlySeen))]
		if *recent == address^p.salt {
			continue
		}
		*recent = address ^ p.salt
		if _, isKnown := p.seen[address]; isKnown {
			continue
		}
		p.seen[address] = false
		if p.anonymous.Contains(address) && c.copiedBytes < maxCopiedBytes {
			c.copiedBytes += p.copy.save(address, &p.anonymous, s.TID)
		}
	}
	for _, address := range s.Chain {
		if address.Mode != samples.Kernel {
			p.seen[address.Raw] = true
			break
		}
		c.seenInKernel[address.Raw] = true
	}
}

// append adds a sample to the parcel. Its stack bytes must stay as they are until that is written.
func (c *collector) append(s *samples.Sample) {
	c.parcel.batch.Append(s)
	c.result.Samples++
}

func (c *collector) sendIfFull() {
	if len(c.parcel.stacks) >= parcelBytes {
		c.send()
	}
}

func (c *collector) send() {
	c.parcel.source = c.source
	c.output.parcels <- c.parcel
	c.parcel = c.output.newParcel()
}
