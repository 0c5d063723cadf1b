// Package forktree follows forks and execs, to say which address space a pid meant at a time and
// which other it began as a copy of.
package forktree

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// Fork is a call of fork, clone or exec.
type Fork struct {
	Time, PID, ParentPID int64
	Exec                 bool
}

// Space is an address space: a process from its fork or exec until the next one of its pid.
type Space struct {
	// Number is the space's place in [Tree.Spaces].
	Number int
	PID    int64
	// From is the least int64 if the space is older than the recording, and Until the greatest if
	// it outlives it.
	From, Until int64
	// Parent is the space that this one began as a copy of, or nil.
	Parent *Space
}

// Tree holds the address spaces of a recording.
type Tree struct {
	// Spaces has each parent before its children.
	Spaces []*Space
	byPID  map[int64][]*Space
}

// New follows count forks, which may come in any order. A negative pid is no process's.
func New(count int, forkAt func(int) Fork) *Tree {
	var forks []Fork
	for i := range count {
		f := forkAt(i)
		if isThread := f.PID == f.ParentPID && !f.Exec; !isThread && f.PID >= 0 {
			forks = append(forks, f)
		}
	}
	slices.SortStableFunc(forks, func(a, b Fork) int { return cmp.Compare(a.Time, b.Time) })
	t := &Tree{byPID: map[int64][]*Space{}}
	for _, f := range forks {
		var parent *Space
		if !f.Exec && f.ParentPID >= 0 {
			parent = t.At(f.ParentPID, f.Time)
		}
		history := t.byPID[f.PID]
		if len(history) > 0 {
			history[len(history)-1].Until = f.Time
		}
		t.byPID[f.PID] = append(history, t.add(Space{PID: f.PID, From: f.Time, Until: math.MaxInt64, Parent: parent}))
	}
	return t
}

func (t *Tree) add(s Space) *Space {
	s.Number = len(t.Spaces)
	t.Spaces = append(t.Spaces, &s)
	return &s
}

// At returns the space that a pid had at a time. No fork shows one that is older than the recording,
// so the first question about it adds it to the tree.
func (t *Tree) At(pid, time int64) *Space {
	history := t.byPID[pid]
	if n := sort.Search(len(history), func(i int) bool { return history[i].From > time }); n > 0 {
		return history[n-1]
	}
	first := t.add(Space{PID: pid, From: math.MinInt64, Until: math.MaxInt64})
	if len(history) > 0 {
		first.Until = history[0].From
	}
	t.byPID[pid] = slices.Insert(history, 0, first)
	return first
}

// History returns the spaces of a pid in order of time.
func (t *Tree) History(pid int64) []*Space { return t.byPID[pid] }

// PIDs returns the number of pids that have a space.
func (t *Tree) PIDs() int { return len(t.byPID) }
