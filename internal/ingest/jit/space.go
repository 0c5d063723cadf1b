package jit

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
)

// space is an address space: a process from its fork or exec to the next one of that pid.
type space struct {
	pid  int64
	life codeindex.Span
	// parent is the space that this one began as a copy of, or nil.
	parent *space
	// mappings are the space's own: the anonymous ones and then the files, each in order of time.
	// dumps are those of jitdumps.
	mappings, dumps []*codeindex.Mapping
	mapsAnonymous   bool
	// source is the best side file that was taken for the space.
	source source

	layout *cover
}

// source ranks side files, worst first.
type source int

const (
	noSource source = iota
	foundMap
	foundDump
	givenMap
	givenDump
)

// spaces are the address spaces of a recording.
type spaces struct {
	// all and each list in byPID are in order of time.
	all   []*space
	byPID map[int64][]*space
}

func spacesOf(log *codeindex.Log) *spaces {
	ss := &spaces{byPID: map[int64][]*space{}}
	forks := slices.DeleteFunc(slices.Clone(log.Forks), func(f codeindex.Fork) bool { return f.PID == f.ParentPID && !f.Exec })
	slices.SortStableFunc(forks, func(a, b codeindex.Fork) int { return cmp.Compare(a.Time, b.Time) })
	for _, fork := range forks {
		s := &space{pid: fork.PID, life: codeindex.Span{From: fork.Time, Until: math.MaxInt64}}
		if !fork.Exec {
			s.parent = ss.at(fork.ParentPID, fork.Time)
		}
		if earlier := ss.byPID[s.pid]; len(earlier) > 0 {
			earlier[len(earlier)-1].life.Until = fork.Time
		}
		ss.all, ss.byPID[s.pid] = append(ss.all, s), append(ss.byPID[s.pid], s)
	}
	for i := range log.Mappings {
		if m := &log.Mappings[i]; !m.Kernel && m.PID != codeindex.EveryProcess {
			s := ss.at(m.PID, m.Life.From)
			s.mappings = append(s.mappings, m)
		}
	}
	slices.SortStableFunc(ss.all, func(a, b *space) int { return cmp.Compare(a.life.From, b.life.From) })
	for _, s := range ss.all {
		s.arrangeMappings()
	}
	return ss
}

func (s *space) arrangeMappings() {
	slices.SortStableFunc(s.mappings, func(a, b *codeindex.Mapping) int { return cmp.Compare(a.Life.From, b.Life.From) })
	var anonymous, files []*codeindex.Mapping
	for _, m := range s.mappings {
		if !m.HasFile() {
			anonymous = append(anonymous, m)
			continue
		}
		if files = append(files, m); IsDump(livePath(m)) {
			s.dumps = append(s.dumps, m)
		}
	}
	s.mappings, s.mapsAnonymous = append(anonymous, files...), len(anonymous) > 0
}

// at returns the space that a pid had at a time. One that began before the recording is made here.
func (ss *spaces) at(pid, time int64) *space {
	// Code with no beginning at all would belong to the later spaces of the pid too.
	const longAgo = math.MinInt64 + 1
	list, time := ss.byPID[pid], max(time, longAgo)
	if n := sort.Search(len(list), func(i int) bool { return list[i].life.From > time }); n > 0 {
		return list[n-1]
	}
	first := &space{pid: pid, life: codeindex.Span{From: longAgo, Until: math.MaxInt64}}
	if len(list) > 0 {
		first.life.Until = list[0].life.From
	}
	ss.all, ss.byPID[pid] = append(ss.all, first), slices.Insert(list, 0, first)
	return first
}

// childOf returns the space of a pid that was forked from parent, or nil.
func (ss *spaces) childOf(parent *space, pid int64) *space {
	if pid == parent.pid {
		return nil
	}
	for _, s := range ss.byPID[pid] {
		for ancestor := range s.lineage {
			if ancestor == parent {
				return s
			}
		}
	}
	return nil
}

// lineage yields the space and then those whose memory it inherited, as far as is worth a look.
func (s *space) lineage(yield func(*space) bool) {
	const generations = 16
	for n := 0; s != nil && n < generations && yield(s); n++ {
		s = s.parent
	}
}

// firstMapping returns the earliest anonymous mapping of an address or, if there never was one,
// the earliest of a file. It looks in the space and then in its ancestors, and may return nil.
func (s *space) firstMapping(address uint64) *codeindex.Mapping {
	for s := range s.lineage {
		if s.layout == nil {
			s.layout = newCover(len(s.mappings), func(i int) (uint64, uint64) { return s.mappings[i].Start, s.mappings[i].Size })
		}
		if i, ok := s.layout.firstAt(address); ok {
			return s.mappings[i]
		}
	}
	return nil
}

func (s *space) hasAnonymous() bool {
	for s := range s.lineage {
		if s.mapsAnonymous {
			return true
		}
	}
	return false
}

// wasObserved tells the time of an event from the time that a recorder gives to what it found
// already in place.
func wasObserved(time int64) bool { return time > 0 }

// livePath returns a mapping's path as it was while the file existed.
func livePath(m *codeindex.Mapping) string { return strings.TrimSuffix(m.Path, " (deleted)") }
