package perfdata

import (
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

func TestChains(t *testing.T) {
	const inKernel, inUser, inGuest = 1, 2, 4
	const spAndPC = 1<<7 | 1<<8
	plain := testEvent{sampleType: sampleIP | sampleCallchain}
	shallow := testEvent{sampleType: sampleIP | sampleCallchain, maxStack: 3}
	dwarf := testEvent{sampleType: sampleIP | sampleCallchain | sampleRegsUser | sampleStackUser, registers: spAndPC, flags: flagExcludeCallchainUser}
	lbr := testEvent{sampleType: sampleIP | sampleCallchain | sampleBranchStack, branchType: branchCallStack | branchHWIndex}
	calls := fields{2, 0, 0x25, 0x08, 0, 0x35, 0x20, 0}
	stack := fields{8, 0xaa, 8}
	for _, test := range []struct {
		name       string
		event      testEvent
		misc       u16
		body       fields
		simpleperf bool
		want       string
	}{
		{"user", plain, inUser, fields{0x10, counted(user, 0x10, 0x20)}, false, "=10 20"},
		{"each context begins exactly", plain, inKernel, fields{1, counted(kernel, 1, 2, user, 0x10, 0x20)}, false, "k=1 k2 =10 20"},
		{"data that looks like a marker", plain, inUser, fields{0x10, counted(user, 0x10, kernel, 0x20, user, 0x30)}, false, "=10 ffffffffffffff80 20 fffffffffffffe00 30"},
		{"no marker", plain, inKernel, fields{1, counted(1, 2)}, false, "k=1 k2"},
		{"empty chain", plain, inUser, fields{0x10, counted()}, false, "=10"},
		{"guest", plain, inGuest, fields{5, counted(guest, 5)}, false, "g=5"},
		{"precise ip in another function than the chain", plain, inUser, fields{0x99, counted(user, 0x10, 0x20)}, false, "=10 20"},
		{"user chain of a kernel sample", plain, inKernel, fields{1, counted(user, 0x10)}, false, "k=1 =10"},
		{"no call graph", testEvent{sampleType: sampleIP}, inUser, fields{0x10}, false, "=10 cut"},
		{"below the limit", shallow, inUser, fields{0x10, counted(user, 0x10, 0x20)}, false, "=10 20"},
		{"at the limit", shallow, inKernel, fields{1, counted(kernel, 1, user, 0x10, 0x20)}, false, "k=1 =10 20 cut"},
		{"DWARF in user space", dwarf, inUser, fields{0x10, counted(), 2, 0x7000, 0x10, stack}, false, "=10"},
		{"DWARF with a precise ip", dwarf, inUser, fields{0x99, counted(), 2, 0x7000, 0x10, stack}, false, "=10"},
		{"DWARF in the kernel", dwarf, inKernel, fields{1, counted(kernel, 1, 2), 2, 0x7000, 0x10, stack}, false, "k=1 k2 =10"},
		{"DWARF in a kernel thread", dwarf, inKernel, fields{1, counted(kernel, 1, 2), 0, 0}, false, "k=1 k2"},
		{"DWARF whose copy failed", dwarf, inUser, fields{0x10, counted(), 2, 0x7000, 0x10, 8, 0xaa, 0}, false, "=10 cut"},
		{"DWARF of a 32-bit process", dwarf, inKernel, fields{1, counted(kernel, 1), 1, 0x7000, 0x10, stack}, false, "k=1 =10 cut"},
		{"LBR replaces the user callers", lbr, inUser, fields{0x10, counted(user, 0x10, 0x666), calls}, false, "=10 ~25 ~35"},
		{"LBR under the kernel", lbr, inKernel, fields{1, counted(kernel, 1), calls}, false, "k=1 =8 ~25 ~35"},
		{"LBR that is full", lbr, inUser, fields{0x10, counted(), 16, 0, slices.Repeat(fields{0x25, 0x20, 0}, 16)}, false, "=10" + strings.Repeat(" ~25", 16) + " cut"},
		{"branches that are no call stack", testEvent{sampleType: lbr.sampleType, branchType: branchHWIndex}, inUser, fields{0x10, counted(user, 0x10, 0x20), calls}, false, "=10 20"},
		{"simpleperf has adjusted the callers", dwarf, inKernel, fields{1, counted(kernel, 1, 2, user, 0x10, 0x1f), 0, 0}, true, "k=1 k~2 =10 ~1f"},
	} {
		t.Run(test.name, func(t *testing.T) {
			file := testFile{events: []testEvent{test.event}, records: fields{newRecord(9, test.misc, test.body)}}
			if test.simpleperf {
				file.features = map[int]fields{129: nil}
			}
			_, rows := file.read(t)
			expect(t, "chain", chainText(rows[0]), test.want)
		})
	}
}

func TestPowerPCRepeatsTheUserMarker(t *testing.T) {
	const inUser = 2
	file := testFile{
		events:   []testEvent{{sampleType: sampleIP | sampleCallchain}},
		records:  fields{newRecord(9, inUser, fields{0x10, counted(user, 0x10, 0x20, user, 0x30)})},
		features: map[int]fields{6: sized("ppc64le")},
	}
	_, rows := file.read(t)
	expect(t, "chain", chainText(rows[0]), "=10 20 30")
}

func TestOnlyEqualChainsShareAHash(t *testing.T) {
	const inKernel, inUser, fieldsOfBoth = 1, 2, sampleIdentifier | sampleIP | sampleCallchain
	file := testFile{
		events: []testEvent{{sampleType: fieldsOfBoth, ids: fields{1}}, {sampleType: fieldsOfBoth, ids: fields{2}, maxStack: 1}},
		records: fields{
			newRecord(9, inUser, 1, 0x10, counted()),
			newRecord(9, inUser, 1, 0x10, counted()),
			newRecord(9, inUser, 1, 0x11, counted()),
			newRecord(9, inKernel, 1, 0x10, counted()),
			newRecord(9, inUser, 1, 0x10, counted(user, 0x20)),
			newRecord(9, inUser, 2, 0x10, counted(user, 0x20)), // cut
		},
	}
	rec, _ := file.read(t)
	for chunk := range rec.Chunks {
		free, err := chunk.Read(func(b *samples.Batch) {
			expect(t, "distinct hashes", len(slices.Compact(slices.Sorted(slices.Values(b.ChainHash)))), 5)
		})
		free()
		expect(t, "error", err, nil)
	}
}

func TestUnstatedDepthLimit(t *testing.T) {
	for name, test := range map[string]struct {
		depths []int
		cut    []bool
	}{
		"default": {[]int{126, 127}, []bool{false, true}},
		"raised":  {[]int{127, 512, 200}, []bool{false, true, false}},
	} {
		var file testFile
		for _, depth := range test.depths {
			file.records = append(file.records, sampleAt(1, append(fields{user}, slices.Repeat(fields{0x10}, depth)...)...))
		}
		_, rows := file.read(t)
		var cut []bool
		for _, row := range rows {
			cut = append(cut, row.ChainIsCut)
		}
		expect(t, name, cut, test.cut)
	}
}

func TestDeferredChains(t *testing.T) {
	_, rows := testFile{records: fields{
		newRecord(9, 1, 1, at(10), 1000, counted(kernel, 1, deferred, 77)),
		newRecord(9, 1, 2, at(20), 1000, counted(kernel, 2, deferred, 77)),
		newRecord(9, 1, 3, at(30), 1000, counted(kernel, 3, deferred, 78)),
		newRecord(22, 2, 77, counted(0x10, 0x20), at(25)),
		newRecord(22, 2, 78, counted(0x30), u32(7), u32(9), 35), // another thread's
	}}.read(t)
	for i, want := range []string{"k=1 =10 20", "k=2 =10 20", "k=3 cut"} {
		expect(t, "chain", chainText(rows[i]), want)
	}
}

func TestEveryFieldOfASample(t *testing.T) {
	event := testEvent{sampleType: 1<<17 - 1, readFormat: readEnabled, branchType: branchHWIndex | branchCounters, registers: 0xff0fff}
	const ax, bx, cx, dx, si, di, bp, sp, ip, r8, r15 = 100, 101, 102, 103, 104, 105, 106, 107, 0x10, 108, 115
	record := newRecord(9, 2, 5, 0x10, u32(7), u32(8), 900, 0xadd, 5, 6, u32(3), u32(0), 1234,
		fields{1, 2}, counted(user, 0x10, 0x20), fields{u32(4), u32(0)}, fields{1, 0, 1, 2, 3, 4},
		fields{2, ax, bx, cx, dx, si, di, bp, sp, ip, 0, 0, 0, r8, 109, 110, 111, 112, 113, 114, r15},
		fields{16, []byte("valid...ignored."), 8}, 0, 0)
	want := samples.Sample{
		Time: 900, Weight: 1234, Chain: []samples.Address{{Raw: 0x10, Kind: samples.Exact}, {Raw: 0x20}},
		Has: samples.HasPID | samples.HasTID | samples.HasCPU | samples.HasSP | samples.HasFP,
		PID: 7, TID: 8, CPU: 3, SP: sp, FP: bp, StackBytes: []byte("valid..."),
		Registers: samples.Registers{Mask: 0xff3f, Values: []uint64{ax, dx, cx, bx, si, di, r8, 109, 110, 111, 112, 113, 114, r15}},
	}
	for name, file := range map[string]testFile{"whole": {}, "big-endian": {big: true}, "killed, so with no architecture": {killed: true}} {
		file.events, file.records = []testEvent{event}, fields{record}
		_, rows := file.read(t)
		expect(t, name, rows, []samples.Sample{want})
	}
}

func TestLinkRegisterBesideAChain(t *testing.T) {
	_, rows := testFile{
		events:   []testEvent{{sampleType: sampleCallchain | sampleRegsUser, registers: 1 << 30}},
		features: map[int]fields{6: sized("aarch64")},
		records:  fields{newRecord(9, 2, counted(user, 0x10, 0x30), 2, 0x20)},
	}.read(t)
	expect(t, "sample", fields{rows[0].Has, rows[0].LR, chainText(rows[0])}, fields{samples.HasLR, 0x20, "=10 30"})
}

func TestChunksDoNotAllocatePerSample(t *testing.T) {
	rec, rows := testFile{records: slices.Repeat(fields{sampleAt(1, user, 0x10, 0x20)}, 2*chunkSamples)}.read(t)
	expect(t, "samples", fields{len(rows), rec.SampleCount}, fields{2 * chunkSamples, 2 * chunkSamples})
	var batch samples.Batch
	for chunk := range rec.Chunks {
		allocations := testing.AllocsPerRun(2, func() {
			batch.Reset()
			_, _ = chunk(&batch)
		})
		if allocations > 8 {
			t.Errorf("%v allocations for %d samples", allocations, batch.Len())
		}
	}
}
