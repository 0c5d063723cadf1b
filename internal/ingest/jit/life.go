package jit

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/overlap"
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
	// overlaps indexes the code. It is nil if the file or the recording has no times.
	overlaps *overlap.Index
	// windows has one entry per code object, or is nil if the stamps are times already.
	windows []window
	// lateness has one entry per code object, or is nil.
	lateness []time.Duration
	// wholeLoads counts the loads before the file's flaw.
	wholeLoads int
	// filler is the code that only the perf map at fillerPath has.
	filler     []codeindex.Code
	fillerPath string
}

func newTimeline(c claim, rec *ingest.Recording) *timeline {
	t := &timeline{claim: c}
	if t.clock == untimed || rec.Source.Clock == samples.FileOrder || len(t.code) == 0 {
		return t
	}
	t.overlaps = overlap.New(len(t.code), t.addresses)
	t.wholeLoads = sort.Search(len(t.code), func(i int) bool { return t.code[i].Life.From > t.wholeUntil })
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

func (t *timeline) addresses(i int) overlap.Range { return overlap.Of(t.code[i].Start, t.code[i].Size) }

// warnings says what the user should know of the file.
func (t *timeline) warnings() (warnings []string) {
	switch {
	case t.flaw == "":
	case t.kind == perfMap:
		warnings = append(warnings, t.flaw)
	case t.fillerPath != "":
		warnings = append(warnings, fmt.Sprintf("%s; its whole records are used, and %s names the rest", t.flaw, t.fillerPath))
	default:
		warnings = append(warnings, t.flaw+"; its whole records are used")
	}
	if t.windows != nil {
		warnings = append(warnings, t.clockWarning())
	}
	return warnings
}

// appendCode appends the code with its process and its life.
func (t *timeline) appendCode(log []codeindex.Code) []codeindex.Code {
	var code []codeindex.Code
	if t.overlaps != nil {
		code = t.dateUntimed(t.dateLoads(), t.filler)
	} else {
		for i := range t.code {
			t.code[i].Life = codeindex.Always
		}
		code = t.dateUntimed(nil, append(t.code, t.filler...))
	}
	if len(log) == 0 {
		return code
	}
	return append(log, code...)
}

// dateLoads returns the loads, and placeholders for the times when an address is in doubt.
func (t *timeline) dateLoads() []codeindex.Code {
	dated := make([]codeindex.Code, 0, len(t.code))
	for i, code := range t.code {
		code.PID = t.space.PID
		possible, certain := t.arrival(i)
		if possible < certain {
			life := codeindex.Span{From: possible, Until: certain}
			dated = append(dated, codeindex.Code{Name: ambiguous, Start: code.Start, Size: code.Size, PID: code.PID, Life: life})
		}
		code.Life.From = certain
		if t.windows != nil {
			code.Life.Until = math.MaxInt64
		}
		// Code that may be overwritten before it has surely arrived is never certain.
		if next := t.overlaps.Next(t.addresses(i), i+1); next != overlap.None {
			overwritten, _ := t.arrival(next)
			code.Life.Until = min(code.Life.Until, overwritten)
		}
		if code.Life.From < code.Life.Until && t.space.existsAt(certain) {
			dated = append(dated, code)
		}
	}
	return dated
}

// stamped returns the earliest and the latest time at which a load can have been stamped.
func (t *timeline) stamped(i int) (earliest, latest int64) {
	if t.windows != nil {
		return toTime(t.windows[i].earliest), toTime(t.windows[i].latest)
	}
	return t.code[i].Life.From, t.code[i].Life.From
}

// arrival returns from when a load's code may be at its address, and from when a sample there can
// be in no earlier code.
func (t *timeline) arrival(i int) (possible, certain int64) {
	var lateness time.Duration
	if t.lateness != nil {
		lateness = t.lateness[i]
	}
	possible, certain = t.stamped(i)
	switch isReuse := t.overlaps.Next(t.addresses(i), 0) < i; {
	case isReuse:
		possible = t.before(possible, lateness)
		return possible, max(possible, certain)
	case t.fileMapping(i) != nil:
		possible = t.origin(t.code[i].Start)
	default:
		possible = t.before(possible, max(lateness, preemption))
	}
	return possible, possible
}

// before goes back in time, but not beyond the start of the address space.
func (t *timeline) before(from int64, by time.Duration) int64 {
	return max(max(from, math.MinInt64+int64(by))-int64(by), t.space.start())
}

// origin returns since when the memory at an address was there.
func (t *timeline) origin(address uint64) int64 {
	if m := t.space.firstMapping(address); m != nil {
		return max(m.Life.From, t.space.start())
	}
	return t.space.start()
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
