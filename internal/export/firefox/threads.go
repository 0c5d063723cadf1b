package firefox

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stackmend/stackmend/internal/export/calltree"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/samples"
)

// thread has the names of its latest sample: an exec renames it.
type thread struct {
	threadKey
	process, name string
	// input counts the inputs before its own.
	input   uint32
	samples []calltree.Sample
}

type threadKey struct {
	source   string
	has      samples.Field
	pid, tid int64
}

// threadsOf returns the threads that have samples of an event, with those in order of time.
func threadsOf(p *calltree.Profile, event *tally.Event) (threads []*thread) {
	var keys tally.Numbering[threadKey]
	var inputs tally.Numbering[string]
	byGroup := tally.Map(p.Groups, func(g tally.Group) *thread {
		if g.Event != event {
			return nil
		}
		number, isNew := keys.Number(threadKey{g.Source, g.Has, g.PID, g.TID})
		if isNew {
			input, _ := inputs.Number(g.Source)
			threads = append(threads, &thread{threadKey: keys.Values[number], input: input})
		}
		return threads[number]
	})
	for _, s := range p.Samples {
		if t := byGroup[s.Group]; t != nil {
			t.samples = append(t.samples, s)
		}
	}
	for _, t := range threads {
		slices.SortStableFunc(t.samples, func(a, b calltree.Sample) int { return cmp.Compare(a.Time, b.Time) })
		latest := p.Groups[t.samples[len(t.samples)-1].Group]
		t.process, t.name = latest.Process, latest.Thread
	}
	return threads
}

// id returns a pid or tid as text. The profiler needs those of different inputs to differ.
func (t *thread) id(number int64) string {
	if t.input == 0 {
		return strconv.FormatInt(number, 10)
	}
	return fmt.Sprintf("%d.%d", number, t.input)
}

func (t *thread) object(s scale) object {
	var tid any = t.tid
	if t.input > 0 || t.has&samples.HasTID == 0 {
		tid = t.id(cmp.Or(t.tid, t.pid))
	}
	return object{
		{"name", cmp.Or(t.name, t.process, "thread")},
		{"processName", cmp.Or(t.process, t.source)},
		{"pid", t.id(t.pid)},
		{"tid", tid},
		{"isMainThread", t.pid == t.tid},
		{"processType", "default"},
		{"processStartupTime", 0},
		{"processShutdownTime", nil},
		{"registerTime", 0},
		{"unregisterTime", nil},
		{"pausedRanges", column{}},
		{"markers", emptyTable("data", "name", "startTime", "endTime", "phase", "category")},
		{"samples", s.samplesTable(t.samples)},
	}
}

// scale says how the weights of an event are told to the profiler.
type scale struct {
	// interval is the time between samples, in nanoseconds.
	interval   int64
	weightType string
	// weight is nil where every sample stands for one interval.
	weight func(calltree.Sample) any
	// isCPUTime is set if weights can serve as the graph of a thread's activity.
	isCPUTime bool
}

func scaleOf(event *tally.Event, threads []*thread) scale {
	s := scale{
		interval: int64(time.Millisecond), weightType: "samples",
		weight: func(s calltree.Sample) any { return s.Weight },
	}
	switch event.Unit {
	case "bytes":
		s.weightType = "bytes"
	case "nanoseconds":
		s.isCPUTime = event.Name != "wall" && event.Name != "off-cpu"
		if period := commonWeight(threads); period > 0 {
			s.interval, s.weight = period, nil
			break
		}
		s.interval = cmp.Or(max(0, event.Period), s.interval)
		s.weightType = "tracing-ms"
		s.weight = func(s calltree.Sample) any { return milliseconds(s.Weight) }
	}
	return s
}

// commonWeight returns the weight that all samples have, or 0 if they differ.
func commonWeight(threads []*thread) (weight int64) {
	for _, t := range threads {
		weight = threads[0].samples[0].Weight
		if slices.ContainsFunc(t.samples, func(s calltree.Sample) bool { return s.Weight != weight }) {
			return 0
		}
	}
	return weight
}

func (s scale) samplesTable(all []calltree.Sample) object {
	var weights any
	if s.weight != nil {
		weights = columnOf(all, s.weight)
	}
	table := object{
		{"length", len(all)},
		{"stack", columnOf(all, func(s calltree.Sample) any { return stackOf(s.Node) })},
		{"time", columnOf(all, func(s calltree.Sample) any { return milliseconds(s.Time) })},
		{"weightType", s.weightType},
		{"weight", weights},
	}
	if s.isCPUTime {
		table = append(table, field{"threadCPUDelta", columnOf(all, func(s calltree.Sample) any { return s.Weight })})
	}
	return table
}
