package buffer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/stackmend/stackmend/codeindex"
)

// ApplyMoves turns a log's moves and frees into the lives of its code, which is all that the code index
// reads. It returns a warning if some of them found no code.
func ApplyMoves(log *codeindex.Log) (warnings []string) {
	if len(log.Moves) == 0 {
		return nil
	}
	h := codeHeap{code: slices.Clone(log.Code), at: map[uint64]map[int64][]int{}}
	unborn := make([]int, len(h.code))
	for i := range unborn {
		unborn[i] = i
	}
	slices.SortStableFunc(unborn, func(a, b int) int { return cmp.Compare(h.code[a].Life.From, h.code[b].Life.From) })
	var strays []codeindex.Move
	for _, move := range distinctInTime(log.Moves) {
		for len(unborn) > 0 && h.code[unborn[0]].Life.From <= move.Time {
			h.place(unborn[0])
			unborn = unborn[1:]
		}
		if !h.apply(move) {
			strays = append(strays, move)
		}
	}
	log.Code, log.Moves = h.code, nil
	JoinRepeats(log)
	if len(strays) == 0 {
		return nil
	}
	return []string{fmt.Sprintf(`no code starts where %d of the "move" and "free" records say; the first has "start" %#x and "time" %d`,
		len(strays), strays[0].Start, strays[0].Time)}
}

// distinctInTime sorts moves, and drops those that several buffers of a series repeat.
func distinctInTime(moves []codeindex.Move) []codeindex.Move {
	seen := make(map[codeindex.Move]bool, len(moves))
	var distinct []codeindex.Move
	for _, move := range moves {
		if !seen[move] {
			seen[move] = true
			distinct = append(distinct, move)
		}
	}
	slices.SortStableFunc(distinct, func(a, b codeindex.Move) int { return cmp.Compare(a.Time, b.Time) })
	return distinct
}

// codeHeap replays what a VM did with its code.
type codeHeap struct {
	code []codeindex.Code
	// at lists, by start and pid, the code that has been placed there, oldest first.
	at map[uint64]map[int64][]int
}

func (h *codeHeap) place(i int) {
	c := &h.code[i]
	if h.at[c.Start] == nil {
		h.at[c.Start] = map[int64][]int{}
	}
	h.at[c.Start][c.PID] = append(h.at[c.Start][c.PID], i)
}

// apply reports whether the move found any code.
func (h *codeHeap) apply(move codeindex.Move) (found bool) {
	byPID := h.at[move.Start]
	pids := []int64{move.PID, codeindex.EveryProcess}
	if move.PID == codeindex.EveryProcess {
		pids = slices.Sorted(maps.Keys(byPID))
	}
	for _, pid := range pids {
		leaving, staying := h.split(byPID[pid], move.Time)
		if len(leaving) == 0 {
			continue
		}
		found = true
		byPID[pid] = staying
		for _, i := range leaving {
			h.end(i, move)
		}
	}
	if !found && !move.Free {
		// Whatever has arrived there, the old code is gone and must not lend it its name.
		h.arrive(codeindex.Code{Name: "[unknown]", Size: 1, PID: move.PID, Life: codeindex.Always}, move)
	}
	return found
}

// split finds the code that a move means among all that was placed at its start. A compacting
// collector moves many objects at one time, each into the place of another. So that is the youngest code
// from before the move, and only failing that what has just arrived.
func (h *codeHeap) split(placed []int, time int64) (leaving, staying []int) {
	bornFrom := func(time int64) int {
		return sort.Search(len(placed), func(i int) bool { return h.code[placed[i]].Life.From >= time })
	}
	now := bornFrom(time)
	if now == 0 {
		return placed, nil
	}
	youngest := h.code[placed[now-1]].Life
	if youngest.Until < time && now < len(placed) {
		return placed[now:], nil
	}
	return placed[bornFrom(youngest.From):now], placed[now:]
}

func (h *codeHeap) end(i int, move codeindex.Move) {
	old := h.code[i]
	h.code[i].Life.Until = min(old.Life.Until, move.Time)
	if !move.Free {
		h.arrive(old, move)
	}
}

func (h *codeHeap) arrive(code codeindex.Code, move codeindex.Move) {
	if code.Life.Until <= move.Time {
		code.Life.Until = codeindex.Always.Until
	}
	code.Start, code.Life.From = move.To, move.Time
	h.code = append(h.code, code)
	h.place(len(h.code) - 1)
}
