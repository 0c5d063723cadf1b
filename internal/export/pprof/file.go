package pprof

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/gzipped"
	"github.com/stackmend/stackmend/internal/parallel"
	"github.com/stackmend/stackmend/internal/protobuf"
	"github.com/stackmend/stackmend/internal/validtext"
	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers in pprof's profile.proto.
const (
	profileSample, profileLocation, profileFunction, profileString            = 2, 4, 5, 6
	functionID, functionName, functionSystemName, functionFile, functionStart = 1, 2, 3, 4, 5
	sampleLocations, sampleValues, sampleLabel                                = 1, 2, 3
	labelKey, labelText                                                       = 1, 2
	locationID, locationMapping, locationAddress, locationLine                = 1, 2, 3, 4
	lineFunction, lineNumber                                                  = 1, 2
)

// file is a profile that is ready to be written. Package profile encodes its head, but not the
// large tables: as its values they cost a pointer for each frame and a map for each sample.
type file struct {
	tables *tables
	tally  *tally.Tally
	// shown is the event that the profile opens on.
	shown *tally.Event
	cores int
	// headTexts counts the strings of the head, which come before those of the tables.
	headTexts uint32
}

func (f *file) writeCompressed(w io.Writer) error {
	return gzipped.Write(w, gzipped.Fast, f.cores, f.write)
}

func (f *file) write(out io.Writer) error {
	held, p := heldWith(f.tally.Events, f.shown), f.tables.finish()
	setSampleTypes(p, held, f.shown)
	var head bytes.Buffer
	if err := p.WriteUncompressed(&head); err != nil {
		return err
	}
	for field := range protobuf.Fields(head.Bytes(), new(error)) {
		if field.Number == profileString {
			f.headTexts++
		}
	}
	labels := tally.Map(f.tally.Groups.Values, f.encodeLabels)
	appendSamples := func(dst []byte, from, to uint32) []byte { return f.appendSamples(dst, from, to, held, labels) }
	_, err := out.Write(head.Bytes())
	return cmp.Or(err,
		f.writeAll(out, f.tables.textAt.Count, f.appendTexts),
		f.writeAll(out, f.tables.functionAt.Count, f.appendFunctions),
		f.writeAll(out, f.tables.locationAt.Count, f.appendLocations),
		f.writeAll(out, f.tally.Sums.Len(), appendSamples))
}

// blockSize is enough for most blocks of messages.
const blockSize = 256 << 10

var blocks = sync.Pool{New: func() any { return new(make([]byte, 0, blockSize)) }}

// writeAll writes count messages in their order, and encodes blocks of them on all cores.
func (f *file) writeAll(out io.Writer, count uint32, encode func(dst []byte, from, to uint32) []byte) error {
	const blockLength = 1024
	encodeBlock := func(from uint32) *[]byte {
		block := blocks.Get().(*[]byte)
		*block = encode((*block)[:0], from, min(count, from+blockLength))
		return block
	}
	var starts []uint32
	for from := uint32(0); from < count; from += blockLength {
		starts = append(starts, from)
	}
	for block := range parallel.Map(f.cores, slices.Values(starts), encodeBlock, nil) {
		if _, err := out.Write(*block); err != nil {
			return err
		}
		blocks.Put(block)
	}
	return nil
}

// appendText appends a field that refers to one of the tables' texts.
func (f *file) appendText(message []byte, field protowire.Number, text uint32) []byte {
	return protobuf.AppendNumber(message, field, uint64(f.headTexts+text))
}

func (f *file) encodeLabels(g tally.Group) (encoded []byte) {
	for key, value := range g.Pairs() {
		label := f.appendText(nil, labelKey, f.tables.textNumber(key))
		label = f.appendText(label, labelText, f.tables.textNumber(value))
		encoded = protobuf.AppendBytes(encoded, sampleLabel, label)
	}
	return encoded
}

func (f *file) appendTexts(dst []byte, from, to uint32) []byte {
	for i := from; i < to; i++ {
		dst = protowire.AppendString(protowire.AppendTag(dst, profileString, protowire.BytesType), validtext.String(*f.tables.texts.Get(i)))
	}
	return dst
}

func (f *file) appendFunctions(dst []byte, from, to uint32) []byte {
	var encoded []byte
	for i := from; i < to; i++ {
		function := f.tables.functions.Get(i)
		encoded = protobuf.AppendNumber(encoded[:0], functionID, uint64(i)+1)
		encoded = f.appendText(encoded, functionName, function.name)
		encoded = f.appendText(encoded, functionSystemName, function.systemName)
		encoded = f.appendText(encoded, functionFile, function.file)
		encoded = protobuf.AppendNumber(encoded, functionStart, uint64(function.startLine))
		dst = protobuf.AppendBytes(dst, profileFunction, encoded)
	}
	return dst
}

func (f *file) appendLocations(dst []byte, from, to uint32) []byte {
	var encoded []byte
	for i := from; i < to; i++ {
		l := f.tables.locations.Get(i)
		encoded = protobuf.AppendNumber(encoded[:0], locationID, uint64(i)+1)
		encoded = append(l.appendPlace(encoded), f.tables.lines[l.start:l.end]...)
		dst = protobuf.AppendBytes(dst, profileLocation, encoded)
	}
	return dst
}

func (f *file) appendSamples(dst []byte, from, to uint32, held tally.Events, labels [][]byte) []byte {
	var sample, packed []byte
	var stack []uint32
	for i := from; i < to; i++ {
		s := f.tally.Sums.Get(i)
		stack, packed = f.tally.Stacks.AppendFrames(stack[:0], s.Stack), packed[:0]
		for _, id := range stack {
			packed = binary.AppendUvarint(packed, uint64(id))
		}
		sample = protobuf.AppendBytes(sample[:0], sampleLocations, packed)

		// A sample has a count and a weight for each event, and those of the other events are zero.
		own := slices.Index(held, f.tally.GroupOf(s).Event)
		packed = append(packed[:0], make([]byte, 2*own)...)
		packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(s.Count)), uint64(s.Weight))
		packed = append(packed, make([]byte, 2*(len(held)-1-own))...)
		sample = append(protobuf.AppendBytes(sample, sampleValues, packed), labels[s.Group]...)
		dst = protobuf.AppendBytes(dst, profileSample, sample)
	}
	return dst
}
