package perfdata

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/ingest"
)

// story returns a mapping and some samples.
func story(samples int) fields {
	records := fields{mmap2(2, "/bin/a", fields{0, 0, 0}, 1)}
	for i := range samples {
		records = append(records, sampleAt(10+i, user, 0x1000+i, 0x2000))
	}
	return records
}

func TestEveryContainerGivesTheSameRecording(t *testing.T) {
	records := story(20)
	want, wantRows := testFile{records: records}.read(t)
	expect(t, "samples", fields{len(wantRows), chainText(wantRows[19])}, fields{20, "=1013 2000"})
	plain := testFile{}.encode(records)
	for name, file := range map[string]testFile{
		"pipe":                   {pipe: true, records: records},
		"big-endian":             {big: true, records: records},
		"big-endian pipe":        {big: true, pipe: true, records: records},
		"the first attr size":    {attrSize: 64, records: records},
		"a future attr size":     {attrSize: 256, pipe: true, records: records},
		"COMPRESSED":             {records: compress(81, 100, plain)},
		"COMPRESSED2":            {pipe: true, records: compress(83, 100, plain)},
		"an unknown, odd record": {records: fields{newRecord(200, 0, []byte("abc")), records}},
		"an unknown feature":     {records: records, features: map[int]fields{1: {1}, 100: {2}}},
		"tracing data in a pipe": {pipe: true, records: fields{records[:5], newRecord(66, 0, u32(13)), make([]byte, 16), records[5:]}},
		"messages after a pipe":  {pipe: true, records: fields{records, []byte("[ perf record: Woken up 1 times ]\n")}},
	} {
		t.Run(name, func(t *testing.T) {
			got, rows := file.read(t)
			expect(t, "recording", fields{got.Source, got.Log, got.Warnings}, fields{want.Source, want.Log, want.Warnings})
			expect(t, "samples", rows, wantRows)
		})
	}
}

func TestAuxTraceIsSkippedWithAWarning(t *testing.T) {
	sample := sampleAt(1, user, 0x10)
	rec, rows := testFile{records: fields{sample, newRecord(71, 0, len(testFile{}.encode(sample)), 0, 0, 0, 0), sample, sample}}.read(t)
	expect(t, "samples and warnings", fields{len(rows), len(rec.Warnings)}, fields{2, 1})
}

func TestFeatureBitmapOfA32BitBigEndianMachine(t *testing.T) {
	data := testFile{big: true, records: story(1)}.bytes()
	copy(data[72:], slices.Concat(data[76:80], data[72:76]))
	rec, _, err := readBytes(data, false)
	if err != nil || rec.Log.Host.Name != "box" {
		t.Errorf("got %+v, %v", rec, err)
	}
}

