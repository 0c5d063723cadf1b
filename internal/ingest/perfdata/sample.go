package perfdata

import (
	"errors"
	"fmt"
	"math/bits"
)

// The values of the word before a sample's registers.
const (
	abiNone = iota
	abi32
	abi64
)

// branchSize is that of an entry of a branch stack: from, to, flags.
const branchSize = 24

// rawSample is a SAMPLE record taken apart. Its slices point into the record.
type rawSample struct {
	attr          *attr
	ip, period    uint64
	time          int64
	pid, tid, cpu int64
	abi           uint64

	counters, callchain, branches, registers, stack []byte
}

// layout has the offsets in a sample's body of the fields that come before those of varying size.
// That of an absent field is negative.
type layout struct{ ip, tid, time, cpu, period, end int }

// layout follows the fields' order, which is not that of their bits in sample_type.
func (a *attr) layout() (l layout) {
	next := func(field uint64) (offset int) {
		if !a.has(field) {
			return -1
		}
		l.end += 8
		return l.end - 8
	}
	next(sampleIdentifier)
	l.ip, l.tid, l.time = next(sampleIP), next(sampleTID), next(sampleTime)
	l.end += a.sizeOf(sampleAddr | sampleID | sampleStreamID)
	l.cpu, l.period = next(sampleCPU), next(samplePeriod)
	return l
}

// parse reads a sample's body.
func (s *rawSample) parse(order byteOrder, a *attr, body []byte) error {
	at := &a.fields
	var c cursor
	if c.order, c.data, c.at = order, body, at.end; c.overran() {
		return c.check("a sample")
	}
	*s = rawSample{}
	s.attr, s.period = a, 1
	if at.ip >= 0 {
		s.ip = order.u64(body[at.ip:])
	}
	if at.tid >= 0 {
		s.pid, s.tid = order.id(body[at.tid:]), order.id(body[at.tid+4:])
	}
	if at.time >= 0 {
		s.time = int64(order.u64(body[at.time:]))
	}
	if at.cpu >= 0 {
		s.cpu = order.id(body[at.cpu:])
	}
	if at.period >= 0 {
		s.period = order.u64(body[at.period:])
	} else if a.flags&flagFrequency == 0 {
		s.period = a.periodOrFrequency
	}
	s.parseArrays(&c)
	switch {
	case c.overran():
		return c.check("a sample")
	case int64(s.period) < 0:
		return fmt.Errorf("a sample has the period %d", s.period)
	case s.abi > abi64:
		return fmt.Errorf("a sample's registers have the layout %#x: %w", s.abi, errors.ErrUnsupported)
	case !a.has(sampleIP | sampleCallchain):
		return fmt.Errorf("samples hold no address: %w", errors.ErrUnsupported)
	}
	return nil
}

// parseArrays reads the fields whose size varies.
func (s *rawSample) parseArrays(c *cursor) {
	a := s.attr
	if a.has(sampleRead) {
		s.counters = readCounters(c, a.readFormat)
	}
	if a.has(sampleCallchain) {
		s.callchain = c.array(c.u64(), 8)
	}
	if a.has(sampleRaw) {
		c.bytes(uint64(c.u32()))
	}
	if a.has(sampleBranchStack) {
		count := c.u64()
		if a.branchType&branchHWIndex != 0 {
			c.skip(8)
		}
		s.branches = c.array(count, branchSize)
		if a.branchType&branchCounters != 0 {
			c.array(count, 8)
		}
	}
	if a.has(sampleRegsUser) {
		if s.abi = c.u64(); s.abi != abiNone {
			s.registers = c.array(uint64(bits.OnesCount64(a.userRegisters)), 8)
		}
	}
	if a.has(sampleStackUser) {
		if size := c.u64(); size != 0 {
			// The number of valid bytes follows the space that was set aside for them.
			space := c.bytes(size)
			s.stack = space[:min(c.u64(), uint64(len(space)))]
		}
	}
}
