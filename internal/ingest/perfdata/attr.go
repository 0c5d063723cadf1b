package perfdata

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/stackmend/stackmend/internal/cursor"
)

// The bits of sample_type, as far as they matter here. Later fields are never reached.
const (
	sampleIP = 1 << iota
	sampleTID
	sampleTime
	sampleAddr
	sampleRead
	sampleCallchain
	sampleID
	sampleCPU
	samplePeriod
	sampleStreamID
	sampleRaw
	sampleBranchStack
	sampleRegsUser
	sampleStackUser
	sampleIdentifier = 1 << 16
)

// The bits of read_format.
const (
	readEnabled = 1 << iota
	readRunning
	readID
	readGroup
	readLost
	readFormats = 1<<iota - 1
)

// The bits of an attr's flags.
const (
	flagInherit              = 1 << 1
	flagFrequency            = 1 << 10
	flagSampleIDAll          = 1 << 18
	flagExcludeCallchainUser = 1 << 22
	flagUseClockID           = 1 << 25
)

// The bits of branch_sample_type.
const (
	branchCallStack = 1 << 11
	branchHWIndex   = 1 << 17
	branchCounters  = 1 << 19
)

// The generic types of event. Higher numbers stand for a particular PMU.
const (
	typeHardware = iota
	typeSoftware
	typeTracepoint
	typeCache
)

const (
	firstAttrSize = 64
	// knownAttrSize reaches to the last field that is used here.
	knownAttrSize = 112
)

// attr is a perf_event_attr: what was sampled, and which fields its records have.
type attr struct {
	kind                   uint32
	config                 uint64
	periodOrFrequency      uint64
	sampleType, readFormat uint64
	flags                  uint64
	branchType             uint64
	userRegisters          uint64
	clockID                int32
	maxStack               int
	// sample and trailer say where the fields lie in the event's records.
	sample, trailer layout

	// number is the attr's place in its table.
	number int
	// name is as the recorder spelled it, or empty.
	name string
	// isOffCPU marks the event of perf record --off-cpu.
	isOffCPU bool
	// sampled is set once the event has a sample, and event then becomes its index in the source.
	sampled bool
	event   int
}

// parseAttr reads an attr of any size: old ones are extended with zeros.
func parseAttr(order cursor.Order, data []byte) (*attr, error) {
	var b [knownAttrSize]byte
	copy(b[:], data)
	a := &attr{
		kind: order.U32(b[0:]), config: order.U64(b[8:]), periodOrFrequency: order.U64(b[16:]),
		sampleType: order.U64(b[24:]), readFormat: order.U64(b[32:]), flags: order.U64(b[40:]),
		branchType: order.U64(b[72:]), userRegisters: order.U64(b[80:]),
		clockID: int32(order.U32(b[92:])), maxStack: int(order.U16(b[108:])),
	}
	if order.Big {
		// There, C fills bit fields from the most significant bit down.
		a.flags = bits.Reverse64(a.flags)
	}
	if a.has(sampleRead) && a.readFormat&^readFormats != 0 {
		return nil, fmt.Errorf("counters are read in format %#x: %w", a.readFormat, errors.ErrUnsupported)
	}
	a.sample, a.trailer = layOut(a.sampleType, sampleOrder), layOut(a.sampleType, trailerOrder)
	return a, nil
}

func (a *attr) has(fields uint64) bool { return a.sampleType&fields != 0 }

func (a *attr) hasBranchCallStack() bool {
	return a.has(sampleBranchStack) && a.branchType&branchCallStack != 0
}
