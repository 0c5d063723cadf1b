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
	attr           *attr
	ip, id, period uint64
	time           int64
	pid, tid, cpu  int64
	abi            uint64

	counters, callchain, branches, registers, stack []byte
}

// parse reads a sample's body. The event's sample_type selects the fields, whose order is not
// that of its bits.
func (s *rawSample) parse(order byteOrder, a *attr, body []byte) error {
	*s = rawSample{}
	s.attr, s.period = a, 1
	c := order.cursor(body)
	if a.has(sampleIdentifier) {
		s.id = c.u64()
	}
	if a.has(sampleIP) {
		s.ip = c.u64()
	}
	if a.has(sampleTID) {
		s.pid, s.tid = c.id(), c.id()
	}
	if a.has(sampleTime) {
		s.time = int64(c.u64())
	}
	if a.has(sampleAddr) {
		c.skip(8)
	}
	if a.has(sampleID) {
		s.id = c.u64()
	}
	if a.has(sampleStreamID) {
		c.skip(8)
	}
	if a.has(sampleCPU) {
		s.cpu = c.id()
		c.skip(4)
	}
	if a.has(samplePeriod) {
		s.period = c.u64()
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
