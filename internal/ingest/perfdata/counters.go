package perfdata

import (
	"iter"
	"math"
	"math/bits"

	"github.com/stackmend/stackmend/internal/cursor"
)

// A sample's READ field has one of two layouts, whose optional words read_format selects:
//
//	value, enabled?, running?, id?, lost?
//	count, enabled?, running?, count × (value, id?, lost?)

// timesSize is that of the words enabled and running.
func timesSize(format uint64) int { return 8 * bits.OnesCount64(format&(readEnabled|readRunning)) }

// counterSize is that of a counter's entry.
func counterSize(format uint64) int {
	size := 8 + 8*bits.OnesCount64(format&(readID|readLost))
	if format&readGroup == 0 {
		size += timesSize(format)
	}
	return size
}

// readCounters returns the entries of a READ field.
func readCounters(c *cursor.Cursor, format uint64) []byte {
	count := uint64(1)
	if format&readGroup != 0 {
		count = c.U64()
		c.Skip(uint64(timesSize(format)))
	}
	return c.Array(count, counterSize(format))
}

// counter identifies a running total. An inherited counter has one for each thread.
type counter struct {
	attr *attr
	id   uint64
	tid  int64
}

// totals holds the last value that was read of each counter.
type totals map[counter]uint64

// advance stores a counter's value and returns by how much it grew.
func (t totals) advance(c counter, value uint64) int64 {
	last := t[c]
	t[c] = value
	if value < last {
		last = 0 // a new thread has an old one's tid
	}
	return int64(min(value-last, math.MaxInt64))
}

// readsCounters reports whether samples carry counters that can be told apart.
func (a *attr) readsCounters() bool { return a.has(sampleRead) && a.readFormat&readID != 0 }

// countersOf yields the counters that a sample has read, with their values.
func (d *dialect) countersOf(s *rawSample) iter.Seq2[counter, uint64] {
	return func(yield func(counter, uint64) bool) {
		format := s.attr.readFormat
		size := counterSize(format)
		idAt := size - 8*bits.OnesCount64(format&(readID|readLost))
		for entry := s.counters; len(entry) > 0; entry = entry[size:] {
			c := counter{attr: s.attr, id: d.order.U64(entry[idAt:])}
			if len(d.attrs.all) > 1 {
				c.attr = d.attrs.byID[c.id]
			}
			if s.attr.flags&flagInherit != 0 {
				c.tid = s.tid
			}
			if c.attr != nil && !yield(c, d.order.U64(entry)) {
				return
			}
		}
	}
}
