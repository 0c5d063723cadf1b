package codeindex

import (
	"cmp"
	"slices"
	"sort"
)

type threadID struct{ pid, tid int64 }

// threadNames holds each thread's names in order of time.
type threadNames map[threadID][]ThreadName

func newThreadNames(log *Log) threadNames {
	names := threadNames{}
	add := func(n ThreadName) {
		id := threadID{n.PID, n.TID}
		names[id] = append(names[id], n)
	}
	renames := slices.SortedStableFunc(slices.Values(log.Names), func(a, b ThreadName) int {
		return cmp.Compare(a.Time, b.Time)
	})
	forks := slices.SortedStableFunc(slices.Values(log.Forks), func(a, b Fork) int { return cmp.Compare(a.Time, b.Time) })
	for _, fork := range forks {
		for ; len(renames) > 0 && renames[0].Time <= fork.Time; renames = renames[1:] {
			add(renames[0])
		}
		_, named := names.at(threadID{fork.PID, fork.TID}, fork.Time)
		if !fork.Exec && named.From != fork.Time {
			inherited, _ := names.at(threadID{fork.ParentPID, fork.ParentTID}, fork.Time)
			add(ThreadName{fork.Time, fork.PID, fork.TID, inherited})
		}
	}
	for _, rename := range renames {
		add(rename)
	}
	return names
}

// at returns a thread's name at a time, and how long it had that name.
func (t threadNames) at(id threadID, time int64) (name string, holds Span) {
	history, holds := t[id], Always
	next := sort.Search(len(history), func(i int) bool { return history[i].Time > time })
	if next < len(history) {
		holds.Until = history[next].Time
	}
	if next > 0 {
		name, holds.From = history[next-1].Name, history[next-1].Time
	}
	return name, holds
}
