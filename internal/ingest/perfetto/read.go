package perfetto

import (
	"errors"
	"fmt"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/protobuf"
)

// The fields of a TracePacket that bear on samples.
const (
	packetClockSnapshot   = 6
	packetTime            = 8
	packetSequenceID      = 10
	packetInternedData    = 12
	packetSequenceFlags   = 13
	packetStateCleared    = 41
	packetCompressed      = 50
	packetClockID         = 58
	packetTrackDescriptor = 60
	packetModuleSymbols   = 61
	packetPerfSample      = 66
)

const (
	// packetTag begins each packet: field 1, with a length.
	packetTag = 1<<3 | byte(protowire.BytesType)
	// stateCleared is the sequence flag that ends the life of all ids.
	stateCleared   = 1
	monotonicClock = 3
)

// Recognizes reports whether a file begins with a packet of a trace.
func Recognizes(head []byte) bool {
	packet, _, err := cutPacket(head)
	isPacket := false
	for field := range protobuf.Fields(packet, &err) {
		switch field.Number {
		case packetSequenceID, packetClockSnapshot, packetTrackDescriptor, packetPerfSample, packetInternedData:
			isPacket = true
		}
	}
	return isPacket && err == nil && !isText(packet)
}

// isText tells a file that begins with an empty line from one that begins with a packet's tag.
func isText(data []byte) bool {
	for _, b := range data {
		if b < '\t' {
			return false
		}
	}
	return true
}

// cutPacket splits the first packet from the rest.
func cutPacket(data []byte) (packet, rest []byte, err error) {
	if len(data) == 0 || data[0] != packetTag {
		return nil, nil, errors.New("no packet begins here")
	}
	packet, size := protowire.ConsumeBytes(data[1:])
	if size < 0 {
		return nil, nil, protowire.ParseError(size)
	}
	return packet, data[1+size:], nil
}

type reader struct {
	Trace
	sequences map[uint64]*sequence
	// moments finds a sample by its thread and time.
	moments memo.Index
}

// Read decodes a trace, which then no longer refers to data. A trace that is cut off gives its whole
// packets. With keepGoing, so does a damaged one.
func Read(data []byte, keepGoing bool) (*Trace, error) {
	r := &reader{Trace: Trace{Symbols: map[Location][]string{}}, sequences: map[uint64]*sequence{}}
	hasDamage := false
	for rest := data; len(rest) > 0; {
		offset := len(data) - len(rest)
		packet, next, err := cutPacket(rest)
		isCutOff := errors.Is(err, io.ErrUnexpectedEOF)
		if isCutOff {
			err = errors.New("cut off")
		}
		if err != nil && (isCutOff || keepGoing) {
			r.warn("offset %#x: %v; the samples before it were read", offset, err)
			if isCutOff {
				r.CutOff = r.Warnings[len(r.Warnings)-1]
			}
			break
		}
		if err == nil {
			err = r.readPacket(packet)
		}
		if err != nil && !keepGoing {
			return nil, fmt.Errorf("offset %#x: %w", offset, err)
		}
		if err != nil && !hasDamage {
			hasDamage = true
			r.warn("offset %#x: %v; left out all damaged packets", offset, err)
		}
		rest = next
	}
	return &r.Trace, nil
}

func (r *reader) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *reader) readPacket(packet []byte) (err error) {
	var time, sequenceID, clock uint64
	var isCleared bool
	var interned [][]byte
	var sample []byte
	// Fields come in any order, and the VM writes a sample before the data that it refers to.
	for field := range protobuf.Fields(packet, &err) {
		switch field.Number {
		case packetTime:
			time = field.Varint()
		case packetClockID:
			clock = field.Varint()
		case packetSequenceID:
			sequenceID = field.Varint()
		case packetSequenceFlags, packetStateCleared:
			isCleared = isCleared || field.Varint()&stateCleared != 0
		case packetInternedData:
			interned = append(interned, field.Value)
		case packetPerfSample:
			sample = field.Value
		case packetTrackDescriptor:
			r.readTrack(field.Value, &err)
		case packetModuleSymbols:
			r.readSymbols(field.Value, &err)
		case packetCompressed:
			r.IsCompressed = true
		}
	}
	if isCleared {
		delete(r.sequences, sequenceID)
	}
	for _, message := range interned {
		r.sequence(sequenceID).intern(message, &err)
	}
	if sample == nil || err != nil {
		return err
	}
	r.IsMonotonic = clock == monotonicClock
	return r.readSample(sample, time, r.sequence(sequenceID))
}

func (r *reader) sequence(id uint64) *sequence {
	s := r.sequences[id]
	if s == nil {
		s = new(sequence)
		r.sequences[id] = s
	}
	return s
}

func (r *reader) readSample(message []byte, time uint64, in *sequence) (err error) {
	const pid, tid, callstack = 2, 3, 4
	sample := Sample{Time: int64(time)}
	var stackID uint64
	var hasStack bool
	for field := range protobuf.Fields(message, &err) {
		switch field.Number {
		case pid:
			sample.PID = int64(uint32(field.Varint()))
		case tid:
			sample.TID = int64(uint32(field.Varint()))
		case callstack:
			stackID, hasStack = field.Varint(), true
		}
	}
	switch {
	case err != nil || !hasStack: // such a packet tells of lost samples, or of the recorder
		return err
	case time > math.MaxInt64:
		return fmt.Errorf("impossible time %d", time)
	}
	sample.Stack, err = in.stack(stackID)
	if err == nil && !r.isRepeat(sample) {
		r.Samples = memo.Append(r.Samples, sample)
	}
	return err
}

// isRepeat reports whether a thread has had a sample at the same time. While the Dart VM's JIT streams a
// trace, it can write the samples that are still in its buffer again and again.
func (r *reader) isRepeat(s Sample) bool {
	count := uint32(len(r.Samples))
	key := memo.Key(uint64(s.PID)<<32|uint64(s.TID), uint64(s.Time))
	return s.Time != 0 && r.moments.Intern(key, func() uint32 { return count }) != count
}
