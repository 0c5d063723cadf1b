package jit

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
)

// Some runtimes write a perf map beside the jitdump. Where records of the jitdump are lost, the map
// still says what code there was, though not when:
//
//	jitdump   a at 0x10, b at 0x20, then cut off
//	perf map  a at 0x10, b at 0x20, c at 0x20, d at 0x30
//
// Here a keeps its times, and d is named from the map alone. 0x20 holds b up to the cut, and is
// "[ambiguous] b | c" from then on.

// unannounced returns the entries of a perf map that no load of a jitdump accounts for.
func unannounced(entries, loads []codeindex.Code) []codeindex.Code {
	type key struct {
		start, size uint64
		name        string
	}
	byName, byPlace := map[key]int{}, map[key]int{}
	for i := range loads {
		byName[key{loads[i].Start, loads[i].Size, loads[i].Name}]++
		byPlace[key{start: loads[i].Start, size: loads[i].Size}]++
	}
	takeOne := func(counts map[key]int, k key) bool {
		counts[k]--
		return counts[k] >= 0
	}
	entries = slices.DeleteFunc(entries, func(e codeindex.Code) bool {
		return takeOne(byName, key{e.Start, e.Size, e.Name}) && takeOne(byPlace, key{start: e.Start, size: e.Size})
	})
	// A runtime need not spell a name alike in both files.
	return slices.DeleteFunc(entries, func(e codeindex.Code) bool { return takeOne(byPlace, key{start: e.Start, size: e.Size}) })
}

// dateUntimed adds code that has no times to code that has, if any. It begins when its memory was
// mapped, so that it does not name a library that has the address before or after. Code that
// overlaps begins together, which makes it ambiguous.
func (t *timeline) dateUntimed(timed, untimed []codeindex.Code) []codeindex.Code {
	if len(untimed) == 0 {
		return timed
	}
	lostFrom := t.lostFrom()
	var all []*codeindex.Code
	isTimed := map[*codeindex.Code]bool{}
	for i := range timed {
		all, isTimed[&timed[i]] = append(all, &timed[i]), true
	}
	for i := range untimed {
		all = append(all, &untimed[i])
	}
	added := make([]codeindex.Code, 0, len(untimed))
	for cluster := range clusters(all) {
		from, timedCount := int64(math.MaxInt64), 0
		for _, code := range cluster {
			from = min(from, t.origin(code.Start))
			if isTimed[code] {
				timedCount++
			}
		}
		switch {
		case timedCount == len(cluster):
			continue
		case timedCount > 0 && t.flaw == "":
			// A jitdump that has lost nothing knows better.
			continue
		case timedCount > 0:
			from = max(from, lostFrom)
		}
		// All that is still alive begins anew, together. What was to begin later gives up its own life.
		for _, code := range cluster {
			if code.Life.Until <= from {
				continue
			}
			rival := *code
			rival.PID, rival.Life.From = t.space.PID, from
			added = append(added, rival)
			if code.Life.From >= from {
				code.Life.Until = code.Life.From
			}
		}
	}
	timed = slices.DeleteFunc(timed, func(code codeindex.Code) bool { return code.Life.From == code.Life.Until })
	return append(timed, added...)
}

// lostFrom returns the time from which loads may be missing from a jitdump.
func (t *timeline) lostFrom() int64 {
	if t.wholeLoads == 0 || t.overlaps == nil {
		return t.space.start()
	}
	earliest, _ := t.stamped(t.wholeLoads - 1)
	return earliest
}

// clusters sorts code by address, and yields each run of it that is connected by overlaps.
func clusters(code []*codeindex.Code) iter.Seq[[]*codeindex.Code] {
	slices.SortStableFunc(code, func(a, b *codeindex.Code) int { return cmp.Compare(a.Start, b.Start) })
	return func(yield func([]*codeindex.Code) bool) {
		for len(code) > 0 {
			n, end := 1, code[0].Start+code[0].Size
			for ; n < len(code) && code[n].Start < end; n++ {
				end = max(end, code[n].Start+code[n].Size)
			}
			if !yield(code[:n]) {
				return
			}
			code = code[n:]
		}
	}
}
