package perfdata

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/wall"
	"github.com/stackmend/stackmend/samples"
)

// wallTime is the event wall of a recording that has the stacks of waits. Each sample that stands
// for some of that time gets a second row.
type wallTime struct {
	// shares are by the samples' numbers in the file.
	shares []share
	// withoutStack is the time that no sample stands for.
	withoutStack []wall.Entry[sampleNumber]
}

type share struct {
	weight int64
	state  wall.State
}

// sampleNumber counts a file's samples from 1.
type sampleNumber int

// moment is a turn or, if it has a number, a sample. That of a wait has a kind other than Enters.
type moment struct {
	Turn
	sample sampleNumber
	// isBirth marks the start of a thread.
	isBirth bool
}

// leavesCPU reports whether the event samples threads as they leave the CPU.
func (a *attr) leavesCPU() bool {
	const contextSwitches = 3
	return a.kind == typeSoftware && a.config == contextSwitches || a.spelling().plain == "sched:sched_switch"
}

// ticksOnCPU reports whether the event's samples are evenly spread over the time on the CPU.
func (a *attr) ticksOnCPU() bool {
	name := a.spelling().plain
	return a.isClock() || name == "cycles" || name == "cpu-cycles"
}

// findWallTime works out the event wall, if the recording allows. That takes a pass over the samples.
func (p *reader) findWallTime() (*wallTime, error) {
	// Only one event may stand for the time on the CPU, and one for the waits.
	onCPU, leaving := -1, -1
	for _, a := range slices.Backward(p.attrs.sampledAttrs()) {
		switch {
		case !a.has(sampleTID) || !a.has(sampleTime):
		case a.ticksOnCPU():
			onCPU = a.event
		case a.leavesCPU():
			leaving = a.event
		}
	}
	// Old versions of simpleperf's --trace-offcpu do not record when a thread comes back.
	tracesOffCPU := bytes.Contains(p.features[featureSimpleperfMeta], []byte("trace_offcpu\x00true\x00"))
	if leaving >= 0 && (p.hasSwitches || tracesOffCPU) {
		return p.wallFromSwitches(onCPU, leaving)
	}
	if slices.ContainsFunc(p.attrs.all, func(a *attr) bool { return a.sampled && a.isOffCPU }) {
		return p.wallFromOffCPU(onCPU)
	}
	return nil, nil
}

func (p *reader) wallFromSwitches(onCPU, leaving int) (*wallTime, error) {
	moments := make([]moment, 0, len(p.turns)+p.sampleCount)
	for _, f := range p.log.Forks {
		if !f.Exec && p.hasSwitches {
			moments = append(moments, moment{Turn: Turn{Thread: wall.Thread{PID: f.PID, TID: f.TID}, Time: f.Time}, isBirth: true})
		}
	}
	err := p.eachSample(func(number sampleNumber, s *rawSample) {
		m := moment{Turn: Turn{Enters, wall.Thread{PID: s.pid, TID: s.tid}, s.time}, sample: number}
		if s.attr.event == leaving {
			m.Kind = p.reasonToLeave(s)
		}
		if s.attr.event == onCPU || s.attr.event == leaving {
			moments = append(moments, m)
		}
	})
	for _, turn := range p.turns {
		moments = append(moments, moment{Turn: turn})
	}
	// Pid 0 is an idle CPU, and -1 a thread that is already gone.
	moments = slices.DeleteFunc(moments, func(m moment) bool { return m.TID <= 0 })
	if err != nil || len(moments) == 0 {
		return nil, err
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return cmp.Compare(a.Time, b.Time) })
	return p.replay(moments), nil
}

// reasonToLeave reads prev_state from the fields of sched_switch. It is needed only where no record
// of the switch follows.
func (p *reader) reasonToLeave(s *rawSample) TurnKind {
	const stateOffset, sleepingStates = 32, 0xff
	if len(s.raw) >= stateOffset+4 && !p.order.Big && p.order.U32(s.raw[stateOffset:])&sleepingStates == 0 {
		return IsPreempted
	}
	return Blocks
}

// replay tells a ledger of moments that are in order.
func (p *reader) replay(moments []moment) *wallTime {
	w := &wallTime{shares: make([]share, p.sampleCount+1)}
	ledger := &wall.Ledger[sampleNumber]{Book: func(e wall.Entry[sampleNumber]) {
		if e.Stack == 0 {
			w.withoutStack = append(w.withoutStack, e)
			return
		}
		w.shares[e.Stack] = share{w.shares[e.Stack].weight + e.Weight, e.State}
	}}
	// The threads that perf found running are named at time 0. Of a whole system's, most never wake.
	for _, name := range p.log.Names {
		if name.Time == 0 && name.TID > 0 && p.hasSwitches && !p.isSystemWide {
			ledger.Begin(wall.Thread{PID: name.PID, TID: name.TID}, moments[0].Time, wall.Blocked)
		}
	}
	hasExited := map[int64]bool{} // such a thread still leaves the CPU one last time
	for _, m := range moments {
		switch {
		case m.isBirth:
			delete(hasExited, m.TID)
			ledger.Begin(m.Thread, m.Time, wall.Runnable)
		case hasExited[m.TID]:
		case m.sample == 0:
			hasExited[m.TID] = m.Kind == Exits
			Tell(ledger, m.Turn)
		case m.Kind == Enters:
			ledger.Sample(m.Thread, m.Time, m.sample)
		default:
			ledger.Leaving(m.Thread, m.Time, m.sample)
			if !p.hasSwitches {
				Tell(ledger, m.Turn)
			}
		}
	}
	if !p.hasSwitches { // nothing shows that a thread was there after its last sample
		for _, m := range slices.Backward(moments) {
			ledger.End(m.Thread, m.Time)
		}
	}
	ledger.Close(moments[len(moments)-1].Time)
	return w
}

// eachSample goes through the samples that can be read. The chunks will report the others.
func (p *reader) eachSample(visit func(sampleNumber, *rawSample)) error {
	for _, c := range p.chunks {
		data, release, err := c.view()
		if err != nil {
			return err
		}
		err = c.eachSample(p.order, data, func(number sampleNumber, r *record) error {
			if p.parseSample(&p.raw, r) == nil {
				visit(number, &p.raw)
			}
			return nil
		})
		if release != nil {
			release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addTo makes wall a recording's first event, and adds chunks for the time that has no stack.
func (w *wallTime) addTo(rec *ingest.Recording, attrs []*attr) {
	rec.Source.Events = slices.Insert(rec.Source.Events, 0, wall.Event)
	for _, a := range attrs {
		a.event++
	}
	rec.Log.Frames = wall.Placeholders()
	rec.SampleCount += int64(len(w.withoutStack))
	for _, s := range w.shares {
		rec.SampleCount += min(s.weight, 1)
	}
	sampled := rec.Chunks
	rec.Chunks = func(yield func(ingest.Chunk) bool) {
		for chunk := range sampled {
			if !yield(chunk) {
				return
			}
		}
		for entries := range slices.Chunk(w.withoutStack, chunkSamples) {
			if !yield(chunkOf(entries)) {
				return
			}
		}
	}
}

func chunkOf(entries []wall.Entry[sampleNumber]) ingest.Chunk {
	return func(batch *samples.Batch) (func(), error) {
		for _, e := range entries {
			s := wall.WithoutStack(e.State)
			e.Fill(&s)
			batch.Append(&s)
		}
		return nil, nil
	}
}
