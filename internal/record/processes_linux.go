package record

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/pointers"
	"github.com/stackmend/stackmend/internal/ingest/jit"
)

// mostForebears keeps a long line of forks from growing without bound.
const mostForebears = 8

// process is one address space: what a pid means from a fork or exec until the next, or its exit.
type process struct {
	pid     int64
	threads map[int64]bool
	// forebears are the processes whose memory it has inherited.
	forebears []int64
	// code is where its mappings are, inherited ones included.
	code     pointers.Code
	mappings []codeindex.Mapping
	// seen gathers the code addresses that its samples hold, and says which were a sample's pc.
	seen map[uint64]bool
	// salt tells its addresses from the same ones of other processes.
	salt uint64

	// own is what it has done itself. Finding a runtime's jitdump or perf map takes that.
	own codeindex.Log
	// anonymous is the memory that it can generate code in, and copy has some of that code.
	anonymous pointers.Code
	copy      codeCopy
	// isRuntime is set once it shows a sign of generating code.
	isRuntime bool

	// checkedAt is when its mappings were last compared with those in /proc, and lostThen how many
	// records of any process's had been lost by that time.
	checkedAt, lostThen int64
}

func (p *process) add(m codeindex.Mapping) {
	p.code.Add(m.Start, m.Size)
	p.mappings = append(p.mappings, m)
	if !m.HasFile() {
		p.anonymous.Add(m.Start, m.Size)
	}
	p.isRuntime = p.isRuntime || !m.HasFile() || jit.IsDump(m.Path)
}

// processes follows the recorded processes. It forgets those that have ended, unless their
// generated code is still to be named, so a long recording takes no more memory than a short one.
type processes struct {
	live map[int64]*process
	// runtimes are those that have ended and are not forgotten.
	runtimes []*process
	binaries *binaries
	// endedThreads counts all threads that have.
	endedThreads int64
}

// of returns a pid's process, beginning one if need be.
func (ps *processes) of(pid int64) *process {
	p := ps.live[pid]
	if p == nil {
		p = &process{pid: pid, threads: map[int64]bool{pid: true}, seen: map[uint64]bool{}, salt: rand.Uint64()}
		ps.live[pid] = p
	}
	return p
}

func (ps *processes) addMapping(m *codeindex.Mapping) {
	ps.binaries.hold(m)
	p := ps.of(m.PID)
	// A JIT that keeps its code from being writable maps the same memory over and over.
	if !m.HasFile() && p.anonymous.Contains(m.Start+1) && p.anonymous.Contains(m.Start+m.Size-1) {
		p.code.Add(m.Start, m.Size)
		p.anonymous.Add(m.Start, m.Size)
		return
	}
	p.add(*m)
	p.own.Mappings = append(p.own.Mappings, *m)
}

func (ps *processes) fork(f codeindex.Fork) {
	if f.PID == f.ParentPID && !f.Exec {
		ps.of(f.PID).threads[f.TID] = true
		return
	}
	ps.retire(f.PID)
	child := ps.of(f.PID)
	child.own.Forks = []codeindex.Fork{f}
	if parent := ps.live[f.ParentPID]; parent != nil && !f.Exec {
		child.forebears = append([]int64{parent.pid}, parent.forebears[:min(len(parent.forebears), mostForebears)]...)
		for _, m := range parent.mappings {
			child.add(m)
		}
	}
}

// exit notes the end of a thread, and reports whether that was its process's last.
func (ps *processes) exit(pid, tid int64) (wasLast bool) {
	ps.endedThreads++
	p := ps.of(pid)
	delete(p.threads, tid)
	if len(p.threads) > 0 {
		return false
	}
	ps.retire(pid)
	return true
}

func (ps *processes) retire(pid int64) {
	p := ps.live[pid]
	if p == nil {
		return
	}
	delete(ps.live, pid)
	seen := sortedAddresses(p.seen)
	for i, m := range p.mappings {
		if len(seen.within(m.Start, m.Size)) > 0 {
			ps.binaries.noteSampled(&p.mappings[i])
		}
	}
	if p.isRuntime && len(p.seen)+len(p.own.Mappings) > 0 {
		p.mappings = nil
		ps.runtimes = append(ps.runtimes, p)
	}
}

func (ps *processes) retireAll() {
	for _, pid := range slices.Sorted(maps.Keys(ps.live)) {
		ps.retire(pid)
	}
}
