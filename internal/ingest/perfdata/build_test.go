package perfdata

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// The tests spell out their files field by field. An int is a u64, and a string is padded to 8.
type (
	u16    = uint16
	u32    = uint32
	fields = []any
)

// The markers in a call chain.
const kernel, user, deferred, guest = -128, -512, -640, -2176

// usual is the sample_type of perf record -g.
const usual = sampleIP | sampleTID | sampleTime | samplePeriod | sampleCallchain

type testEvent struct {
	name                          string
	kind                          u32
	config, period                int
	sampleType, readFormat, flags int
	branchType, registers         int
	clock                         u32
	maxStack                      u16
	ids                           fields
}

func clockEvent(sampleType int) testEvent {
	return testEvent{name: "cpu-clock", kind: 1, period: 1000, sampleType: sampleType, flags: flagSampleIDAll}
}

type testFile struct {
	big, pipe, killed bool
	attrSize          int
	events            []testEvent
	records           []any
	features          map[int]fields
}

// testRecord is a record whose size is filled in.
type testRecord struct {
	kind u32
	misc u16
	body fields
}

func newRecord(kind u32, misc u16, body ...any) testRecord { return testRecord{kind, misc, body} }

func counted(words ...any) fields { return fields{len(words), words} }

func sized(text string) fields { return fields{u32(len(text)/8*8 + 8), text} }

// sampleAt is a user sample of the usual type.
func sampleAt(time int, chain ...any) testRecord {
	return newRecord(9, 2, chain[1], u32(7), u32(8), time, 1000, counted(chain...))
}

// at is the trailer of the usual type.
func at(time int) fields { return fields{u32(7), u32(8), time} }

func (f testFile) encode(values ...any) (out []byte) {
	var order binary.ByteOrder = binary.LittleEndian
	if f.big {
		order = binary.BigEndian
	}
	for _, value := range values {
		switch v := value.(type) {
		case fields:
			out = append(out, f.encode(v...)...)
		case int:
			out = append(out, f.encode(int64(v))...)
		case string:
			out = append(append(out, v...), make([]byte, 8-len(v)%8)...)
		case testRecord:
			body := f.encode(v.body)
			out = append(out, f.encode(v.kind, v.misc, u16(8+len(body)), body)...)
		default:
			var err error
			out, err = binary.Append(out, order, v)
			if err != nil {
				panic(err)
			}
		}
	}
	return out
}

func (f testFile) attr(e testEvent) []byte {
	flags := f.encode(e.flags)
	if f.big {
		flags = binary.LittleEndian.AppendUint64(nil, uint64(e.flags))
		for i := range flags {
			flags[i] = bits.Reverse8(flags[i])
		}
	}
	return f.encode(e.kind, u32(f.attrSize), e.config, e.period, e.sampleType, e.readFormat, flags,
		0, 0, 0, e.branchType, e.registers, u32(0), e.clock, 0, u32(0), e.maxStack, make([]byte, 200))[:f.attrSize]
}

func (f testFile) allFeatures() map[int]fields {
	names := fields{u32(len(f.events)), u32(f.attrSize)}
	for _, e := range f.events {
		names = append(names, f.attr(e), u32(len(e.ids)), sized(e.name), e.ids)
	}
	features := map[int]fields{3: sized("box"), 4: sized("6.1.0"), 6: sized("x86_64"), 12: names}
	maps.Copy(features, f.features)
	return features
}

func (f testFile) bytes() []byte {
	if f.attrSize == 0 {
		f.attrSize = 128
	}
	if f.events == nil {
		f.events = []testEvent{clockEvent(usual)}
	}
	const magic = 0x32454c4946524550
	features := f.allFeatures()
	numbers := slices.Sorted(maps.Keys(features))
	if f.pipe {
		out := fields{magic, 16}
		for _, e := range f.events {
			out = append(out, newRecord(64, 0, f.attr(e), e.ids))
		}
		for _, n := range numbers {
			out = append(out, newRecord(80, 0, n, features[n]))
		}
		return f.encode(out, f.records)
	}
	var ids, attrs, table, bodies []byte
	for _, e := range f.events {
		attrs = append(attrs, f.encode(f.attr(e), 104+len(ids), 8*len(e.ids))...)
		ids = append(ids, f.encode(e.ids)...)
	}
	data, dataAt := f.encode(f.records), 104+len(ids)+len(attrs)
	var bitmap [4]uint64
	for _, n := range numbers {
		bitmap[n/64] |= 1 << (n % 64)
		body := f.encode(features[n])
		table = append(table, f.encode(dataAt+len(data)+16*len(numbers)+len(bodies), len(body))...)
		bodies = append(bodies, body...)
	}
	dataSize := len(data)
	if f.killed {
		dataSize, table, bodies = 0, nil, nil
	}
	return f.encode(magic, 104, f.attrSize+16, 104+len(ids), len(attrs), dataAt, dataSize, 0, 0, bitmap, ids, attrs, data, table, bodies)
}

// compress packs data as perf does: one stream, flushed after each piece and never finished.
func compress(kind u32, piece int, data []byte) (records []any) {
	var out bytes.Buffer
	encoder, _ := zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1))
	for part := range slices.Chunk(data, piece) {
		_, _ = encoder.Write(part)
		_ = encoder.Flush()
		payload := bytes.Clone(out.Bytes())
		out.Reset()
		if kind == 83 {
			records = append(records, newRecord(83, 0, len(payload), payload, make([]byte, -len(payload)&7)))
		} else {
			records = append(records, newRecord(81, 0, payload))
		}
		records = append(records, newRecord(68, 0))
	}
	return records
}

func readBytes(data []byte, keepGoing bool) (*ingest.Recording, []samples.Sample, error) {
	rec, err := Format.Read(ingest.NewFile(data), ingest.Options{KeepGoing: keepGoing})
	if err != nil {
		return nil, nil, err
	}
	rows, err := readRows(rec)
	_ = rec.Close()
	return rec, rows, err
}

func (f testFile) read(t *testing.T) (*ingest.Recording, []samples.Sample) {
	t.Helper()
	rec, rows, err := readBytes(f.bytes(), false)
	if err != nil {
		t.Fatal(err)
	}
	return rec, rows
}

// chainText shows each address after k or g for its mode, and = if exact or ~ if in its call.
func chainText(s samples.Sample) string {
	var words []string
	for _, a := range s.Chain {
		words = append(words, fmt.Sprintf("%s%s%x", []string{"", "k", "g"}[a.Mode], []string{"", "=", "~"}[a.Kind], a.Raw))
	}
	if s.ChainIsCut {
		words = append(words, "cut")
	}
	return strings.Join(words, " ")
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if got, want := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}
