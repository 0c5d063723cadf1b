package codeindex

import (
	"iter"
	"sync"

	"github.com/stackmend/stackmend/internal/codeindex/forktree"
	"github.com/stackmend/stackmend/internal/memo"
)

// addressSpace is what a pid meant between a fork or exec and the next.
type addressSpace struct {
	id             uint32
	log            *Log
	life           Span
	code, mappings timeline
	// parent's tenants, as they were at forkedAt, are this process's too.
	parent   *addressSpace
	forkedAt int64
	// shared holds what all processes have. It is nil in that process itself.
	shared *addressSpace
	built  sync.Once
}

// layers yields the processes whose tenants p has: itself, its ancestors and the shared one. Each
// comes with the time after which its changes no longer reach p, which for an ancestor is the fork.
func (p *addressSpace) layers() iter.Seq2[*addressSpace, int64] {
	return func(yield func(*addressSpace, int64) bool) {
		for layer, until := p, Always.Until; layer != nil; layer, until = layer.parent, layer.forkedAt {
			if !yield(layer.indexed(), until) {
				return
			}
		}
		if p.shared != nil {
			yield(p.shared.indexed(), Always.Until)
		}
	}
}

func (p *addressSpace) indexed() *addressSpace {
	p.built.Do(func() {
		p.code.build()
		p.mappings.build()
	})
	return p
}

// processes holds the address spaces of an input.
type processes struct {
	tree *forktree.Tree
	// all has one for each space of the tree, in its order.
	all    []*addressSpace
	shared *addressSpace
}

func newProcesses(log *Log) processes {
	ps := processes{shared: &addressSpace{log: log, life: Always}}
	ps.tree = forktree.New(len(log.Forks), func(i int) forktree.Fork {
		f := &log.Forks[i]
		return forktree.Fork{Time: f.Time, PID: f.PID, ParentPID: f.ParentPID, Exec: f.Exec}
	})
	// A sample can come before its pid's first fork.
	for _, s := range ps.tree.Spaces {
		ps.tree.At(s.PID, Always.From)
	}
	ps.catchUp()
	for i := range log.Code {
		c := &log.Code[i]
		for p := range ps.owners(c.PID, c.Life, c.Size) {
			p.code.tenants = memo.Append(p.code.tenants, newTenant(c.Start, c.Size, c.Life, i))
		}
	}
	for i := range log.Mappings {
		m := &log.Mappings[i]
		for p := range ps.owners(m.PID, m.Life, m.Size) {
			p.mappings.tenants = append(p.mappings.tenants, newTenant(m.Start, m.Size, m.Life, i))
		}
	}
	// Skip ancestors that add nothing, or a long line of forks would make every look-up long.
	for _, p := range ps.all {
		if parent := p.parent; parent != nil && len(parent.code.tenants)+len(parent.mappings.tenants) == 0 {
			p.parent, p.forkedAt = parent.parent, parent.forkedAt
		}
	}
	return ps
}

// catchUp makes a process for each space that the tree has gained.
func (ps *processes) catchUp() {
	for _, s := range ps.tree.Spaces[len(ps.all):] {
		p := &addressSpace{id: uint32(s.Number + 1), log: ps.shared.log, life: Span{s.From, s.Until}, shared: ps.shared}
		if s.Parent != nil {
			p.parent, p.forkedAt = ps.all[s.Parent.Number], s.From
		}
		ps.all = append(ps.all, p)
	}
}

// owners yields the processes that a tenant belongs to. One with no beginning is in all of its pid.
func (ps *processes) owners(pid int64, life Span, size uint64) iter.Seq[*addressSpace] {
	return func(yield func(*addressSpace) bool) {
		switch {
		case size == 0:
			return
		case pid == EveryProcess:
			yield(ps.shared)
			return
		}
		spaces := []*forktree.Space{ps.tree.At(pid, life.From)}
		if life.From == Always.From {
			spaces = ps.tree.History(pid)
		}
		ps.catchUp()
		for _, s := range spaces {
			if !yield(ps.all[s.Number]) {
				return
			}
		}
	}
}

// byID is the inverse of [View.ProcessID].
func (ps *processes) byID(id uint32) *addressSpace {
	if id == 0 {
		return ps.shared
	}
	return ps.all[id-1]
}

// at returns the process of a sample. A sample with no pid can only mean an input's sole process.
func (ps *processes) at(pid, time int64) *addressSpace {
	if pid == EveryProcess && ps.tree.PIDs() == 1 {
		pid = ps.tree.Spaces[0].PID
	}
	if len(ps.tree.History(pid)) == 0 {
		return ps.shared
	}
	return ps.all[ps.tree.At(pid, time).Number]
}
