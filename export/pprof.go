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
	profileSample, profileLocation, profileString              = 2, 4, 6
	sampleLocations, sampleValues, sampleLabel                 = 1, 2, 3
	locationID, locationMapping, locationAddress, locationLine = 1, 2, 3, 4
	lineFunction, lineNumber                                   = 1, 2
	labelKey, labelText                                        = 1, 2
)

// pprofWriter has package profile encode the small tables, and appends the locations and samples
// itself: as that package's values they would cost a pointer for each frame and a map for each sample.
type pprofWriter struct {
	*tally
	tables  *pprofTables
	table   *stackTable
	out     io.Writer
	options Options
}

func newPprof(out io.Writer, o Options) Writer {
	w := &pprofWriter{tables: newPprofTables(), out: out, options: o}
	w.table = &stackTable{numberFrame: w.tables.locationID}
	w.tally = newTally(o.grouping(grouping{process: true, thread: true, allLabels: true}), w.table)
	return w
}

func (w *pprofWriter) Close() error {
	shown, err := w.events.choose(w.options.Event)
	if err != nil {
		return err
	}
	held := w.events.heldWith(shown)
	p := w.tables.finish()
	p.TimeNanos, p.DurationNanos = w.start, w.duration
	setSampleTypes(p, held, shown)
	var tables bytes.Buffer
	if err := p.WriteUncompressed(&tables); err != nil {
		return err
	}
	head, labels := w.appendLabels(tables.Bytes())
	return compress(w.out, w.options.cores(), func(out io.Writer) error {
		_, err := out.Write(head)
		return cmp.Or(err,
			w.writeAll(out, w.tables.locationAt.count, w.tables.appendLocations),
			w.writeAll(out, w.sums.count, func(dst []byte, from, to uint32) []byte { return w.appendSamples(dst, from, to, held, labels) }))
	})
}

var pprofBlocks = sync.Pool{New: func() any { return new([]byte) }}

// writeAll writes count messages in their order, and encodes blocks of them on all cores.
func (w *pprofWriter) writeAll(out io.Writer, count uint32, encode func(dst []byte, from, to uint32) []byte) error {
	const blockLength = 2048
	encodeBlock := func(i uint32) *[]byte {
		block := pprofBlocks.Get().(*[]byte)
		*block = encode((*block)[:0], i*blockLength, min(count, (i+1)*blockLength))
		return block
	}
	blocks := firstNumbers(int((count + blockLength - 1) / blockLength))
	for block := range parallel.Map(w.options.cores(), slices.Values(blocks), encodeBlock, nil) {
		if _, err := out.Write(*block); err != nil {
			return err
		}
		pprofBlocks.Put(block)
	}
	return nil
}

// appendLabels extends the string table of an encoded profile by the labels' texts, and returns
// the encoded labels of each group.
func (w *pprofWriter) appendLabels(encoded []byte) (extended []byte, labels [][]byte) {
	known := countFields(encoded, profileString)
	var added numbering[string]
	appendText := func(label []byte, field protowire.Number, text string) []byte {
		number, isNew := added.number(text)
		if isNew {
			encoded = appendField(encoded, profileString, []byte(validText(text)))
		}
		return appendNumber(label, field, known+uint64(number))
	}
	labels = make([][]byte, len(w.groups.values))
	for i, g := range w.groups.values {
		for key, value := range g.pairs() {
			labels[i] = appendField(labels[i], sampleLabel, appendText(appendText(nil, labelKey, key), labelText, value))
		}
	}
	return encoded, labels
}

func (w *pprofWriter) appendSamples(dst []byte, from, to uint32, held events, labels [][]byte) []byte {
	var sample, packed []byte
	var locations []uint32
	for i := from; i < to; i++ {
		s := w.sums.At(i)
		packed, locations = packed[:0], w.table.appendFrames(locations[:0], s.stack)
		for _, id := range locations {
			packed = binary.AppendUvarint(packed, uint64(id))
		}
		sample = appendField(sample[:0], sampleLocations, packed)

		own := slices.Index(held, w.groupOf(s).event)
		packed = append(packed[:0], make([]byte, 2*own)...)
		packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(s.count)), uint64(s.weight))
		packed = append(packed, make([]byte, 2*(len(held)-1-own))...)
		sample = append(appendField(sample, sampleValues, packed), labels[s.group]...)
		dst = appendField(dst, profileSample, sample)
	}
	return dst
}

// appendNumber leaves out a zero, which is what an absent field stands for.
func appendNumber(message []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return message
	}
	return protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), value)
}

func appendField(message []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
}

func countFields(message []byte, field protowire.Number) (count uint64) {
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		if number == field {
			count++
		}
		message = message[size:]
	}
	return count
}

// compress gzips what write produces, in blocks of a fixed size that the cores share.
func compress(w io.Writer, cores int, write func(io.Writer) error) error {
	const level, blockSize = 2, 512 << 10
	zipped, err := pgzip.NewWriterLevel(w, level)
	if err != nil {
		return err
	}
	if err := zipped.SetConcurrency(blockSize, cores); err != nil {
		return err
	}
	return cmp.Or(write(zipped), zipped.Close())
}
