package result

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/protobuf"
	"github.com/stackmend/stackmend/samples"
	"google.golang.org/protobuf/encoding/protowire"
)

// Pprof is profile.proto, as Go's runtime, stackmend and many other profilers write it.
var Pprof = ingest.Format{
	Name: "pprof", Extensions: []string{".pb", ".pprof", ".pgo"}, IsResult: true, Recognizes: isPprof, Read: readPprof,
}

// Field numbers in profile.proto.
const (
	profileSampleType, profileSample, profileString = 1, 2, 6
	profilePeriodType, profileComment, profileLast  = 11, 13, 15
)

// maxPprofBytes is the most that a protocol buffer may have.
const maxPprofBytes = 1<<31 - 1

// isPprof checks that the head is a series of a profile's fields. The format has no magic number.
func isPprof(head []byte) bool {
	var messages, sampleTypes int
	var cut error
	for field := range protobuf.Fields(head, &cut) {
		_, kind, _ := protowire.ConsumeTag(field.Whole)
		isMessage := field.Number <= profileString || field.Number == profilePeriodType
		switch {
		case field.Number > profileLast:
			return false
		case isMessage && kind != protowire.BytesType:
			return false
		case !isMessage && kind != protowire.VarintType && field.Number != profileComment:
			return false
		case field.Number == profileSampleType || field.Number == profilePeriodType:
			if !isValueType(field.Value) {
				return false
			}
			sampleTypes++
		case isMessage:
			messages++
		}
	}
	// A writer may put the sample types last.
	const enoughMessages = 64
	return sampleTypes > 0 && messages > 0 || messages >= enoughMessages
}

// isValueType reports whether a message is the numbers of a name and a unit.
func isValueType(message []byte) bool {
	var damage error
	for field := range protobuf.Fields(message, &damage) {
		if _, kind, _ := protowire.ConsumeTag(field.Whole); field.Number > 3 || kind != protowire.VarintType {
			return false
		}
	}
	return damage == nil && len(message) > 0
}

// pprofReader has package profile parse all but the samples. As its values they cost a pointer for
// each frame and three maps for each set of labels.
type pprofReader struct {
	*store
	*profile.Profile
	// texts is the string table.
	texts [][]byte
	// columns says for each event where a sample has its values.
	columns []valueColumns
	// frameOf gives a location's frame by its ID, if that is not its place in the profile plus one.
	frameOf map[uint64]uint32
	// groupsOf has, for a sample's encoded labels, its group for each event.
	groupsOf map[string][]uint32
	sample   pprofSample
	stack    []uint32
}

func readPprof(file *ingest.File, options ingest.Options) (*ingest.Recording, error) {
	if file.Size > maxPprofBytes {
		return nil, fmt.Errorf("the profile is larger than the limit of %d bytes", maxPprofBytes)
	}
	data, release, err := file.View(0, file.Size)
	if err != nil {
		return nil, err
	}
	defer release()
	r := &pprofReader{store: newStore(), frameOf: map[uint64]uint32{}, groupsOf: map[string][]uint32{}}
	fault := mapped.Guard(func() {
		err = r.readTables(data)
		if err == nil {
			err = r.readSamples(data, options)
		}
	})
	rec, err := r.recording(cmp.Or(fault, err))
	if err == nil && r.TimeNanos != 0 {
		rec.Log.Host.RecordedAt = r.TimeNanos + r.DurationNanos
	}
	return rec, err
}

func (r *pprofReader) readTables(data []byte) (err error) {
	var tables []byte
	var offset, entries int
	for field := range protobuf.Fields(data, &err) {
		offset += len(field.Whole)
		if field.Number == profileSample {
			continue
		}
		entries++
		if entries > maxFrames {
			return fmt.Errorf("the profile's tables have more entries than the limit of %d", maxFrames)
		}
		if field.Number == profileString {
			r.texts = append(r.texts, field.Value)
		}
		tables = append(tables, field.Whole...)
	}
	if err != nil {
		return fmt.Errorf("offset %#x: the pprof profile is cut off or damaged, and of no use without its end", offset)
	}
	r.Profile, err = profile.ParseUncompressed(tables)
	if err == nil {
		err = r.CheckValid()
	}
	if err != nil {
		return fmt.Errorf("the pprof profile is damaged: %w", err)
	}
	r.source.Duration = max(r.DurationNanos, 0)
	if r.TimeNanos != 0 {
		r.source.WallOffset = new(r.TimeNanos)
	}
	for _, comment := range r.Comments {
		if warning, ok := strings.CutPrefix(comment, "warning: "); ok {
			r.earlierWarnings = append(r.earlierWarnings, warning)
		}
	}
	return cmp.Or(r.readEvents(), r.readLocations())
}

