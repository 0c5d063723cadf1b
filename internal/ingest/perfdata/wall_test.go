package perfdata

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

// wallOf sums the event wall by thread, state and chain.
func wallOf(t *testing.T, rec *ingest.Recording, rows []samples.Sample) map[string]int64 {
	t.Helper()
	expect(t, "first event", rec.Source.Events[0], samples.Event{Name: "wall", Unit: "nanoseconds"})
	expect(t, "sample count", rec.SampleCount, len(rows))
	sums := map[string]int64{}
	for _, s := range rows {
		if state, _ := s.Labels.Get("state"); s.Event == 0 {
			var chain string
			if leaf := s.Chain[0]; leaf.Kind == samples.Named {
				chain = rec.Log.Frames[leaf.Raw].Lines[0].Function
			} else {
				chain = chainText(s)
			}
			sums[fmt.Sprint(s.TID, " ", state, " ", chain)] += s.Weight
		}
	}
	return sums
}

const identified = usual | sampleIdentifier

func TestWallFromSwitches(t *testing.T) {
	const clockID, switchID, in, out, preempted = 1, 2, 0, 1 << 13, 3 << 13
	end := func(tid u32, time int) fields { return fields{u32(7), tid, time, clockID} }
	sample := func(id, time, pc int) testRecord {
		return newRecord(9, 2, id, pc, u32(7), u32(8), time, 1, counted(user, pc))
	}
	turn := func(misc u16, time int) testRecord { return newRecord(14, misc, end(8, time)) }
	events := []testEvent{
		{name: "cpu-clock", kind: 1, period: 10, sampleType: identified, flags: flagSampleIDAll, ids: fields{clockID}},
		{name: "cs", kind: 1, config: 3, period: 1, sampleType: identified, flags: flagSampleIDAll, ids: fields{switchID}},
	}
	sampled := fields{sample(clockID, 110, 0xa), sample(switchID, 112, 0xb), sample(clockID, 320, 0xc), sample(switchID, 321, 0xd)}
	rec, rows := testFile{events: events, records: fields{
		newRecord(3, 0, u32(7), u32(9), "sleeper", end(9, 0)),
		turn(in, 310), turn(in, 351), newRecord(4, 0, u32(7), u32(7), u32(8), u32(7), 355, end(8, 355)), // on another CPU
		turn(in, 100), sampled, turn(out, 113), turn(preempted, 321),
	}}.read(t)
	expect(t, "wall", wallOf(t, rec, rows), map[string]int64{
		"8 running =a": 10, "8 blocked =b": 197, "8 running =c": 13, "8 runnable =d": 30, "8 running [not sampled]": 5,
		"9 blocked [unknown]": 255,
	})
	expect(t, "the sampled events", rec.Source.Events[1:], []samples.Event{{Name: "cpu-clock", Unit: "nanoseconds", Period: 10}, {Name: "cs", Unit: "count", Period: 1}})

	rec, _ = testFile{events: events, records: sampled}.read(t)
	expect(t, "events without records of switches", len(rec.Source.Events), 2)
}

func TestOffCPU(t *testing.T) {
	const clockID, offID, stamp, inKernel = 1, 2, -1 << 32, 1
	embedded := func(misc u16, time int, pid, tid u32) testRecord {
		return newRecord(9, misc, offID, 0, u32(0), u32(0), time, 1, u32(60), pid, tid, 500, counted(user, 0xb, 0xc), 0, u32(0))
	}
	for name, test := range map[string]struct {
		sampleType int
		record     testRecord
		time       int64
	}{
		"as a plain sample":      {identified, newRecord(9, 2, offID, 0xb, u32(7), u32(8), stamp+1, 500, counted(user, 0xb, 0xc)), 900},
		"in the raw field":       {identified&^sampleCallchain | sampleRaw, embedded(2, stamp, 7, 8), 900},
		"as it happens, swapped": {identified&^sampleCallchain | sampleRaw, embedded(inKernel, 700, 8, 7), 700},
	} {
		t.Run(name, func(t *testing.T) {
			rec, rows := testFile{
				events: []testEvent{
					{name: "cpu-clock", kind: 1, period: 10, sampleType: identified, flags: flagSampleIDAll, ids: fields{clockID}},
					{name: "offcpu-time", kind: 1, config: 10, sampleType: test.sampleType, flags: flagSampleIDAll, ids: fields{offID}},
				},
				records: fields{
					newRecord(9, 2, clockID, 0xa, u32(7), u32(8), 100, 10, counted(user, 0xa)),
					newRecord(4, 0, u32(7), u32(7), u32(8), u32(7), 900, u32(7), u32(8), 900, clockID), test.record,
				},
			}.read(t)
			expect(t, "wall", wallOf(t, rec, rows), map[string]int64{"8 running =a": 10, "8 blocked =b c": 500})
			expect(t, "time of the wait", rows[len(rows)-1].Time, test.time)
		})
	}
}

func TestSimpleperfTraceOffCPU(t *testing.T) {
	rec, rows := openFile(t, testenv.Public(t, "android", "perf_with_trace_offcpu.data"))
	code := codeindex.New(&rec.Log, &rec.Source, objfile.NewLibrary(objfile.Search{}))
	view := code.View()
	var all, sleeping int64
	for _, s := range rows {
		if s.Event != 0 {
			continue
		}
		all += s.Weight
		view.At(s.PID, s.Time)
		if slices.ContainsFunc(view.AppendChain(nil, s.Chain), func(f *samples.Frame) bool {
			region := code.RegionOf(f)
			return region != nil && strings.Contains(fmt.Sprint(region.Lines(f.Address, false)), "SleepFunction")
		}) {
			sleeping += s.Weight
		}
	}
	// The figure is that of simpleperf's own test.
	if share := 100 * float64(sleeping) / float64(all); math.Abs(share-38.76) > 0.02 {
		t.Errorf("SleepFunction has %.2f%% of the time", share)
	}
}
