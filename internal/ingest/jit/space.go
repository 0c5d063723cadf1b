package jit

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/forktree"
	"github.com/stackmend/stackmend/internal/codeindex/overlap"
)

// space is an address space, with what it mapped and the side files that describe it.
type space struct {
	forktree.Space
	parent *space
	// mappings are the space's own: the anonymous ones and then the files, each in order of time.
	// dumps are those of jitdumps.
	mappings, dumps []*codeindex.Mapping
	mapsAnonymous   bool
	// layout indexes mappings, once an address is looked up.
	layout *overlap.Index

	// hasGivenFile is set if the user named a side file of the space, hasDump and hasMap if one of
	// that kind was taken.
	hasGivenFile, hasDump, hasMap bool
}

// spaces are the address spaces of a recording.
type spaces struct {
	tree *forktree.Tree
	// byNumber is in the order of the tree's spaces, and all in order of time.
	byNumber, all []*space
}

func spacesOf(log *codeindex.Log) *spaces {
	tree := forktree.New(len(log.Forks), func(i int) forktree.Fork {
		f := &log.Forks[i]
		return forktree.Fork{Time: f.Time, PID: f.PID, ParentPID: f.ParentPID, Exec: f.Exec}
	})
	mappings := map[*forktree.Space][]*codeindex.Mapping{}
	for i := range log.Mappings {
		if m := &log.Mappings[i]; !m.Kernel && m.PID != codeindex.EveryProcess && m.Size > 0 {
			owner := tree.At(m.PID, m.Life.From)
			mappings[owner] = append(mappings[owner], m)
		}
	}
	ss := &spaces{tree: tree}
	for _, node := range tree.Spaces {
		s := &space{Space: *node}
		if node.Parent != nil {
			s.parent = ss.byNumber[node.Parent.Number]
		}
		s.setMappings(mappings[node])
		ss.byNumber = append(ss.byNumber, s)
	}
	ss.all = slices.SortedStableFunc(slices.Values(ss.byNumber), func(a, b *space) int { return cmp.Compare(a.From, b.From) })
	return ss
}

func (s *space) setMappings(mappings []*codeindex.Mapping) {
	slices.SortStableFunc(mappings, func(a, b *codeindex.Mapping) int { return cmp.Compare(a.Life.From, b.Life.From) })
	var anonymous, files []*codeindex.Mapping
	for _, m := range mappings {
		if !m.HasFile() {
			anonymous = append(anonymous, m)
			continue
		}
		files = append(files, m)
		if IsDump(livePath(m)) {
			s.dumps = append(s.dumps, m)
		}
	}
	s.mappings, s.mapsAnonymous = append(anonymous, files...), len(anonymous) > 0
}

// ofPID returns the spaces of a pid in order of time.
func (ss *spaces) ofPID(pid int64) (history []*space) {
	for _, node := range ss.tree.History(pid) {
		history = append(history, ss.byNumber[node.Number])
	}
	return history
}

// childOf returns the space of a pid that was forked from parent, or nil.
func (ss *spaces) childOf(parent *space, pid int64) *space {
	if pid == parent.PID {
		return nil
	}
	for _, s := range ss.ofPID(pid) {
		for ancestor := range s.lineage {
			if ancestor == parent {
				return s
			}
		}
	}
	return nil
}

// start returns the earliest time for code of the space. Code with no beginning at all would belong
// to the later spaces of its pid too.
func (s *space) start() int64 { return max(s.From, math.MinInt64+1) }

func (s *space) existsAt(time int64) bool {
	return codeindex.Span{From: s.From, Until: s.Until}.Contains(time)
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
			s.layout = overlap.New(len(s.mappings), func(i int) overlap.Range { return overlap.Of(s.mappings[i].Start, s.mappings[i].Size) })
		}
		if _, first := s.layout.Around(address, 0); first != overlap.None {
			return s.mappings[first]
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