func TestDirectory(t *testing.T) {
	records, dir := story(6), t.TempDir()
	encode := testFile{}.encode
	for name, data := range map[string][]byte{
		"data":   testFile{records: records[:1], features: map[int]fields{24: {1}}}.bytes(),
		"data.0": encode(compress(81, 50, encode(records[1:3]))),
		"data.1": nil,
		"data.2": encode(compress(81, 50, encode(records[3:5]))),
		"data.3": encode(records[5:]),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, want := testFile{records: records}.read(t)
	_, rows := openFile(t, dir)
	expect(t, "samples", rows, want)
}

func TestCutOffAnywhere(t *testing.T) {
	records := story(3)
	size, last := len(testFile{}.encode(records[3])), testFile{}.encode(records[3])
	for name, file := range map[string]testFile{"file": {}, "pipe": {pipe: true}, "killed": {killed: true}} {
		file.records = records
		whole := file.bytes()
		firstSample := bytes.Index(whole, last) - 2*size
		for length := firstSample; length < len(whole); length++ {
			rec, rows, err := readBytes(whole[:length], false)
			if err != nil {
				t.Fatalf("%s at %d: %v", name, length, err)
			}
			what := fmt.Sprint(name, " at ", length)
			expect(t, what, fields{len(rows), rec.Source.Events[0].Name}, fields{min((length-firstSample)/size, 3), "cpu-clock"})
			if file.pipe && (length-firstSample)%size == 0 {
				expect(t, what, rec.Warnings, []string{}) // nothing shows the cut
			} else if len(rec.Warnings) != 1 || !strings.Contains(rec.Warnings[0], "cut off") {
				t.Errorf("%s: warnings %q", what, rec.Warnings)
			}
		}
	}
}

func TestOtherUnfinishedEnds(t *testing.T) {
	plain := testFile{}.encode(story(3))
	for name, file := range map[string]testFile{
		"zeros after a crash":      {pipe: true, records: fields{story(2), make([]byte, 4096)}},
		"in a compressed record":   {records: compress(81, 40, plain[:len(plain)-5])},
		"killed while compressing": {killed: true, records: compress(83, 40, plain[:len(plain)-5])},
	} {
		rec, rows := file.read(t)
		expect(t, name, fields{len(rows), len(rec.Warnings)}, fields{2, 1})
	}
}

func TestDamageInTheMiddle(t *testing.T) {
	records := story(10)
	for name, test := range map[string]struct {
		damage any
		want   string
	}{
		"size below the header's": {fields{u32(9), u16(2), u16(4), 0, 0}, "no record has type 9 and size 4"},
		"zeros":                   {make([]byte, 61), "no record has type 0"},
		"text":                    {[]byte("[ perf record: Woken up 1 times ]\n"), "no record begins with"},
		"size beyond the data":    {fields{u32(9), u16(2), u16(60000)}, "a record runs past the end"},
		"chain beyond its sample": {newRecord(9, 2, 0x10, at(1), 1000, 1<<61), "a sample needs more than the 40 bytes"},
		"negative period":         {newRecord(9, 2, 0x10, at(1), -1, 0), "a sample has a negative period"},
		"short mapping":           {newRecord(10, 2, 0, 0, at(1)), "a mapping needs more"},
	} {
		t.Run(name, func(t *testing.T) {
			data := testFile{records: fields{records[:4], test.damage, records[4:]}}.bytes()
			want := fmt.Sprintf("offset %#x: %s", 104+144+len(testFile{}.encode(records[:4])), test.want)
			if _, _, err := readBytes(data, false); err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got error %v, want %s", err, want)
			}
			rec, rows, err := readBytes(data, true)
			if err != nil {
				t.Fatal(err)
			}
			if len(rows) != 10 || len(rec.Warnings) != 1 || !strings.Contains(rec.Warnings[0], want) {
				t.Errorf("keeping going gave %d samples and warnings %q", len(rows), rec.Warnings)
			}
		})
	}
}

