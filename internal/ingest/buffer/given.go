package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// A Go program gives code and samples as structs, where a field that it leaves out is zero. The
// functions here read such a zero as an absent field of the format, and check the rest.

// GivenEvents returns the events of a source.
func GivenEvents(source *samples.Source) ([]samples.Event, error) {
	if len(source.Events) == 0 {
		return []samples.Event{defaultEvent}, nil
	}
	var list eventList
	for i, e := range source.Events {
		e.Name, e.Unit = cmp.Or(e.Name, defaultEvent.Name), cmp.Or(e.Unit, defaultEvent.Unit)
		if err := list.declare(e); err != nil {
			return nil, err
		}
		if len(list.all) == i || e.Period < 0 {
			return nil, fmt.Errorf("the event %.40q needs a name of its own and a period that is not negative", e.Name)
		}
	}
	return list.all, nil
}

// GivenLog returns a log with the format's defaults. It shares only bytes with the given one.
func GivenLog(log codeindex.Log) (codeindex.Log, error) {
	log.Code, log.Mappings = slices.Clone(log.Code), slices.Clone(log.Mappings)
	log.Moves, log.Frames = slices.Clone(log.Moves), slices.Clone(log.Frames)
	for i := range log.Code {
		code := &log.Code[i]
		code.PID, code.Life = givenPID(code.PID), givenLife(code.Life)
		code.Lines, code.Inlines = slices.Clone(code.Lines), slices.Clone(code.Inlines)
		if err := checkCode(code); err != nil {
			return log, fmt.Errorf("code %.40q: %w", code.Name, err)
		}
		if code.Name == "" || code.Size == 0 {
			return log, fmt.Errorf("the code at %#x needs a name and a size", code.Start)
		}
	}
	for i := range log.Mappings {
		mapping := &log.Mappings[i]
		mapping.PID, mapping.Life = givenPID(mapping.PID), givenLife(mapping.Life)
		if err := checkMapping(mapping); err != nil {
			return log, fmt.Errorf("mapping of %s: %w", mapping.Path, err)
		}
	}
	for i := range log.Moves {
		log.Moves[i].PID = givenPID(log.Moves[i].PID)
	}
	for i := range log.Frames {
		if frame := &log.Frames[i]; frame.Address == (samples.Address{}) {
			frame.Address.Kind = samples.Named
		}
	}
	return log, nil
}

func givenPID(pid int64) int64 { return cmp.Or(pid, codeindex.EveryProcess) }

func givenLife(life codeindex.Span) codeindex.Span {
	return codeindex.Span{From: cmp.Or(life.From, codeindex.Always.From), Until: cmp.Or(life.Until, codeindex.Always.Until)}
}

// GivenRow returns a sample with the format's defaults, but for its weight.
func GivenRow(s samples.Sample) samples.Sample {
	if len(s.Chain) > 0 && s.Chain[0].Kind == samples.Return { // the zero kind
		s.Chain = slices.Clone(s.Chain)
		s.Chain[0].Kind = samples.Exact
	}
	for _, field := range [...]struct {
		has   samples.Field
		value uint64
	}{
		{samples.HasPID, uint64(s.PID)}, {samples.HasTID, uint64(s.TID)}, {samples.HasCPU, uint64(s.CPU)},
		{samples.HasSP, s.SP}, {samples.HasFP, s.FP}, {samples.HasLR, s.LR}, {samples.HasMarker, s.Marker},
	} {
		if field.value != 0 {
			s.Has |= field.has
		}
	}
	return s
}

// GivenWeight returns the weight of a sample that has passed [CheckSample].
func GivenWeight(s *samples.Sample, events []samples.Event) int64 {
	return cmp.Or(s.Weight, defaultWeight(events[s.Event]))
}

// GivenFrames has the numbers that named frames were given in a log. Its zero value is empty.
type GivenFrames struct{ numbers map[ingest.Frame]uint64 }

// Row turns a sample into a row of a batch, as [GivenRow] gives it. It adds new named frames to
// those of the log.
func (g *GivenFrames) Row(s *ingest.Sample, named *[]samples.Frame) (samples.Sample, error) {
	row := samples.Sample{
		Time: s.Time, Weight: s.Weight, Event: s.Event, PID: s.PID, TID: s.TID, ChainIsCut: s.CallersTruncated,
		SP: s.SP, FP: s.FP, LR: s.LR, Marker: s.PCMarker, StackBytes: s.Stack, Labels: samples.NewLabels(s.Labels),
	}
	switch {
	case len(s.Frames) == 0 && s.PC == 0:
		return row, errors.New("it needs a PC or Frames")
	case len(s.Frames) == 0:
		row.Chain = append(make([]samples.Address, 0, 1+len(s.Callers)), samples.Address{Raw: s.PC})
	case s.PC != 0 || len(s.Callers) > 0:
		return row, errors.New("its Frames take the place of PC and Callers, so give only one or the other")
	}
	for _, caller := range s.Callers {
		row.Chain = append(row.Chain, samples.Address{Raw: caller})
	}
	for i, frame := range s.Frames {
		address, err := g.address(frame, named)
		if err != nil {
			return row, fmt.Errorf("frame %d: %w", i, err)
		}
		row.Chain = append(row.Chain, address)
	}
	row = GivenRow(row)
	if s.PCIsReturnAddress && row.Chain[0].Kind == samples.Exact {
		row.Chain[0].Kind = samples.Return
	}
	return row, nil
}

func (g *GivenFrames) address(frame ingest.Frame, named *[]samples.Frame) (samples.Address, error) {
	item := frameItem{
		name:    maybe[string]{frame.Name, frame.Name != ""},
		address: maybe[uint64]{frame.Address, frame.Address != 0},
		line:    samples.Line{File: frame.File, Line: frame.Line},
	}
	if err := item.check(); err != nil || item.isAddress() {
		return samples.Address{Raw: frame.Address}, err
	}
	number, known := g.numbers[frame]
	if !known {
		if g.numbers == nil {
			g.numbers = map[ingest.Frame]uint64{}
		}
		number = uint64(len(*named))
		g.numbers[frame] = number
		*named = append(*named, namedFrame([]frameItem{item}))
	}
	return samples.Address{Raw: number, Kind: samples.Named}, nil
}
