package export

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/pgzip"
	"github.com/stackmend/stackmend/internal/parallel"
	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers in pprof's profile.proto.
const (
	profileSample, profileLocation, profileString                              = 2, 4, 6
	sampleLocations, sampleValues, sampleLabel                                 = 1, 2, 3
	labelKey, labelText, labelNumber, labelUnit                                = 1, 2, 3, 4
	locationID, locationMapping, locationAddress, locationLine, locationFolded = 1, 2, 3, 4, 5
	lineFunction, lineNumber, lineColumn                                       = 1, 2, 3
)

// pprofFile is a profile that is ready to be written. Package profile encodes the small tables, but
// not the locations and samples: as its values they cost a pointer for each frame and a map for
// each sample.
type pprofFile struct {
	tables *pprofTables
	sums   *sums
	groups []pprofGroup
	// appendStack appends a stack's location IDs. All cores call it at once.
	appendStack func(dst []uint32, stack uint32) []uint32
	cores       int
}

// pprofGroup is what keeps the samples of one stack apart.
type pprofGroup struct {
	event  *event
	labels []pprofLabel
}

type pprofLabel struct {
	key, text, unit string
	number          uint64
}

// write writes a profile that opens on shown.
func (f *pprofFile) write(w io.Writer, all events, shown *event) error {
	held, p := all.heldWith(shown), f.tables.finish()
	setSampleTypes(p, held, shown)
	var tables bytes.Buffer
	if err := p.WriteUncompressed(&tables); err != nil {
		return err
	}
	head, labels := f.appendLabels(tables.Bytes())
	appendSamples := func(dst []byte, from, to uint32) []byte { return f.appendSamples(dst, from, to, held, labels) }

	// The blocks have a fixed size, so the bytes do not depend on the cores that share them.
	const level = 2
	out, _ := pgzip.NewWriterLevel(w, level) // only a wrong level could fail
	if err := out.SetConcurrency(blockSize, f.cores); err != nil {
		return err
	}
	_, err := out.Write(head)
	return cmp.Or(err,
		f.writeAll(out, f.tables.locationAt.count, f.tables.appendLocations),
		f.writeAll(out, f.sums.count, appendSamples),
		out.Close())
}

// blockSize is the amount that is compressed at a time, and enough for most blocks of messages.
const blockSize = 512 << 10

var pprofBlocks = sync.Pool{New: func() any { return new(make([]byte, 0, blockSize)) }}

// writeAll writes count messages in their order, and encodes blocks of them on all cores.
func (f *pprofFile) writeAll(out io.Writer, count uint32, encode func(dst []byte, from, to uint32) []byte) error {
	const blockLength = 1024
	encodeBlock := func(i uint32) *[]byte {
		block := pprofBlocks.Get().(*[]byte)
		*block = encode((*block)[:0], i*blockLength, min(count, (i+1)*blockLength))
		return block
	}
	blocks := firstNumbers(int((count + blockLength - 1) / blockLength))
	for block := range parallel.Map(f.cores, slices.Values(blocks), encodeBlock, nil) {
		if _, err := out.Write(*block); err != nil {
			return err
		}
		pprofBlocks.Put(block)
	}
	return nil
}

// appendLabels extends the string table of an encoded profile by the labels' texts, and returns
// the encoded labels of each group.
func (f *pprofFile) appendLabels(encoded []byte) (extended []byte, labels [][]byte) {
	var known uint64
	for field := range fieldsOf(encoded, new(error)) {
		known += uint64(bit(field.number == profileString))
	}
	var added numbering[string]
	appendText := func(label []byte, field protowire.Number, text string) []byte {
		number, isNew := added.number(text)
		if isNew {
			encoded = appendField(encoded, profileString, []byte(validText(text)))
		}
		return appendNumber(label, field, known+uint64(number))
	}
	labels = make([][]byte, len(f.groups))
	for i, g := range f.groups {
		for _, l := range g.labels {
			label := appendNumber(appendText(nil, labelKey, l.key), labelNumber, l.number)
			if l.unit != "" {
				label = appendText(label, labelUnit, l.unit)
			} else if l.number == 0 {
				label = appendText(label, labelText, l.text)
			}
			labels[i] = appendField(labels[i], sampleLabel, label)
		}
	}
	return encoded, labels
}

func (f *pprofFile) appendSamples(dst []byte, from, to uint32, held events, labels [][]byte) []byte {
	var sample, packed []byte
	var stack []uint32
	for i := from; i < to; i++ {
		s := f.sums.Get(i)
		stack, packed = f.appendStack(stack[:0], s.stack), packed[:0]
		for _, id := range stack {
			packed = binary.AppendUvarint(packed, uint64(id))
		}
		sample = appendField(sample[:0], sampleLocations, packed)

		own := slices.Index(held, f.groups[s.group].event)
		packed = append(packed[:0], make([]byte, 2*own)...)
		packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(s.count)), uint64(s.weight))
		packed = append(packed, make([]byte, 2*(len(held)-1-own))...)
		sample = append(appendField(sample, sampleValues, packed), labels[s.group]...)
		dst = appendField(dst, profileSample, sample)
	}
	return dst
}