func TestFileThatShrinksWhileItIsRead(t *testing.T) {
	data, path := testFile{pipe: true, records: story(5000)}.bytes(), filepath.Join(t.TempDir(), "perf.data")
	if err := os.WriteFile(path, data[:len(data)/2], 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := Format.Read(&ingest.File{ReaderAt: file, Size: int64(len(data))}, ingest.Options{}); err == nil {
		t.Error("no error")
	}
}

func TestDecompressionHasALimit(t *testing.T) {
	if os.Getenv("CI") == "" {
		t.Skip("takes 1 GiB of temporary space")
	}
	// A zstd frame of blocks that each repeat one byte 128 Ki times.
	bomb := "\x28\xb5\x2f\xfd\x00\x38" + strings.Repeat("\x02\x00\x10\x00", 1<<13+1)
	if _, _, err := readBytes(testFile{records: fields{newRecord(81, 0, []byte(bomb))}}.bytes(), true); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

func TestRefusals(t *testing.T) {
	sample := fields{newRecord(9, 2, 5, 5, 5)}
	identified := testEvent{sampleType: sampleIdentifier | sampleIP, ids: fields{1}}
	for want, data := range map[string][]byte{
		"version 1 of perf.data":          append([]byte("PERFFILE"), make([]byte, 200)...),
		"simpleperf report-sample":        append([]byte("SIMPLEPERF"), make([]byte, 200)...),
		"ends within the header":          testFile{}.bytes()[:50],
		"ends within the table of events": testFile{}.bytes()[:150],
		"before it describes any event":   testFile{pipe: true}.bytes()[:16],
		"perf stat record":                testFile{records: story(0), features: map[int]fields{19: nil}}.bytes(),
		"give the whole directory":        testFile{records: story(0), features: map[int]fields{24: {1}}}.bytes(),
		"by method 2, not zstd":           testFile{records: fields{newRecord(81, 0, 1)}, features: map[int]fields{27: {u32(1), u32(2)}}}.bytes(),
		"compressed records: ":            testFile{records: fields{newRecord(81, 0, 1, 2, 3)}}.bytes(),
		"lies inside another":             testFile{records: compress(81, 99, testFile{}.encode(newRecord(81, 0, 1)))}.bytes(),
		"feature 12":                      testFile{records: story(0), features: map[int]fields{12: {u32(1 << 31), u32(0)}}}.bytes(),
		"samples hold no address":         testFile{records: sample, events: []testEvent{{sampleType: sampleTime}}}.bytes(),
		"several events have no id":       testFile{records: sample, events: []testEvent{{sampleType: sampleIP}, {sampleType: sampleIP}}}.bytes(),
		"belongs to no event":             testFile{records: sample, events: []testEvent{identified, identified}}.bytes(),
		"counters are read in format":     testFile{events: []testEvent{{sampleType: sampleRead, readFormat: 1 << 9}}}.bytes(),
		"an unknown layout":               testFile{records: sample, events: []testEvent{{sampleType: sampleIP | sampleRegsUser}}}.bytes(),
	} {
		if _, _, err := readBytes(data, false); !Format.Recognizes(data) || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	group := testEvent{name: "cpu_core/cycles/", sampleType: 1<<14 - 1, readFormat: readGroup | readID, branchType: branchCallStack, registers: 3 << 7, ids: fields{1}}
	everything := newRecord(9, 1, 1, at(5), 0, 1, 1, 0, 9, 1, 50, 1, counted(kernel, 1, deferred, 7), u32(4), u32(0), 1, 1, 2, 3, 2, 4, 5, 8, 6, 8)
	for _, file := range []testFile{
		{records: story(3), features: map[int]fields{2: {buildID(2, "id", 0, "/bin/a")}, 29: {1, 2, 3}, 21: {1, 2}}},
		{records: fields{story(1), newRecord(7, 0, 1, 2, 3, at(3)), newRecord(17, 0, 1, 2, "f", at(4)), newRecord(79, 0, 1, 2, 3)}, big: true, killed: true},
		{records: compress(83, 90, testFile{}.encode(story(3))), pipe: true},
		{records: fields{everything, newRecord(22, 2, 7, counted(0x10)), newRecord(71, 0, 8), 0}, events: []testEvent{group, group}, pipe: true},
		{records: fields{story(1), newRecord(32772, 0, newRecord(32769, 0, sized("10 T f\n"))), newRecord(32773, 0), newRecord(32774, 0, 1, 0, 5)}, features: map[int]fields{
			128: {u32(40), "/bin/a\x01", u32(2), 0, u32(1), 0, 0}, 129: {"event_type_info", "a,1,0"}, 132: {u32(12), []byte("\x0a\x06/bin/a\x22\x02\x08\x60")}, 134: story(0),
		}},
	} {
		f.Add(file.bytes(), false)
		f.Add(file.bytes(), true)
	}
	f.Fuzz(func(t *testing.T, data []byte, keepGoing bool) {
		rec, err := Format.Read(ingest.NewFile(data), ingest.Options{KeepGoing: keepGoing})
		if err != nil {
			return
		}
		defer func() { _ = rec.Close() }()
		rows, err := readRows(rec)
		if err != nil && keepGoing {
			t.Fatalf("the first pass missed damage: %v", err)
		}
		for _, row := range rows {
			if len(row.Chain) == 0 || row.Event >= len(rec.Source.Events) || row.Weight < 0 {
				t.Fatalf("invalid sample %+v", row)
			}
		}
	})
}
