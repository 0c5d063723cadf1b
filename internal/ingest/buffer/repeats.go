package buffer

import (
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
)

// JoinRepeats makes one of the records that describe the same code or mapping. A VM often writes code
// when it is compiled, and again when it is freed or when a new file of a series begins.
func JoinRepeats(log *codeindex.Log) {
	log.Code = joinRepeats(log.Code, addToCode, func(c *codeindex.Code) (occupant, *codeindex.Span) {
		return occupant{c.Name, c.Start, c.Size, 0, c.PID}, &c.Life
	})
	isEnded := func(m codeindex.Mapping) bool { return m.Life.Until != codeindex.Always.Until }
	if slices.ContainsFunc(log.Mappings, isEnded) { // else the later of two simply counts
		log.Mappings = joinRepeats(log.Mappings, addToMapping, func(m *codeindex.Mapping) (occupant, *codeindex.Span) {
			return occupant{m.Path, m.Start, m.Size, m.Offset, m.PID}, &m.Life
		})
	}
}

// occupant is what two records must share to describe the same thing.
type occupant struct {
	name                string
	start, size, offset uint64
	pid                 int64
}

// joinRepeats works in place, and keeps the order of the records that remain.
func joinRepeats[T any](records []T, add func(to, from *T), describe func(*T) (occupant, *codeindex.Span)) []T {
	lifeOf := func(i int) *codeindex.Span {
		_, life := describe(&records[i])
		return life
	}
	first := make(map[occupant]int, len(records))
	repeated := map[int][]int{}
	for i := range records {
		key, _ := describe(&records[i])
		if earlier, ok := first[key]; ok {
			repeated[earlier] = append(repeated[earlier], i)
		} else {
			first[key] = i
		}
	}
	isJoined := make([]bool, len(records))
	for earliest, later := range repeated {
		group := append([]int{earliest}, later...)
		// A record that gives only its end is sorted in there, behind the life that it ends.
		slices.SortStableFunc(group, func(a, b int) int {
			return cmp.Or(cmp.Compare(placeInTime(*lifeOf(a)), placeInTime(*lifeOf(b))), cmp.Compare(lifeOf(a).From, lifeOf(b).From))
		})
		current := group[0]
		for _, i := range group[1:] {
			life, next := lifeOf(current), lifeOf(i)
			if !continues(*life, *next) {
				current = i
				continue
			}
			life.Until = min(life.Until, next.Until)
			add(&records[current], &records[i])
			isJoined[i] = true
		}
	}
	kept := records[:0]
	for i := range records {
		if !isJoined[i] {
			kept = append(kept, records[i])
		}
	}
	return kept
}

// givesOnlyEnd reports whether a record has a "freed_at" but no "compiled_at".
func givesOnlyEnd(life codeindex.Span) bool {
	return life.From == codeindex.Always.From && life.Until != codeindex.Always.Until
}

func placeInTime(life codeindex.Span) int64 {
	if givesOnlyEnd(life) {
		return life.Until
	}
	return life.From
}

// continues reports whether the next record tells more of a life, and not of a new one.
func continues(life, next codeindex.Span) bool {
	if givesOnlyEnd(next) {
		return life.Until >= next.Until
	}
	return life.From == next.From
}

func addToCode(to, from *codeindex.Code) {
	to.SystemName, to.Tier = cmp.Or(from.SystemName, to.SystemName), cmp.Or(from.Tier, to.Tier)
	to.File, to.Line, to.Kind = cmp.Or(from.File, to.File), cmp.Or(from.Line, to.Line), cmp.Or(from.Kind, to.Kind)
	to.Bytes, to.Lines, to.Inlines = longer(to.Bytes, from.Bytes), longer(to.Lines, from.Lines), longer(to.Inlines, from.Inlines)
	if len(from.EHFrame) > 0 {
		to.EHFrame, to.EHFrameOffset = from.EHFrame, from.EHFrameOffset
	}
}

func addToMapping(to, from *codeindex.Mapping) { to.BuildID = cmp.Or(from.BuildID, to.BuildID) }

func longer[T any](a, b []T) []T {
	if len(b) >= len(a) {
		return b
	}
	return a
}