// valueColumns are the places of an event's weight and count among a sample's values. The count's
// is negative if there is none.
type valueColumns struct{ weight, count int }

// readEvents makes an event of each sample type, except that one like "samples" or "cpu_samples"
// counts the samples of the next. The event that the profile opens on comes first.
func (r *pprofReader) readEvents() error {
	types := r.SampleType
	if len(types) == 0 || len(types) > 2*maxEvents {
		return fmt.Errorf("the pprof profile has %d sample types, and may have 1 to %d", len(types), 2*maxEvents)
	}
	shown := cmp.Or(r.DefaultSampleType, types[len(types)-1].Type)
	for i := 0; i < len(types); i++ {
		columns := valueColumns{weight: i, count: -1}
		switch t := types[i]; {
		case t.Unit != "count":
		case i+1 < len(types) && (t.Type == "samples" || t.Type == types[i+1].Type+"_samples"):
			columns = valueColumns{weight: i + 1, count: i}
			i++
		case t.Type == "samples":
			columns.count = i
		}
		event, at := r.eventOf(types[i]), len(r.columns)
		if types[i].Type == shown {
			at = 0
		}
		if slices.ContainsFunc(r.source.Events, func(e samples.Event) bool { return e.Name == event.Name }) {
			event.Name = fmt.Sprintf("%s/%s", event.Name, event.Unit)
		}
		if slices.ContainsFunc(r.source.Events, func(e samples.Event) bool { return e.Name == event.Name }) {
			return errors.New("the pprof profile has a sample type three times")
		}
		r.source.Events, r.columns = slices.Insert(r.source.Events, at, event), slices.Insert(r.columns, at, columns)
	}
	return nil
}

func (r *pprofReader) eventOf(t *profile.ValueType) samples.Event {
	event := samples.Event{Name: cmp.Or(t.Type, "samples"), Unit: cmp.Or(t.Unit, "count")}
	if r.PeriodType != nil && r.PeriodType.Type == t.Type {
		event.Period = r.Period
	}
	// stackmend writes "cpu" for a clock event, as pprof's tools expect, and its name in a comment.
	for _, comment := range r.Comments {
		if name, ok := strings.CutPrefix(comment, t.Type+" is the event "); ok {
			event.Name = name
		}
	}
	return event
}

func (r *pprofReader) readLocations() error {
	modules := map[*profile.Mapping]*samples.Module{}
	for i, m := range r.Mapping {
		// A profile of code that lies in no file still has one mapping, which is empty.
		if m.File != "" || m.BuildID != "" {
			modules[m] = &samples.Module{
				Path: m.File, BuildID: strings.ToLower(m.BuildID), Start: m.Start, Size: m.Limit - m.Start, Offset: m.Offset, Main: i == 0,
			}
		}
	}
	r.frames = make([]samples.Frame, 0, len(r.Location))
	for _, l := range r.Location {
		frame := frameOf(linesOf(l)...)
		if frame.Origin != samples.Gap && (l.Address != 0 || modules[l.Mapping] != nil) {
			// The format wants a caller's address moved back into its call.
			frame.Address = samples.Address{Raw: l.Address, Kind: samples.InCall, Mode: modeOf(l.Address)}
			frame.Module = modules[l.Mapping]
		}
		number, err := r.addFrame(frame)
		if err != nil {
			return err
		}
		if l.ID != uint64(number)+1 {
			r.frameOf[l.ID] = number
		}
	}
	return nil
}

func linesOf(l *profile.Location) (lines []samples.Line) {
	for _, line := range l.Line {
		f := line.Function
		if name := cmp.Or(f.Name, f.SystemName); name != "" {
			lines = append(lines, samples.Line{
				Function: name, SystemName: f.SystemName, File: f.Filename, Line: int(line.Line), StartLine: int(f.StartLine),
			})
		}
	}
	return lines
}

// modeOf relies on the kernel having the upper half of the addresses.
func modeOf(address uint64) samples.Mode {
	if int64(address) < 0 {
		return samples.Kernel
	}
	return samples.User
}
