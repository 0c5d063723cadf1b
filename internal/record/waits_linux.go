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
	// At each tick, the stack is read of every wait that has lasted for longSleep, and of a few that
	// have for shortSleep. Waits of that length may be too rare for the kernel's ration, yet weigh much.
	longSleep, shortSleep = int64(50 * time.Millisecond), int64(200 * time.Microsecond)
	shortSleepsPerTick    = 8
	// mostSketches bounds the memory of the sketches that are kept for reuse.
	mostSketches = 4096
)

// waits makes the samples of the event wall. The stack of a wait comes from the first of these:
//
//   - the kernel's copy, for as many waits as a tick's ration allows;
//   - the process's memory, for a wait that is under way at a tick;
//   - the stacks of like waits, or else the switch's sketch: its pc and registers. A thinned
//     recording has no sketches.
type waits struct {
	c      *collector
	ledger wall.Ledger[*samples.Sample]
	// sketches are by thread and place.
	sketches map[uint64]*samples.Sample
	// memory is for a stack that is read from a process, and scratch for a filtered one.
	memory, scratch []byte
}

func newWaits(c *collector) *waits {
	w := &waits{c: c, sketches: map[uint64]*samples.Sample{}, memory: make([]byte, c.options.StackSize)}
	w.ledger.Book = w.book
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
func (w *waits) readClock(s *samples.Sample) {
	// Threads that take turns on a CPU share its timer, so one's samples can lie some periods apart.
	w.ledger.MostPerSample = 4 * s.Weight
	if !w.c.events.samplesKernel() {
		w.ledger.MostPerSample = s.Weight // the rest was spent in the kernel
	}
	w.ledger.Sample(threadOf(s), s.Time, s)
}

// readStack takes the whole stack of a thread that is leaving the CPU.
func (w *waits) readStack(s *samples.Sample) {
	if w.filter(s) {
		w.ledger.Leaving(threadOf(s), s.Time, w.keep(s))
	}
}

// readSketch takes that thread's registers. This runs for every switch.
func (w *waits) readSketch(s *samples.Sample) {
	place := wall.Place{SP: s.SP, PC: s.Chain[len(s.Chain)-1].Raw}
	if pointers.IntoStack(s.FP, s.SP) {
		place.FP = s.FP
	}
	key := memo.Key(memo.Key(uint64(s.TID), place.PC), memo.Key(place.SP, place.FP))
	sketch := w.sketches[key]
	if sketch == nil && w.filter(s) {
		if len(w.sketches) == mostSketches {
			clear(w.sketches)
		}
		sketch = w.keep(s)
		w.sketches[key] = sketch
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
	short := 0
	for id, sketch := range w.ledger.Unseen(now() - longSleep) {
		w.readSleeper(id, sketch)
	}
	for id, sketch := range w.ledger.Unseen(now() - shortSleep) {
		w.readSleeper(id, sketch)
		short++
		if short == shortSleepsPerTick {
			break
		}
	}
}

func (w *waits) readSleeper(id wall.Thread, sketch *samples.Sample) {
	s, ok := registersOf(id, sketch)
	if !ok {
		return
	}
	s.StackBytes = readMemory(id.TID, s.SP, w.memory)
	readAt := now()
	if len(s.StackBytes) > 0 && w.filter(&s) {
		w.ledger.Found(id, readAt, w.keep(&s))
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
