package perfdata

import (
	"errors"
	"fmt"
	"math/bits"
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
	fields                 layout

	// number is the attr's place in its table.
	number int
	// name is as the recorder spelled it, or empty.
	name string
	// sampled is set once the event has a sample, and event then becomes its index in the source.
	sampled bool
	event   int
}

// parseAttr reads an attr of any size: old ones are extended with zeros.
func parseAttr(order byteOrder, data []byte) (*attr, error) {
	var b [knownAttrSize]byte
	copy(b[:], data)
	a := &attr{
		kind: order.u32(b[0:]), config: order.u64(b[8:]), periodOrFrequency: order.u64(b[16:]),
		sampleType: order.u64(b[24:]), readFormat: order.u64(b[32:]), flags: order.u64(b[40:]),
		branchType: order.u64(b[72:]), userRegisters: order.u64(b[80:]),
		clockID: int32(order.u32(b[92:])), maxStack: int(order.u16(b[108:])),
	}
	if order.big {
		// There, C fills bit fields from the most significant bit down.
		a.flags = bits.Reverse64(a.flags)
	}
	if a.has(sampleRead) && a.readFormat&^readFormats != 0 {
		return nil, fmt.Errorf("counters are read in format %#x: %w", a.readFormat, errors.ErrUnsupported)
	}
	a.fields = a.layout()
	return a, nil
}

func (a *attr) has(fields uint64) bool { return a.sampleType&fields != 0 }

// sizeOf returns the bytes that those of the given 8-byte fields take which the event selects.
func (a *attr) sizeOf(fields uint64) int { return 8 * bits.OnesCount64(a.sampleType&fields) }

func (a *attr) hasBranchCallStack() bool {
	return a.has(sampleBranchStack) && a.branchType&branchCallStack != 0
}

// idPlace says where an event's id lies: from the start of a sample's body, and from the end of
// another record. It is the same for all events of a recording.
type idPlace struct {
	known             bool
	inSample, fromEnd int
}

func (a *attr) idPlace() idPlace {
	switch {
	case a.has(sampleIdentifier):
		return idPlace{true, 0, 8}
	case a.has(sampleID):
		return idPlace{true, a.sizeOf(sampleIP | sampleTID | sampleTime | sampleAddr), a.sizeOf(sampleID | sampleStreamID | sampleCPU)}
	}
	return idPlace{}
}

// attrTable finds the event that a record belongs to.
type attrTable struct {
	all   []*attr
	byID  map[uint64]*attr
	place idPlace
}

func (t *attrTable) add(a *attr, ids cursor) {
	if len(t.all) == 0 {
		t.place, t.byID = a.idPlace(), map[uint64]*attr{}
	}
	a.number, t.all = len(t.all), append(t.all, a)
	for ids.more() {
		t.byID[ids.u64()] = a
	}
}

// ofSample returns the event of a sample's body.
func (t *attrTable) ofSample(order byteOrder, body []byte) (*attr, error) {
	switch {
	case len(t.all) == 1:
		return t.all[0], nil
	case len(t.all) == 0:
		return nil, errors.New("a sample comes before any event is described")
	case !t.place.known:
		return nil, fmt.Errorf("samples of several events have no id: %w", errors.ErrUnsupported)
	}
	c := order.cursor(body)
	c.skip(t.place.inSample)
	id := c.u64()
	if a := t.byID[id]; a != nil {
		return a, nil
	} else if id != 0 {
		return nil, fmt.Errorf("a sample has the id %d, which belongs to no event", id)
	}
	return t.all[0], c.check("a sample")
}

// trailer is what sample_id_all appends to the kernel's other records.
type trailer struct {
	attr      *attr
	tid, time int64
}

// cutTrailer splits the body of such a record. The trailer holds those of TID, TIME, ID,
// STREAM_ID, CPU and IDENTIFIER that the event selects.
func (t *attrTable) cutTrailer(order byteOrder, body []byte) (fields cursor, end trailer) {
	if len(t.all) == 0 {
		return order.cursor(body), trailer{attr: new(attr)}
	}
	end.attr = t.all[0]
	if end.attr.flags&flagSampleIDAll == 0 {
		return order.cursor(body), end
	}
	if t.place.known && len(body) >= t.place.fromEnd {
		if a := t.byID[order.u64(body[len(body)-t.place.fromEnd:])]; a != nil {
			end.attr = a
		}
	}
	size := end.attr.sizeOf(sampleTID | sampleTime | sampleID | sampleStreamID | sampleCPU | sampleIdentifier)
	split := max(len(body)-size, 0)
	c := order.cursor(body[split:])
	if end.attr.has(sampleTID) {
		c.skip(4)
		end.tid = c.id()
	}
	if end.attr.has(sampleTime) {
		end.time = int64(c.u64())
	}
	return order.cursor(body[:split]), end
}
