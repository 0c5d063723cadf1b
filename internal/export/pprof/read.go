package pprof

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"
	"github.com/stackmend/stackmend/internal/protobuf"
)

var errDamagedProfile = errors.New("parsing profile: not a pprof profile, or a damaged one")

// pprofInput is a profile whose samples are left encoded, for package profile would take many
// times their size to hold them.
type pprofInput struct {
	*profile.Profile
	// encoded is the whole profile, and strings is its string table.
	encoded []byte
	strings [][]byte
}

// readPprof returns a profile that lives in content.
func readPprof(r io.Reader, content *bytes.Buffer) (*pprofInput, error) {
	if err := readUnzipped(r, content); err != nil {
		return nil, err
	}
	in := &pprofInput{encoded: content.Bytes()}
	var tables []byte
	var err error
	for field := range protobuf.Fields(in.encoded, &err) {
		if field.Number == profileString {
			in.strings = append(in.strings, field.Value)
		}
		if field.Number != profileSample {
			tables = append(tables, field.Whole...)
		}
	}
	if err != nil {
		return nil, errDamagedProfile
	}
	if in.Profile, err = profile.ParseUncompressed(tables); err == nil {
		err = in.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("parsing profile: %w", err)
	}
	return in, nil
}

func readUnzipped(r io.Reader, content *bytes.Buffer) (err error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		r, err = gzip.NewReader(buffered)
	}
	if content.Reset(); err == nil {
		_, err = content.ReadFrom(r)
	}
	if err != nil {
		return fmt.Errorf("reading profile: %w", err)
	}
	return nil
}

// pprofSample is a sample in the terms of its own profile.
type pprofSample struct {
	locations, values []uint64
	// labels are its encoded label fields.
	labels []byte
}

// eachSample calls use on the samples, until it fails.
func (in *pprofInput) eachSample(use func(*pprofSample) error) (err error) {
	var s pprofSample
	for field := range protobuf.Fields(in.encoded, &err) {
		if field.Number != profileSample {
			continue
		}
		if err := s.decode(field.Value); err != nil || len(s.values) != len(in.SampleType) {
			return errDamagedProfile
		}
		if err := use(&s); err != nil {
			return err
		}
	}
	return err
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

// labelsOf decodes a sample's labels.
func (in *pprofInput) labelsOf(s *pprofSample) (labels []pprofLabel, err error) {
	text := func(index uint64) string {
		if index >= uint64(len(in.strings)) {
			err = errDamagedProfile
			return ""
		}
		return string(in.strings[index])
	}
	for label := range protobuf.Fields(s.labels, &err) {
		var l pprofLabel
		for field := range protobuf.Fields(label.Value, &err) {
			switch n := field.Varint(); field.Number {
			case labelKey:
				l.key = text(n)
			case labelText:
				l.text = text(n)
			case labelNumber:
				l.number = n
			case labelUnit:
				l.unit = text(n)
			}
		}
		labels = append(labels, l)
	}
	return labels, err
}
