package jit

import (
	"encoding/binary"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/testenv"
)

type line = codeindex.CodeLine

func everyRecord(order binary.ByteOrder) *dump {
	return newDumpWith(order, 7, 0).
		lines(0x1000, line{Offset: 0, Line: 3, File: "a.c"}, line{Offset: 2, Line: 4, File: "\xff"}).
		record(4, 9, []uint64{12, 4, 0}, []byte("eh_frame\x01hdr")).
		load(10, 0x1000, 4, "f").
		record(99, 11).
		move(20, 0x1000, 0x2000, 4).
		record(0, 15, uint32(7), uint32(8), []uint64{0, 0x3000, 16, 1}, "without bytes").
		record(3, 30)
}

func TestJitdumpRecords(t *testing.T) {
	open, nops := codeindex.Always.Until, []byte{0x90, 0x90, 0x90, 0x90}
	lines := []line{{Offset: 0, Line: 3, File: "a.c"}, {Offset: 2, Line: 4, File: "a.c"}}
	want := []codeindex.Code{
		{Name: "f", Start: 0x1000, Size: 4, PID: 7, Life: codeindex.Span{From: 10, Until: 20}, Bytes: nops, EHFrame: []byte("eh_frame"), EHFrameOffset: 8, Lines: lines},
		{Name: "without bytes", Start: 0x3000, Size: 16, PID: 7, Life: codeindex.Span{From: 15, Until: open}},
		{Name: "f", Start: 0x2000, Size: 4, PID: 7, Life: codeindex.Span{From: 20, Until: open}, Bytes: nops, EHFrame: []byte("eh_frame"), EHFrameOffset: 8, Lines: lines},
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		file, err := parse(jitdump, everyRecord(order).Bytes())
		if err != nil || file.flaw != "" || !reflect.DeepEqual(file.code, want) {
			t.Errorf("%v: got %+v, %v\nwant %+v", order, file, err, want)
		}
	}
}

func TestUnwindingHeaderMayComeFirstOrAlone(t *testing.T) {
	for data, want := range map[string]string{"\x01hdreh_frame": "eh_frame", "\x01hdr": ""} {
		d := newDump(7).record(4, 1, []uint64{uint64(len(data)), 4, 0}, data).load(2, 0x1000, 9, "f")
		if file, err := parse(jitdump, d.Bytes()); err != nil || string(file.code[0].EHFrame) != want {
			t.Errorf("%q: got %+v, %v", data, file.code, err)
		}
	}
}

func TestLineAddresses(t *testing.T) {
	for name, test := range map[string]struct{ first, second, want uint32 }{
		"as specified":             {0, 0x50, 0x50},
		"moved by an ELF header":   {0x40, 0x50, 0x10},
		"late, but not by so much": {0x44, 0x50, 0x50},
	} {
		d := newDump(7).
			lines(0x1000, line{Offset: test.first, Line: 1}).
			lines(0x2000, line{Offset: test.second, Line: 2}).
			load(1, 0x1000, 0x80, "f").load(2, 0x2000, 0x80, "g").load(3, 0x2000, 0x80, "h")
		file, _ := parse(jitdump, d.Bytes())
		if g, h := file.code[1].Lines, file.code[2].Lines; len(g) != 1 || g[0].Offset != test.want || h != nil {
			t.Errorf("%s: g has %v, want offset %#x; h has %v, want none", name, g, test.want, h)
		}
	}
}

func TestDartsCompilerCommentsAreNoSourceLines(t *testing.T) {
	d := newDump(7).lines(0x1000, line{Line: 3, File: "/tmp/jit-7-1.cmts"}).load(1, 0x1000, 0x80, "::_f")
	if file, err := parse(jitdump, d.Bytes()); err != nil || file.code[0].Lines != nil {
		t.Errorf("got %+v, %v", file.code, err)
	}
}

func TestCutOffJitdumpKeepsWhatCameBefore(t *testing.T) {
	d := newDump(7)
	ends := []int{d.Len(), d.load(1, 0x1000, 9, "f").Len(), d.load(2, 0x2000, 70, "g").Len()}
	for size := range d.Len() {
		whole, isClean := slices.BinarySearch(ends, size)
		if !isClean {
			whole = max(whole-1, 0)
		}
		file, err := parse(jitdump, d.Bytes()[:size])
		if err != nil || len(file.code) != whole || strings.Contains(file.flaw, "cut off") == isClean {
			t.Errorf("%d bytes: %d loads, flaw %q, error %v; want %d loads", size, len(file.code), file.flaw, err, whole)
		}
	}
	if file, err := parse(jitdump, append(d.Bytes(), make([]byte, 4096)...)); err != nil || len(file.code) != 2 {
		t.Errorf("with a tail of zeros: %d loads, error %v", len(file.code), err)
	}
}

