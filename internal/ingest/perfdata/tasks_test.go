package perfdata

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
)

func mmap2(misc u16, path string, identity fields, time int) testRecord {
	return newRecord(10, misc, u32(7), u32(8), 0x1000, 0x2000, 0x3000, identity, u32(5), u32(2), path, at(time))
}

func buildID(misc u16, id string, length byte, path string) testRecord {
	field := make([]byte, 24)
	copy(field, id)
	field[20] = length
	return newRecord(0, misc, u32(0), field, path)
}

func TestMappings(t *testing.T) {
	inode := fields{u32(8), u32(1), 42, 3}
	rec, _ := testFile{
		records: fields{
			newRecord(1, 1, int32(-1), u32(0), -0x1000, 0x2000, -0x1000, "[kernel.kallsyms]_text", at(0)),
			mmap2(2, "/bin/a", inode, 10),
			mmap2(2|1<<14, "/bin/b", fields{[]byte{2, 0, 0, 0, 0xab, 0xcd, 0xff}, make([]byte, 17)}, 20),
			mmap2(2, "/bin/replaced", fields{0, 0, 0}, 30),
			mmap2(2|1<<13, "/data/only", inode, 40),
			mmap2(5, "/in/a/guest", inode, 50),
		},
		features: map[int]fields{2: {
			buildID(1, "\x01", 0, "[kernel.kallsyms]"), buildID(2|1<<15, "\x02\x03", 2, "/bin/a"), buildID(2, "\x04", 0, "/bin/b"),
			buildID(2, "\x05", 0, "/bin/replaced"), buildID(2, "\x06", 0, "/bin/replaced"),
		}},
	}.read(t)
	since := func(time int64) codeindex.Span { return codeindex.Span{From: time, Until: math.MaxInt64} }
	const top = 1<<64 - 0x1000
	expect(t, "mappings", rec.Log.Mappings, []codeindex.Mapping{
		{Path: "[kernel.kallsyms]_text", Start: top, Size: 0xfff, Offset: top, PID: -1, Life: since(0), BuildID: "01" + strings.Repeat("00", 19), Kernel: true},
		{Path: "/bin/a", Start: 0x1000, Size: 0x2000, Offset: 0x3000, PID: 7, Life: since(10), BuildID: "0203", Device: 8<<32 | 1, Inode: 42, Generation: 3},
		{Path: "/bin/b", Start: 0x1000, Size: 0x2000, Offset: 0x3000, PID: 7, Life: since(20), BuildID: "abcd"},
		{Path: "/bin/replaced", Start: 0x1000, Size: 0x2000, Offset: 0x3000, PID: 7, Life: since(30)},
	})
	expect(t, "host", rec.Log.Host, codeindex.Host{Name: "box", KernelRelease: "6.1.0"})
}

func TestForksAndNamesOfAReusedPID(t *testing.T) {
	fork := func(misc u16, pid, parent, tid u32, time int) any {
		return newRecord(7, misc, pid, parent, tid, parent, time, at(time))
	}
	rec, _ := testFile{records: fields{
		fork(1<<13, 1, 0, 1, 0), fork(0, 2, 1, 2, 0), // found running
		fork(0, 7, 1, 7, 10), newRecord(3, 1<<13, u32(7), u32(7), "first", at(11)),
		fork(0, 7, 7, 8, 12), newRecord(3, 0, u32(7), u32(8), "worker", at(13)),
		newRecord(4, 0, u32(7), u32(1), u32(7), u32(1), 14, at(14)),
		fork(0, 7, 2, 7, 20),
	}}.read(t)
	expect(t, "forks", rec.Log.Forks, []codeindex.Fork{
		{Time: 10, PID: 7, TID: 7, ParentPID: 1, ParentTID: 1},
		{Time: 11, PID: 7, TID: 7, ParentPID: 7, ParentTID: 7, Exec: true},
		{Time: 12, PID: 7, TID: 8, ParentPID: 7, ParentTID: 7},
		{Time: 20, PID: 7, TID: 7, ParentPID: 2, ParentTID: 2},
	})
	expect(t, "names", rec.Log.Names, []codeindex.ThreadName{{Time: 11, PID: 7, TID: 7, Name: "first"}, {Time: 13, PID: 7, TID: 8, Name: "worker"}})
}

