package result

import (
	"cmp"
	"fmt"
	"io"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/spool"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// The limits of a result, beside those of every input.
const (
	maxEvents = 1 << 10
	maxFrames = 1 << 24
	// maxStackFrames bounds the frames of all stacks together.
	maxStackFrames = 1 << 30
)

const chunkRows = 4096

// store gathers what a first pass reads, and hands it out as a recording. Frames, stacks and groups
// are in memory, and rows in a spool.
type store struct {
	source                    samples.Source
	frames                    []samples.Frame
	warnings, earlierWarnings []string
	cutOff                    string
	groups                    []group
	names                     map[samples.Names]*samples.Names
	// stackFrames holds the frame numbers of all stacks, innermost first, and stackEnds where each
	// stack ends in it.
	stackFrames, stackEnds []uint32

	// rows are those that are not in the spool yet.
	rows  []row
	spool spool.Spool
	// unknown is the number of a frame that stands in for an empty stack, once there is one.
	unknown *uint32
}

// row is a sample or a sum of samples. It has no padding, so that it can be spooled as it is.
type row struct {
	time, weight, count int64
	pid, tid, cpu       int64
	sp, fp, marker      uint64
	stack, group        uint32
}

// group is what many rows have in common.
type group struct {
	event  int
	has    samples.Field
	labels samples.Labels
	names  *samples.Names
}

// newStore returns a store for a result without times.
func newStore() *store {
	return &store{source: samples.Source{Finished: true, Clock: samples.FileOrder}, names: map[samples.Names]*samples.Names{}}
}

// frameOf returns a frame that has only names. Those of the placeholders mean what they say.
func frameOf(lines ...samples.Line) samples.Frame {
	f := samples.Frame{Address: samples.Address{Kind: samples.Named}, Lines: lines}
	if len(lines) == 1 && (lines[0].Function == samples.MissingCaller || lines[0].Function == samples.Truncated) {
		f.Address, f.Origin, f.Lines = samples.Address{}, samples.Gap, []samples.Line{{Function: lines[0].Function}}
	}
	return f
}

// addFrame returns the number of a new frame.
func (s *store) addFrame(f samples.Frame) (uint32, error) {
	if len(s.frames) == maxFrames {
		return 0, fmt.Errorf("more distinct frames than the limit of %d", maxFrames)
	}
	for _, l := range f.Lines {
		if max(len(l.Function), len(l.SystemName), len(l.File)) > ingest.MaxStringBytes {
			return 0, fmt.Errorf("a function's name or file is longer than the limit of %d bytes", ingest.MaxStringBytes)
		}
	}
	// An export shows a frame without a name by its module, as in "[libfoo.so]".
	unnamed := samples.Frame{Module: f.Module}
	if len(f.Lines) == 1 && f.Origin != samples.Gap && f.Lines[0].Function == unnamed.Shown()[0].Function {
		f.Lines = nil
	}
	s.frames = memo.Append(s.frames, f)
	return uint32(len(s.frames) - 1), nil
}

// addStack returns the number of a new stack.
func (s *store) addStack(frames []uint32) (uint32, error) {
	switch {
	case len(frames) > ingest.MaxStackDepth:
		return 0, errTooDeep
	case len(s.stackFrames)+len(frames) >= maxStackFrames:
		return 0, fmt.Errorf("the stacks have more frames than the limit of %d", maxStackFrames)
	case len(frames) == 0:
		if s.unknown == nil {
			s.unknown, s.frames = new(uint32(len(s.frames))), append(s.frames, frameOf())
		}
		frames = []uint32{*s.unknown}
	}
	s.stackFrames = memo.Append(s.stackFrames, frames...)
	s.stackEnds = memo.Append(s.stackEnds, uint32(len(s.stackFrames)))
	return uint32(len(s.stackEnds) - 1), nil
}

var errTooDeep = fmt.Errorf("a stack has more frames than the limit of %d", ingest.MaxStackDepth)

func (s *store) addGroup(g group) uint32 {
	s.groups = append(s.groups, g)
	return uint32(len(s.groups) - 1)
}

func (s *store) addRow(r row) error {
	s.rows = append(s.rows, r)
	if len(s.rows) < chunkRows {
		return nil
	}
	return s.flush()
}

func (s *store) flush() error {
	_, err := s.spool.Write(memo.Bytes(s.rows))
	s.rows = s.rows[:0]
	return err
}

// recording ends a first pass, whose error it takes.
func (s *store) recording(err error) (*ingest.Recording, error) {
	if err := cmp.Or(err, s.flush()); err != nil {
		_ = s.spool.Close()
		return nil, err
	}
	if len(s.source.Events) == 0 {
		s.source.Events = []samples.Event{{Name: "samples", Unit: "count"}}
	}
	file, rowBytes := s.spool.File(), int64(len(memo.Bytes(make([]row, 1))))
	count := file.Size / rowBytes
	rec := &ingest.Recording{
		Source: s.source, Log: codeindex.Log{Frames: s.frames}, Warnings: s.warnings, EarlierWarnings: s.earlierWarnings, CutOff: s.cutOff,
		SampleCount: count, HasJITCode: true, Close: s.spool.Close,
	}
	rec.Chunks = func(yield func(ingest.Chunk) bool) {
		for first := int64(0); first < count; first += chunkRows {
			chunk := func(b *samples.Batch) (func(), error) {
				rows := make([]row, min(chunkRows, count-first))
				if _, err := io.ReadFull(io.NewSectionReader(file, first*rowBytes, file.Size), memo.Bytes(rows)); err != nil {
					return nil, err
				}
				s.fill(b, rows)
				return nil, nil
			}
			if !yield(chunk) {
				return
			}
		}
	}
	return rec, nil
}

func (s *store) fill(b *samples.Batch, rows []row) {
	b.Grow(len(rows))
	for _, r := range rows {
		g := &s.groups[r.group]
		sample := samples.Sample{
			Time: r.time, Weight: r.weight, Count: r.count, Event: g.event, Has: g.has, Labels: g.labels,
			PID: r.pid, TID: r.tid, CPU: r.cpu, SP: r.sp, FP: r.fp, Marker: r.marker,
		}
		b.AppendWalk(&sample, samples.Walk{Named: s.framesOf(r.stack)})
		b.Names = append(b.Names, g.names)
	}
}

func (s *store) framesOf(stack uint32) []uint32 {
	var start uint32
	if stack > 0 {
		start = s.stackEnds[stack-1]
	}
	return s.stackFrames[start:s.stackEnds[stack]]
}

// skipper counts the damaged records that the user wants left out.
type skipper struct {
	keepGoing bool
	count     int
	first     error
}

// skip returns the error for some damage, or counts it.
func (k *skipper) skip(damage error) error {
	if !k.keepGoing {
		return damage
	}
	k.count++
	k.first = cmp.Or(k.first, damage)
	return nil
}

func (k *skipper) warnings() []string {
	if k.count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("left out what is damaged (%d in all), first at %v", k.count, k.first)}
}

// internNames returns one pointer for equal names, as a batch wants.
func (s *store) internNames(names samples.Names) *samples.Names {
	if s.names[names] == nil {
		s.names[names] = &names
	}
	return s.names[names]
}

// checkLabel tests the last of count labels.
func checkLabel(key, value string, count int) error {
	const maxLabels = 1 << 16
	if max(len(key), len(value)) > ingest.MaxStringBytes || count > maxLabels {
		return fmt.Errorf("a sample may have %d labels, of %d bytes each", maxLabels, ingest.MaxStringBytes)
	}
	return nil
}
