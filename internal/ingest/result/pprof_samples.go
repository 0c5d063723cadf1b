package result

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/protobuf"
	"github.com/stackmend/stackmend/samples"
)

// Field numbers in profile.proto.
const (
	sampleLocations, sampleValues, sampleLabel  = 1, 2, 3
	labelKey, labelText, labelNumber, labelUnit = 1, 2, 3, 4
)

// pprofSample is a sample in the terms of its own profile.
type pprofSample struct {
	locations, values []uint64
	// labels are its encoded label fields.
	labels []byte
}

func (s *pprofSample) decode(message []byte) (err error) {
	*s = pprofSample{s.locations[:0], s.values[:0], s.labels[:0]}
	for field := range protobuf.Fields(message, &err) {
		switch field.Number {
		case sampleLocations:
			s.locations = field.AppendVarints(s.locations, &err)
		case sampleValues:
			s.values = field.AppendVarints(s.values, &err)
		case sampleLabel:
			s.labels = append(s.labels, field.Whole...)
		}
	}
	return err
}

func (r *pprofReader) readSamples(data []byte, options ingest.Options) error {
	damaged, end := skipper{keepGoing: options.KeepGoing}, 0
	for field := range protobuf.Fields(data, new(error)) {
		offset := end
		end += len(field.Whole)
		if field.Number != profileSample {
			continue
		}
		stack, groups, err := r.readSample(field.Value)
		if err != nil {
			err = damaged.skip(fmt.Errorf("offset %#x: a sample is damaged: %w", offset, err))
		} else {
			err = r.addRows(stack, groups)
		}
		if err != nil {
			return err
		}
	}
	r.warnings = append(r.warnings, damaged.warnings()...)
	return nil
}

func (r *pprofReader) readSample(message []byte) (stack uint32, groups []uint32, err error) {
	s := &r.sample
	if err := s.decode(message); err != nil {
		return 0, nil, err
	}
	if len(s.values) != len(r.SampleType) {
		return 0, nil, fmt.Errorf("it has %d values for %d sample types", len(s.values), len(r.SampleType))
	}
	r.stack = r.stack[:0]
	for _, id := range s.locations {
		frame, ok := uint32(id-1), id-1 < uint64(len(r.Location)) && r.Location[id-1].ID == id
		if !ok {
			frame, ok = r.frameOf[id]
		}
		if !ok {
			return 0, nil, fmt.Errorf("there is no location %d", id)
		}
		r.stack = append(r.stack, frame)
	}
	groups, err = r.groupsFor(s.labels)
	if err != nil {
		return 0, nil, err
	}
	stack, err = r.addStack(r.stack)
	return stack, groups, err
}

// addRows gives the sample that was just read a row for each event that it has.
func (r *pprofReader) addRows(stack uint32, groups []uint32) error {
	for event, columns := range r.columns {
		sum := row{weight: int64(r.sample.values[columns.weight]), stack: stack, group: groups[event]}
		if columns.count >= 0 {
			sum.count = int64(r.sample.values[columns.count])
		}
		if sum.weight == 0 && sum.count == 0 {
			continue
		}
		if err := r.addRow(sum); err != nil {
			return err
		}
	}
	return nil
}

// groupsFor returns, for some encoded labels, the group of each event.
func (r *pprofReader) groupsFor(encoded []byte) ([]uint32, error) {
	if groups, ok := r.groupsOf[string(encoded)]; ok {
		return groups, nil
	}
	pairs, err := r.decodeLabels(encoded)
	if err != nil {
		return nil, err
	}
	if len(r.groups) >= maxFrames {
		return nil, fmt.Errorf("more sets of labels than the limit of %d", maxFrames)
	}
	g := group{names: r.internNames(samples.Names{Process: pairs["process"], Thread: pairs["thread"]})}
	delete(pairs, "process")
	delete(pairs, "thread")
	g.labels = samples.NewLabels(pairs)
	groups := make([]uint32, len(r.columns))
	for g.event = range groups {
		groups[g.event] = r.addGroup(g)
	}
	r.groupsOf[string(encoded)] = groups
	return groups, nil
}

// decodeLabels writes a number with its unit, and joins the values of one key with commas.
func (r *pprofReader) decodeLabels(encoded []byte) (pairs map[string]string, err error) {
	pairs = map[string]string{}
	for label := range protobuf.Fields(encoded, &err) {
		var numbers [labelUnit + 1]uint64
		for field := range protobuf.Fields(label.Value, &err) {
			if field.Number <= labelUnit {
				numbers[field.Number] = field.Varint()
			}
		}
		if max(numbers[labelKey], numbers[labelText], numbers[labelUnit]) >= uint64(len(r.texts)) {
			return nil, errors.New("a label's text is not in the string table")
		}
		key, value := string(r.texts[numbers[labelKey]]), string(r.texts[numbers[labelText]])
		if value == "" && (numbers[labelNumber] != 0 || numbers[labelUnit] != 0) {
			value = strconv.FormatInt(int64(numbers[labelNumber]), 10)
			if unit := string(r.texts[numbers[labelUnit]]); unit != "" && unit != key {
				value += " " + unit
			}
		}
		if earlier, ok := pairs[key]; ok {
			value = earlier + "," + value
		}
		pairs[key] = value
		if err := checkLabel(key, value, len(pairs)); err != nil {
			return nil, err
		}
	}
	return pairs, err
}
