package perfdata

import (
	"strings"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

func TestEventNames(t *testing.T) {
	const core, atom = 4 << 32, 8 << 32
	for _, test := range []struct {
		name   string
		events []testEvent
		want   string // the event of a sample of each
	}{
		{"modifiers go", []testEvent{{name: "cycles:ppp"}, {name: "cpu-clock:uH", kind: 1}}, "cycles cpu-clock"},
		{"terms go", []testEvent{{name: "cpu-clock/freq=99/u", kind: 1}, {name: "cpu/mem-loads,ldlat=30/P", kind: 4}}, "cpu-clock mem-loads"},
		{"modifiers tell events apart", []testEvent{{name: "cycles:u"}, {name: "cycles:k"}}, "cycles:u cycles:k"},
		{"one event twice", []testEvent{{name: "cycles"}, {name: "cycles"}, {name: "cycles#2"}}, "cycles cycles#2 cycles#2#2"},
		{"hybrid", []testEvent{{name: "cpu_atom/cycles/P", config: atom}, {name: "cpu_core/cycles/P", config: core}}, "cycles cycles"},
		{"hybrid, with modifiers inside", []testEvent{{name: "cpu_atom/cycles:P/", config: atom}, {name: "cpu_core/cycles:P/", config: core}}, "cycles cycles"},
		{"hybrid, without names", []testEvent{{config: atom}, {config: core}, {config: atom + 1}, {config: core + 1}}, "cycles cycles instructions instructions"},
		{"big.LITTLE", []testEvent{{name: "armv8_cortex_a55/cpu_cycles/", kind: 8}, {name: "armv8_cortex_a76/cpu_cycles/", kind: 9}}, "cpu_cycles cpu_cycles"},
		{"other PMUs", []testEvent{{name: "ibs_op//p", kind: 11}, {name: "cpu/event=0x3c/", kind: 4}}, "ibs_op// cpu/event=0x3c/"},
		{"tracepoints", []testEvent{{name: "probe:keep", kind: 2}, {name: "sched:sched_switch:k", kind: 2}}, "probe:keep sched:sched_switch"},
	} {
		t.Run(test.name, func(t *testing.T) {
			dummy := testEvent{name: "dummy:HG", kind: 1, config: 9, sampleType: sampleIdentifier, ids: fields{99}}
			file := testFile{events: []testEvent{dummy}}
			for i, e := range test.events {
				e.sampleType, e.ids = sampleIdentifier|sampleIP, fields{i + 1, i + 101}
				file.events = append(file.events, e)
				file.records = append(file.records, newRecord(9, 2, i+101, 0x10))
			}
			rec, rows := file.read(t)
			var names []string
			distinct := map[string]bool{}
			for _, row := range rows {
				name := rec.Source.Events[row.Event].Name
				names, distinct[name] = append(names, name), true
			}
			expect(t, "names", strings.Join(names, " "), test.want)
			expect(t, "events", len(rec.Source.Events), len(distinct))
		})
	}
}

func TestWeights(t *testing.T) {
	rec, rows := testFile{
		events: []testEvent{
			{name: "task-clock", kind: 1, config: 1, period: 4000, flags: flagFrequency, sampleType: sampleIP | sampleID | samplePeriod, ids: fields{1}},
			{name: "page-faults", kind: 1, config: 2, period: 50, sampleType: sampleIP | sampleID, ids: fields{2}},
		},
		records: fields{newRecord(9, 2, 0x10, 1, 250001), newRecord(9, 2, 0x10, 2)},
	}.read(t)
	expect(t, "events", rec.Source.Events, []samples.Event{
		{Name: "task-clock", Unit: "nanoseconds", Period: 250000}, {Name: "page-faults", Unit: "count", Period: 50},
	})
	expect(t, "weights", fields{rows[0].Weight, rows[1].Weight}, fields{250001, 50})
}

func TestCountersAreWeighedByTheirGrowthAcrossChunks(t *testing.T) {
	leader := testEvent{name: "cycles", sampleType: sampleIP | sampleID | sampleRead, readFormat: readGroup | readID | readEnabled | readLost, ids: fields{1, 2}}
	member := leader
	member.name, member.ids = "faults", fields{11, 12}
	file := testFile{events: []testEvent{leader, member}}
	const perCPU = chunkSamples + 10
	for i := 1; i <= perCPU; i++ {
		for cpu := 1; cpu <= 2; cpu++ {
			// The member grows at every other sample.
			file.records = append(file.records, newRecord(9, 2, 0x10, cpu, 2, 999, fields{i * cpu * 100, cpu, 0}, fields{i / 2 * 7, 10 + cpu, 0}))
		}
	}
	rec, rows := file.read(t)
	got := map[string]map[int64]int{"cycles": {}, "faults": {}}
	for _, row := range rows {
		got[rec.Source.Events[row.Event].Name][row.Weight]++
	}
	expect(t, "samples by weight", got, map[string]map[int64]int{"cycles": {100: perCPU, 200: perCPU}, "faults": {7: perCPU}})
}

func TestInheritedCountersRunPerThread(t *testing.T) {
	event := testEvent{sampleType: sampleIP | sampleTID | sampleRead, readFormat: readID | readRunning, flags: flagInherit, ids: fields{1}}
	reading := func(tid u32, value int) any { return newRecord(9, 2, 0x10, u32(7), tid, value, 999, 1) }
	_, rows := testFile{events: []testEvent{event}, records: fields{reading(7, 100), reading(8, 130), reading(7, 150)}}.read(t)
	expect(t, "weights", fields{rows[0].Weight, rows[1].Weight, rows[2].Weight}, fields{100, 130, 50})
}

func TestLosses(t *testing.T) {
	for _, test := range []struct {
		name             string
		readFormat       int
		records          fields
		samples, unknown int
	}{
		{"both kinds", 0, fields{newRecord(2, 0, 1, 30, at(5)), newRecord(13, 0, 4, at(6))}, 4, 30},
		{"perf's totals count the lost records again", readLost, fields{newRecord(2, 0, 1, 30, at(5)), newRecord(13, 0, 28, at(0))}, 28, 2},
		{"a filter loses nothing", 0, fields{newRecord(13, 1<<15, 4, at(0))}, 0, 0},
	} {
		event := clockEvent(usual)
		event.readFormat = test.readFormat
		rec, _ := testFile{events: []testEvent{event}, records: test.records}.read(t)
		expect(t, test.name, fields{rec.Source.LostSamples, rec.Source.LostRecords}, fields{test.samples, test.unknown})
	}
}

func TestClocks(t *testing.T) {
	event := clockEvent(usual)
	event.flags, event.clock = flagUseClockID, 1
	rec, _ := testFile{
		events:   []testEvent{event},
		features: map[int]fields{29: {u32(1), u32(1), 5000, 1200}, 21: {1300, 1400}},
		records:  fields{newRecord(79, 0, 10, 1<<40, 5)},
	}.read(t)
	expect(t, "clock", fields{rec.Source.Clock, *rec.Source.WallOffset, rec.Log.Host.RecordedAt}, fields{"monotonic", 3800, 5200})
	expect(t, "time of a tick whose product needs 128 bits", rec.TickTime(1<<30), 1<<60+5)
}