func TestDamagedJitdump(t *testing.T) {
	const second = 40 + 56 + 2 + 4
	patched := func(offset int, value uint32) []byte {
		d := newDump(7).load(1, 0x1000, 4, "f").load(2, 0x2000, 4, "g").load(3, 0x3000, 4, "h")
		binary.LittleEndian.PutUint32(d.Bytes()[offset:], value)
		return d.Bytes()
	}
	for want, content := range map[string][]byte{
		"offset 0x0: not a jitdump":                 []byte("1000 10 f\n"),
		"offset 0x0: jitdump version 9":             patched(4, 9),
		"offset 0x0: impossible header size 8":      patched(8, 8),
		"offset 0x66: impossible record size 0":     patched(second+4, 0),
		"offset 0x66: impossible record size 42949": patched(second+4, 1<<32-1),
		"offset 0x66: a record of type 0 claims":    patched(second+4, 5000),
		"offset 0x66: record ends inside a field":   patched(second+4, 30),
		"offset 0x66: record ends inside a name":    patched(second+4, 57),
		"offset 0x66: impossible time stamp":        patched(second+12, 1<<31),
		"offset 0x28: record ends inside a field":   newDump(7).record(2, 1, []uint64{0x1000, 1 << 60}).Bytes(),
		"passes the end of memory":                  newDump(7).load(1, 1<<64-2, 4, "f").Bytes(),
		"longer than the limit":                     newDump(7).load(1, 0x1000, 4, strings.Repeat("x", ingest.MaxStringBytes+1)).Bytes(),
	} {
		if _, err := parse(jitdump, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPublicFilesGiveTheirManifestsCounts(t *testing.T) {
	manifest, err := os.ReadFile(testenv.Public(t, "MANIFEST.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for row := range strings.Lines(string(manifest)) {
		columns := strings.Split(row, "\t")
		kind, ok := map[string]kind{"jitdump": jitdump, "perf-map": perfMap}[columns[1]]
		if !ok {
			continue
		}
		content, err := os.ReadFile(testenv.Public(t, columns[0]))
		if err != nil {
			t.Fatal(err)
		}
		file, err := parse(kind, content)
		if err != nil || strconv.Itoa(len(file.code)) != columns[2] || (file.flaw != "") != strings.Contains(columns[4], "truncated") {
			t.Errorf("%s: %d code objects, flaw %q, error %v; want %s", columns[0], len(file.code), file.flaw, err, columns[2])
		}
	}
}

// fuzzAttach takes any content through all steps, on the recording's clock and on another.
func fuzzAttach(f *testing.F, kind kind) {
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, clock := range []string{"monotonic", "perf"} {
			file, _ := parse(kind, content)
			file.undecorate()
			r := newRunInMemory(t)
			r.Source.Clock = clock
			r.sample(1002*ms, 0x1000)
			a := &attacher{rec: &r.Recording, spaces: spacesOf(&r.Log)}
			a.take(file, a.spaces.all[0])
			if err := a.date(t.Context()); err != nil {
				t.Fatal(err)
			}
			r.code = codeindex.New(&r.Log, &r.Source, objfile.NewLibrary(objfile.Search{}))
			r.view = r.code.View()
			for _, code := range r.Log.Code {
				if code.Name == "" || code.Start+code.Size <= code.Start || uint64(len(code.Bytes)) > code.Size {
					t.Fatalf("unsound code %+v", code)
				}
				r.name(pid, code.Life.From, code.Start)
			}
		}
	})
}

func FuzzJitdump(f *testing.F) {
	f.Add(everyRecord(binary.LittleEndian).Bytes())
	f.Add(newDumpWith(binary.BigEndian, 7, 1).load(5, 0x1000, 8, "JS:*f /a.js:1:2").load(9, 0x1004, 8, "::_g").Bytes())
	fuzzAttach(f, jitdump)
}
