package record

import (
	"slices"
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/pointers"
	"github.com/stackmend/stackmend/internal/ingest/perfdata"
	"github.com/stackmend/stackmend/internal/ingest/wall"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

const (
	// sleeperAge is how long a wait must have lasted for its stack to be read from the process.
	sleeperAge = int64(20 * time.Millisecond)
	// mostSketches bounds the memory of the sketches that are kept for reuse.
	mostSketches = 4096
)

// waits makes the samples of the event wall. The stack of a wait comes from the first of these:
//
//   - the kernel's copy, for as many waits as a tick's ration allows;
//   - the process's memory, for a wait that lasts;
//   - the stacks of like waits, or else the sketch that every switch has: its pc and registers.
type waits struct {
	c      *collector
	ledger wall.Ledger[*samples.Sample]
	// sketches are by the place that they show.
	sketches map[uint64]*samples.Sample
	scratch  []byte
}

func newWaits(c *collector) *waits {
	w := &waits{c: c, sketches: map[uint64]*samples.Sample{}}
	w.ledger.Book = w.book
	// Threads that take turns on a CPU share its timer, so one's samples can lie some periods apart.
	w.ledger.MostPerSample = 4 * c.options.period()
	if !c.events.samplesKernel() {
		w.ledger.MostPerSample = c.options.period() // the rest was spent in the kernel
	}
	return w
}

func (w *waits) book(e wall.Entry[*samples.Sample]) {
	s := wall.WithoutStack(e.State)
	if e.Stack != nil {
		s = *e.Stack
	}
	e.Fill(&s)
	w.c.append(&s)
}

func threadOf(s *samples.Sample) wall.Thread { return wall.Thread{PID: s.PID, TID: s.TID} }

// begin notes a thread that is there when the recording begins.
func (w *waits) begin(id wall.Thread, isRunning bool) {
	state := wall.Blocked
	if isRunning {
		state = wall.Running
	}
	w.ledger.Begin(id, w.c.began, state)
}

// readFork must come before the processes hear of the fork.
func (w *waits) readFork(f codeindex.Fork) {
	id := wall.Thread{PID: f.PID, TID: f.TID}
	if !f.Exec {
		w.ledger.Begin(id, f.Time, wall.Runnable)
		return
	}
	// The old program's stacks must not stand for the new one's. The thread may change its id, too.
	for tid := range w.c.processes.of(f.PID).threads {
		w.ledger.End(wall.Thread{PID: f.PID, TID: tid}, f.Time)
	}
	w.ledger.Begin(id, f.Time, wall.Running)
}

func (w *waits) readTurns(turns []perfdata.Turn) {
	for _, turn := range turns {
		perfdata.Tell(&w.ledger, turn)
	}
}

// readClock takes a filtered sample of a running thread. The ledger books it at once.
func (w *waits) readClock(s *samples.Sample) { w.ledger.Sample(threadOf(s), s.Time, s) }

// readStack takes the whole stack of a thread that is leaving the CPU.
func (w *waits) readStack(s *samples.Sample) {
	if w.filter(s) {
		w.ledger.Leaving(threadOf(s), s.Time, w.keep(s))
	}
}

// readSketch takes that thread's registers. This runs for every switch.
func (w *waits) readSketch(s *samples.Sample) {
	place := memo.Key(memo.Key(uint64(s.TID), s.Chain[len(s.Chain)-1].Raw), s.SP)
	if pointers.IntoStack(s.FP, s.SP) {
		place = memo.Key(place, s.FP)
	}
	sketch := w.sketches[place]
	if sketch == nil && w.filter(s) {
		if len(w.sketches) == mostSketches {
			clear(w.sketches)
		}
		sketch = w.keep(s)
		w.sketches[place] = sketch
	}
	w.ledger.LeavingAt(threadOf(s), s.Time, place, sketch)
}

// filter takes the data and the kernel's frames out of a wait's stack: those would make the
// scheduler every wait's leaf. It reports whether any frame is left.
func (w *waits) filter(s *samples.Sample) bool {
	s.Chain = slices.DeleteFunc(s.Chain, func(a samples.Address) bool { return a.Mode != samples.User })
	if len(s.Chain) == 0 {
		return false
	}
	w.scratch = w.c.applyFilter(s, w.scratch[:0])
	return true
}

// keep returns a copy of the sample that was filtered last, to hold while its wait lasts.
func (w *waits) keep(s *samples.Sample) *samples.Sample {
	w.c.noteAddresses(s)
	kept := *s
	kept.Chain, kept.StackBytes = slices.Clone(s.Chain), slices.Clone(s.StackBytes)
	kept.Registers.Values = slices.Clone(s.Registers.Values)
	return &kept
}

// readSleepers reads the stacks of the waits that last and have none. A sleeping thread's stack
// stands still, so the thread need not be disturbed.
func (w *waits) readSleepers() {
	var stack []byte
	for id, sketch := range w.ledger.Unseen(now() - sleeperAge) {
		s, ok := registersOf(id, sketch)
		if !ok {
			continue
		}
		stack = slices.Grow(stack[:0], w.c.options.StackSize)[:w.c.options.StackSize]
		s.StackBytes = readMemory(id.TID, s.SP, stack)
		readAt := now()
		if len(s.StackBytes) > 0 && w.filter(&s) {
			w.ledger.Found(id, readAt, w.keep(&s))
		}
	}
}

// registersOf returns a sample that has a waiting thread's pc and registers. Of a thread that slept
// before the recording began, the kernel tells only pc and sp.
func registersOf(id wall.Thread, sketch *samples.Sample) (s samples.Sample, ok bool) {
	if sketch != nil {
		s = *sketch
		s.Chain, s.ChainIsCut = slices.Clone(s.Chain), false
		s.Registers.Values = slices.Clone(s.Registers.Values)
		return s, s.Has&samples.HasSP != 0
	}
	pc, sp, ok := blockedAt(int(id.PID), int(id.TID))
	return samples.Sample{
		Time: now(), PID: id.PID, TID: id.TID, SP: sp, Has: samples.HasSP, Chain: []samples.Address{{Raw: pc, Kind: samples.Exact}},
	}, ok
}