func TestTrailerFollowsItsOwnEvent(t *testing.T) {
	first, second := clockEvent(sampleIdentifier|sampleTime), clockEvent(sampleIdentifier|sampleTime|sampleTID|sampleCPU)
	first.ids, second.ids = fields{1}, fields{2}
	rec, _ := testFile{events: []testEvent{first, second}, records: fields{
		newRecord(3, 0, u32(7), u32(7), "a", 10, 1),
		newRecord(3, 0, u32(7), u32(7), "b", at(20), u32(3), u32(0), 2),
	}}.read(t)
	expect(t, "names", rec.Log.Names, []codeindex.ThreadName{{Time: 10, PID: 7, TID: 7, Name: "a"}, {Time: 20, PID: 7, TID: 7, Name: "b"}})
}

func TestFileOrderStandsInForTimes(t *testing.T) {
	sample := newRecord(9, 2, 0x10)
	rec, rows := testFile{events: []testEvent{clockEvent(sampleIP)}, records: fields{sample, newRecord(3, 1<<13, u32(7), u32(7), "a"), sample}}.read(t)
	if exec := rec.Log.Forks[0].Time; exec <= rows[0].Time || exec >= rows[1].Time || len(rec.Warnings) != 1 {
		t.Errorf("exec at %d between samples at %d and %d, with warnings %q", exec, rows[0].Time, rows[1].Time, rec.Warnings)
	}
}

func TestKernelCodeLivesUntilItIsWithdrawn(t *testing.T) {
	ksymbol := func(name string, flags u16, time int) any {
		return newRecord(17, 0, 0x1000, u32(64), u16(1), flags, name, at(time))
	}
	rec, _ := testFile{records: fields{ksymbol("a", 1, 20), ksymbol("b", 0, 30), ksymbol("a", 0, 10)}}.read(t)
	expect(t, "code", rec.Log.Code, []codeindex.Code{
		{Name: "a", Start: 0x1000, Size: 64, PID: -1, Kind: codeindex.Kernel, Life: codeindex.Span{From: 10, Until: 20}},
		{Name: "b", Start: 0x1000, Size: 64, PID: -1, Kind: codeindex.Kernel, Life: codeindex.Span{From: 30, Until: math.MaxInt64}},
	})
}

func TestSimpleperfSymbols(t *testing.T) {
	sizedBy := func(values ...any) fields { return fields{u32(len(testFile{}.encode(values...))), values} }
	elf := fields{[]byte("/lib/a.so\x00"), u32(2), 0x5000, u32(1), 0x5010, u32(8), []byte("f\x00")}
	message := []byte("\x0a\x09/lib/a.so\x10\x02\x18\x50\x22\x07\x08\x60\x10\x08\x1a\x01f\x32\x02\x08\x20")
	kallsyms := testFile{}.encode(newRecord(32769, 0, sizedBy([]byte("1000 T f\n1008 D end\n"))))
	for _, test := range []struct {
		name     string
		features map[int]fields
		records  fields
		path     string
		start    uint64
	}{
		{"FILE", map[int]fields{128: sizedBy(elf, 0x4000)}, nil, "/lib/a.so", 0x4010},
		{"FILE without the base's offset", map[int]fields{128: sizedBy(elf)}, nil, "/lib/a.so", 0x3010},
		{"FILE2", map[int]fields{132: sizedBy(message)}, nil, "/lib/a.so", 0x30},
		{"records", nil, fields{newRecord(32770, 0, 2, 9, 0x5000, "/lib/a.so"), newRecord(32771, 0, 0x5010, 8, 9, "f")}, "/lib/a.so", 0x3010},
		{"split kallsyms", nil, fields{newRecord(32772, 0, kallsyms[:13]), newRecord(32772, 0, kallsyms[13:]), newRecord(32773, 0)}, "[kernel.kallsyms]_text", 0x1000},
	} {
		mapping := mmap2(2, test.path, fields{0, 0, 0}, 0)
		rec, _ := testFile{features: test.features, records: slices.Concat(test.records, fields{mapping})}.read(t)
		expect(t, test.name, rec.Log.Files, []codeindex.EmbeddedFile{{Path: test.path, Symbols: []codeindex.EmbeddedSymbol{{Name: "f", Start: test.start, Size: 8}}}})
	}
}
