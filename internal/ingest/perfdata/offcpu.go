package perfdata

import (
	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/internal/ingest/wall"
)

// perf record --off-cpu has a BPF program sum the waits by thread and user stack, and writes the sums
// as samples of this event when it ends. See tools/perf/util/bpf_off_cpu.c.
const (
	offCPUName = "offcpu-time"
	// offCPUMaxStack is the depth at which that program cuts a chain.
	offCPUMaxStack = 32
	// offCPUTime is the first of the times that those samples get, only to sort them last.
	offCPUTime = -1 << 32
)

// readOffCPU takes a sample from its RAW field, where newer versions have it: u32 pid, u32 tid,
// period, count, addresses.
func (s *rawSample) readOffCPU(order cursor.Order) error {
	c := order.Cursor(s.raw)
	s.pid, s.tid = readTaskID(&c), readTaskID(&c)
	s.period = c.U64()
	s.callchain = c.Array(c.U64(), 8)
	return checkFit(&c, "an off-CPU sample")
}

// offCPUThreads puts the samples of offcpu-time back into the lives of their threads.
type offCPUThreads struct {
	// ends holds, for every known thread, when it exited. It is 0 for one that did not.
	ends map[wall.Thread]int64
	// last is the latest true time in the recording.
	last int64
}

func (o *offCPUThreads) place(s *rawSample) {
	end, isKnown := o.ends[wall.Thread{PID: s.pid, TID: s.tid}]
	// Some versions swap pid and tid in the samples that they write as they go.
	if swappedEnd, ok := o.ends[wall.Thread{PID: s.tid, TID: s.pid}]; ok && !isKnown {
		s.pid, s.tid, end = s.tid, s.pid, swappedEnd
	}
	switch {
	case s.time < offCPUTime || s.time >= 0:
	case end != 0:
		s.time = end
	default:
		s.time = o.last
	}
}

// wallFromOffCPU joins those waits with the samples on the CPU. It has no time in which a thread was
// only runnable, as perf leaves that out.
func (p *reader) wallFromOffCPU(onCPU int) (*wallTime, error) {
	threads := &p.offCPU
	threads.ends = map[wall.Thread]int64{}
	for _, name := range p.log.Names {
		threads.ends[wall.Thread{PID: name.PID, TID: name.TID}] = 0
	}
	for _, f := range p.log.Forks {
		threads.ends[wall.Thread{PID: f.PID, TID: f.TID}] = 0
	}
	threads.last = p.log.Host.LastTime
	for _, m := range p.log.Mappings {
		threads.last = max(threads.last, m.Life.From)
	}
	for _, turn := range p.turns {
		if turn.Kind == Exits {
			threads.ends[turn.Thread] = turn.Time
		}
	}
	w := &wallTime{shares: make([]share, p.sampleCount+1)}
	return w, p.eachSample(func(number sampleNumber, s *rawSample) {
		switch a := s.attr; {
		case a.isOffCPU:
			w.shares[number] = share{int64(s.period), wall.Blocked}
		case a.event != onCPU:
		case a.isClock():
			w.shares[number] = share{int64(s.period), wall.Running}
		case a.flags&flagFrequency != 0 && a.periodOrFrequency > 0:
			w.shares[number] = share{int64(1e9 / a.periodOrFrequency), wall.Running}
		}
	})
}
