package jit

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// ambiguous names an address while it may hold either the code before a load or the code after.
const ambiguous = "[ambiguous]"

// preemption is how long a thread that made code may wait for the processor before it announces
// it, while others run it.
const preemption = 10 * time.Millisecond

// timeline turns the stamps of a claim's code into lives on the recording's clock.
type timeline struct {
	claim
	// cover is nil if the file or the recording has no times.
	cover *cover
	// windows has one entry per code object, or is nil if the stamps are times already.
	windows []window
	// lateness has one entry per code object, or is nil.
	lateness []time.Duration
}

func newTimeline(c claim, rec *ingest.Recording) *timeline {
	t := &timeline{claim: c}
	t.code = slices.DeleteFunc(t.code, func(code codeindex.Code) bool { return code.Size == 0 })
	if t.clock == untimed || rec.Source.Clock == samples.FileOrder || len(t.code) == 0 {
		return t
	}
	t.cover = newCover(len(t.code), func(i int) (uint64, uint64) { return t.code[i].Start, t.code[i].Size })
	if t.runtime.lateness != nil {
		t.lateness = t.runtime.lateness(t.code)
	}
	switch {
	case t.clock == ticks && rec.TickTime != nil:
		for i := range t.code {
			life := &t.code[i].Life
			life.From = rec.TickTime(uint64(life.From))
			if life.Until != math.MaxInt64 {
				life.Until = rec.TickTime(uint64(life.Until))
			}
		}
	case t.clock != ticks && rec.Source.Clock == "":
		// Whoever gives a jitdump with a buffer that names no clock wrote both on the same one.
	case string(t.clock) != rec.Source.Clock:
		t.windows = slices.Repeat([]window{{math.Inf(-1), math.Inf(1)}}, len(t.code))
	}
	return t
}

// appendCode appends the code, and placeholders for the times when an address is in doubt.
func (t *timeline) appendCode(log []codeindex.Code) []codeindex.Code {
	if t.cover == nil {
		return t.appendUntimed(log)
	}
	log = slices.Grow(log, len(t.code))
	for i, code := range t.code {
		code.PID = t.space.pid
		possible, certain := t.arrival(i)
		if possible < certain {
			life := codeindex.Span{From: possible, Until: certain}
			log = append(log, codeindex.Code{Name: ambiguous, Start: code.Start, Size: code.Size, PID: code.PID, Life: life})
		}
		code.Life.From = certain
		if t.windows != nil {
			code.Life.Until = math.MaxInt64
		}
		// Code that may be overwritten before it has surely arrived is never certain.
		if next := t.cover.next[i]; next != none {
			if overwritten, _ := t.arrival(int(next)); overwritten <= certain {
				continue
			}
		}
		if code.Life.From < code.Life.Until && t.space.life.Contains(certain) {
			log = append(log, code)
		}
	}
	return log
}

// appendUntimed begins code when its memory was mapped, so that it does not name a library that
// has the address before or after. Code that overlaps begins together, which makes it ambiguous.
func (t *timeline) appendUntimed(log []codeindex.Code) []codeindex.Code {
	slices.SortStableFunc(t.code, func(a, b codeindex.Code) int { return cmp.Compare(a.Start, b.Start) })
	for i := 0; i < len(t.code); {
		first, end, life := i, t.code[i].Start+1, codeindex.Span{From: math.MaxInt64, Until: math.MaxInt64}
		for ; i < len(t.code) && t.code[i].Start < end; i++ {
			end, life.From = max(end, t.code[i].Start+t.code[i].Size), min(life.From, t.origin(i))
		}
		for j := first; j < i; j++ {
			t.code[j].PID, t.code[j].Life = t.space.pid, life
		}
	}
	return append(log, t.code...)
}

// arrival returns from when a load's code may be at its address, and from when a sample there can
// be in no earlier code.
func (t *timeline) arrival(i int) (possible, certain int64) {
	var lateness time.Duration
	if t.lateness != nil {
		lateness = t.lateness[i]
	}
	possible, certain = t.code[i].Life.From, t.code[i].Life.From
	if t.windows != nil {
		possible, certain = toTime(t.windows[i].earliest), toTime(t.windows[i].latest)
	}
	switch {
	case !t.cover.isFirst[i]:
		possible = t.before(possible, lateness)
		return possible, max(possible, certain)
	case t.fileMapping(i) != nil:
		possible = t.origin(i)
	default:
		possible = t.before(possible, max(lateness, preemption))
	}
	return possible, possible
}

// before goes back in time, but not beyond the start of the address space.
func (t *timeline) before(from int64, by time.Duration) int64 {
	return max(max(from, math.MinInt64+int64(by))-int64(by), t.space.life.From)
}

// origin returns since when the memory of a code object was there.
func (t *timeline) origin(i int) int64 {
	if m := t.space.firstMapping(t.code[i].Start); m != nil {
		return max(m.Life.From, t.space.life.From)
	}
	return t.space.life.From
}

// fileMapping returns the mapping of the file that code is part of, as V8's builtins are, or nil.
func (t *timeline) fileMapping(i int) *codeindex.Mapping {
	if m := t.space.firstMapping(t.code[i].Start); m != nil && m.HasFile() {
		return m
	}
	return nil
}

func toTime(bound float64) int64 {
	if bound >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(max(bound, math.MinInt64))
}
