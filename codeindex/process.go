package codeindex

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync"

	"github.com/stackmend/stackmend/internal/memo"
)

// Process is one address space: what a pid meant between a fork or exec and the next.
type Process struct {
	id             uint32
	life           Span
	code, mappings timeline
	// parent's tenants, as they were at forkedAt, are this process's too.
	parent   *Process
	forkedAt int64
	// shared holds what all processes have. It is nil in that process itself.
	shared *Process
	built  sync.Once
}

// ID numbers the processes of an index.
func (p *Process) ID() uint32 { return p.id }

// layers yields the processes whose tenants p has, each with the last time that counts of it.
func (p *Process) layers() iter.Seq2[*Process, int64] {
	return func(yield func(*Process, int64) bool) {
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

func (p *Process) indexed() *Process {
	p.built.Do(func() {
		p.code.build()
		p.mappings.build()
	})
	return p
}

// processes holds each pid's address spaces in order of time. The first has no beginning.
type processes struct {
	byPID  map[int64][]*Process
	shared *Process
}

func newProcesses(log *Log) processes {
	ps := processes{map[int64][]*Process{}, &Process{life: Always}}
	var forked []*Process
	for _, fork := range forksByTime(log) {
		if fork.PID == EveryProcess || fork.PID == fork.ParentPID && !fork.Exec {
			continue
		}
		p := &Process{life: Span{fork.Time, Always.Until}, shared: ps.shared}
		if !fork.Exec && fork.ParentPID != EveryProcess {
			p.parent, p.forkedAt = processAt(ps.history(fork.ParentPID), fork.Time), fork.Time
			forked = append(forked, p)
		}
		history := ps.history(fork.PID)
		history[len(history)-1].life.Until = fork.Time
		ps.byPID[fork.PID] = append(history, p)
	}
	for i, c := range log.Code {
		for _, p := range ps.owners(c.PID, c.Life, c.Size) {
			p.code.tenants = memo.Append(p.code.tenants, newTenant(c.Start, c.Size, c.Life, i))
		}
	}
	for i, m := range log.Mappings {
		for _, p := range ps.owners(m.PID, m.Life, m.Size) {
			p.mappings.tenants = append(p.mappings.tenants, newTenant(m.Start, m.Size, m.Life, i))
		}
	}
	var count uint32
	for _, history := range ps.byPID {
		for _, p := range history {
			count++
			p.id = count
		}
	}
	// Skip ancestors that add nothing, or a long line of forks would make every look-up long.
	for _, p := range forked {
		if parent := p.parent; len(parent.code.tenants)+len(parent.mappings.tenants) == 0 {
			p.parent, p.forkedAt = parent.parent, parent.forkedAt
		}
	}
	return ps
}

func forksByTime(log *Log) []Fork {
	return slices.SortedStableFunc(slices.Values(log.Forks), func(a, b Fork) int { return cmp.Compare(a.Time, b.Time) })
}

// history returns a pid's address spaces, creating the first.
func (ps processes) history(pid int64) []*Process {
	if ps.byPID[pid] == nil {
		ps.byPID[pid] = []*Process{{life: Always, shared: ps.shared}}
	}
	return ps.byPID[pid]
}

// owners returns the processes that a tenant belongs to.
func (ps processes) owners(pid int64, life Span, size uint64) []*Process {
	switch {
	case size == 0:
		return nil
	case pid == EveryProcess:
		return []*Process{ps.shared}
	case life.From == Always.From:
		return ps.history(pid)
	}
	return []*Process{processAt(ps.history(pid), life.From)}
}

// at returns the process of a sample. A sample with no pid can only mean an input's sole process.
func (ps processes) at(pid, time int64) *Process {
	history := ps.byPID[pid]
	if pid == EveryProcess && len(ps.byPID) == 1 {
		for _, history = range ps.byPID {
			break
		}
	}
	if history == nil {
		return ps.shared
	}
	return processAt(history, time)
}

func processAt(history []*Process, time int64) *Process {
	return history[sort.Search(len(history), func(i int) bool { return history[i].life.From > time })-1]
}
