package perfdata

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/stackmend/stackmend/internal/cursor"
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

	counters, callchain, raw, branches, registers, stack []byte
}

// parse reads a sample's body. Its errors quote no field, as in a damaged file any may be a word
// of the program's stack.
func (s *rawSample) parse(order cursor.Order, a *attr, body []byte) error {
	at := &a.sample
	c := order.Cursor(body)
	c.Skip(uint64(at.size))
	if c.Failed() {
		return checkFit(&c, "a sample")
	}
	*s = rawSample{}
	s.attr, s.period = a, 1
	if at.ip != absent {
		s.ip = order.U64(body[at.ip:])
	}
	if at.tid != absent {
		s.pid, s.tid = taskID(order, body[at.tid:]), taskID(order, body[at.tid+4:])
	}
	if at.time != absent {
		s.time = int64(order.U64(body[at.time:]))
	}
	if at.cpu != absent {
		s.cpu = int64(int32(order.U32(body[at.cpu:])))
	}
	if at.period != absent {
		s.period = order.U64(body[at.period:])
	} else if a.flags&flagFrequency == 0 {
		s.period = a.periodOrFrequency
	}
	s.parseArrays(&c)
	if a.isOffCPU && len(s.raw) > 0 {
		if err := s.readOffCPU(order); err != nil {
			return err
		}
	}
	switch {
	case c.Failed():
		return checkFit(&c, "a sample")
	case int64(s.period) < 0:
		return errors.New("a sample has a negative period")
	case s.abi > abi64:
		return fmt.Errorf("a sample's registers have an unknown layout: %w", errors.ErrUnsupported)
	case !a.has(sampleIP | sampleCallchain):
		return fmt.Errorf("samples hold no address: %w", errors.ErrUnsupported)
	}
	return nil
}

// parseArrays reads the fields whose size varies.
func (s *rawSample) parseArrays(c *cursor.Cursor) {
	a := s.attr
	if a.has(sampleRead) {
		s.counters = readCounters(c, a.readFormat)
	}
	if a.has(sampleCallchain) {
		s.callchain = c.Array(c.U64(), 8)
	}
	if a.has(sampleRaw) {
		s.raw = c.Bytes(uint64(c.U32()))
	}
	if a.has(sampleBranchStack) {
		count := c.U64()
		if a.branchType&branchHWIndex != 0 {
			c.Skip(8)
		}
		s.branches = c.Array(count, branchSize)
		if a.branchType&branchCounters != 0 {
			c.Array(count, 8)
		}
	}
	if a.has(sampleRegsUser) {
		s.abi = c.U64()
		if s.abi != abiNone {
			s.registers = c.Array(uint64(bits.OnesCount64(a.userRegisters)), 8)
		}
	}
	if a.has(sampleStackUser) {
		if size := c.U64(); size != 0 {
			// The number of valid bytes follows the space that was set aside for them.
			space := c.Bytes(size)
			s.stack = space[:min(c.U64(), uint64(len(space)))]
		}
	}
}
