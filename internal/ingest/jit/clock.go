package jit

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/overlap"
	"github.com/stackmend/stackmend/samples"
)

// clock is what a side file's stamps count. The names are those of [samples.Source.Clock].
type clock string

const (
	untimed   clock = ""
	monotonic clock = samples.Monotonic
	realtime  clock = "realtime"
	// ticks is the processor's counter, which a jitdump's ARCH_TIMESTAMP flag stands for.
	ticks clock = "ticks"
)

// rates returns the fewest and the most nanoseconds of a recording that a step of the clock can be.
func (c clock) rates() (least, most float64) {
	if c == ticks {
		return 0.1, 1000 // counters run at 1 MHz to 10 GHz
	}
	const drift = 500e-6 // the most that NTP slews a clock
	return 1 - drift, 1 + drift
}

// window is when, on the recording's clock, a load can have been stamped. Its ends may be infinite.
type window struct{ earliest, latest float64 }

// alignClocks bounds the time of each load in the jitdumps whose clock is not the recording's.
// Three things are known, and each bound carries over to the other loads by their stamps:
//
//   - A runtime maps its jitdump before it writes to it.
//   - A sample at an address comes after the first load there.
//   - A load comes after its memory was mapped, unless that was made executable later.
func alignClocks(ctx context.Context, timelines []*timeline, rec *ingest.Recording) error {
	byPID := map[int64][]*timeline{}
	for _, t := range timelines {
		if t.windows != nil {
			t.boundByStart()
			byPID[t.space.PID] = append(byPID[t.space.PID], t)
		}
	}
	if len(byPID) == 0 {
		return nil
	}
	err := eachHit(ctx, rec, func(pid int64) bool { return byPID[pid] != nil }, func(pid int64, h hit) {
		for _, t := range byPID[pid] {
			if t.space.existsAt(h.time) {
				t.boundBySample(h.pc, h.time)
			}
		}
	})
	for _, t := range timelines {
		if t.windows != nil {
			t.spread()
			t.boundByMemory()
		}
	}
	return err
}

func (t *timeline) boundByStart() {
	start := t.space.start()
	if m := t.space.dumpMapping(t.sideFile); m != nil {
		start = max(start, m.Life.From)
	}
	if wasObserved(start) {
		t.windows[0].earliest = float64(start)
		t.spread()
	}
}

// boundBySample ignores a sample that comes too early to be in announced code, and those in mapped
// files, whose code runs long before it is announced.
func (t *timeline) boundBySample(pc uint64, time int64) {
	_, i := t.overlaps.Around(pc, 0)
	if i == overlap.None {
		return
	}
	w, latest := &t.windows[i], float64(time)
	if w.earliest <= latest && latest < w.latest && t.fileMapping(i) == nil {
		w.latest = latest
	}
}

func (t *timeline) boundByMemory() {
	for i := range t.windows {
		w, m := &t.windows[i], t.space.firstMapping(t.code[i].Start)
		if m != nil && wasObserved(m.Life.From) && float64(m.Life.From) <= w.latest {
			w.earliest = max(w.earliest, float64(m.Life.From))
		}
	}
	t.spread()
}

// spread narrows each window by its neighbours', forward and then back.
func (t *timeline) spread() {
	least, most := t.clock.rates()
	narrow := func(to, from int) {
		steps := float64(t.code[to].Life.From - t.code[from].Life.From)
		w, by := &t.windows[to], t.windows[from]
		w.earliest = max(w.earliest, by.earliest+min(steps*least, steps*most))
		w.latest = min(w.latest, by.latest+max(steps*least, steps*most))
	}
	for i := 1; i < len(t.windows); i++ {
		narrow(i, i-1)
	}
	for i := len(t.windows) - 1; i > 0; i-- {
		narrow(i-1, i)
	}
}

// clockWarning tells the user how well the clocks could be aligned.
func (t *timeline) clockWarning() string {
	widths := make([]float64, len(t.windows))
	for i, w := range t.windows {
		widths[i] = w.latest - w.earliest
	}
	slices.Sort(widths)
	known := "the data does not bound the difference"
	if median := widths[len(widths)/2]; !math.IsInf(median, 0) {
		known = fmt.Sprintf("the data dates a typical load to within %v", time.Duration(median).Round(time.Microsecond))
	}
	remedy := map[clock]string{monotonic: "-k mono", realtime: "-k realtime", ticks: "no -k"}[t.clock]
	return fmt.Sprintf("its clock is not the recording's (record with %s): %s, and a reused address is %s while in doubt", remedy, known, ambiguous)
}
