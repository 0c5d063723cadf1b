package codeindex_test

import (
	"fmt"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/samples"
	"pgregory.net/rapid"
)

type view struct {
	*codeindex.View
	index *codeindex.Index
}

func viewOf(log *codeindex.Log) view {
	index := codeindex.New(log, &samples.Source{}, objfile.NewLibrary(objfile.Search{}))
	return view{index.View(), index}
}

func since(time int64) codeindex.Span {
	return codeindex.Span{From: time, Until: codeindex.Always.Until}
}

// holder describes what was live at an address: a code object's name, or a path and offset.
func holder(v view, pid, time int64, address uint64) string {
	v.At(pid, time)
	f := v.Frame(samples.Address{Raw: address, Kind: samples.Exact}, samples.Sampled)
	switch region := v.index.RegionOf(f); {
	case region == nil || f.Stale:
		return ""
	case region.Code != nil:
		return region.Code.Name
	}
	return fmt.Sprintf("%s+%#x", f.Module.Path, f.Address.Raw-f.Module.Start+f.Module.Offset)
}

func TestWhatHeldAnAddress(t *testing.T) {
	v := viewOf(&codeindex.Log{
		Forks: []codeindex.Fork{
			{Time: 50, PID: 2, TID: 2, ParentPID: 1, ParentTID: 1},
			{Time: 55, PID: 3, TID: 3, ParentPID: 2, ParentTID: 2},
			{Time: 80, PID: 2, TID: 2, ParentPID: 2, ParentTID: 2, Exec: true},
			{Time: 90, PID: 3, TID: 3, ParentPID: 9, ParentTID: 9},
		},
		Mappings: []codeindex.Mapping{
			{Path: "/app", PID: 1, Start: 0x1000, Size: 0x3000, Life: since(0)},
			{Path: "/lib", PID: 1, Start: 0x2000, Size: 0x1000, Life: since(60)},
			{Path: "//anon", PID: 1, Start: 0x8000, Size: 0x1000, Life: since(0)},
			{Path: "//anon", PID: 1, Start: 0x8000, Size: 0x1000, Life: since(20)},
			{Path: "/late", PID: 1, Start: 0x8000, Size: 0x1000, Life: since(200)},
			{Path: "[kernel.kallsyms]", PID: codeindex.EveryProcess, Size: 1<<64 - 1, Life: codeindex.Always, Kernel: true},
		},
		Code: []codeindex.Code{
			{Name: "jit", PID: 1, Start: 0x8000, Size: 0x100, Life: since(10)},
			{Name: "freed", PID: 1, Start: 0x8200, Size: 0x100, Life: codeindex.Span{From: 10, Until: 60}},
			{Name: "wide", PID: 1, Start: 0x8400, Size: 0x100, Life: since(10)},
			{Name: "patch", PID: 1, Start: 0x84f0, Size: 0x20, Life: since(70)},
			{Name: "b", PID: 1, Start: 0x8600, Size: 0x100, Life: since(10)},
			{Name: "a", PID: 1, Start: 0x8680, Size: 0x100, Life: since(10)},
			{Name: "top", PID: 1, Start: 1<<64 - 16, Size: 16, Life: since(10)},
		},
	})
	for _, c := range []struct {
		name      string
		pid, time int64
		address   uint64
		want      string
	}{
		{"before a mapping is replaced", 1, 59, 0x2010, "/app+0x1010"},
		{"the replaced part", 1, 60, 0x2010, "/lib+0x10"},
		{"the remainder keeps its offset", 1, 60, 0x3010, "/app+0x2010"},
		{"a child has its parent's mappings", 2, 70, 0x1010, "/app+0x10"},
		{"but not the later ones", 2, 70, 0x2010, "/app+0x1010"},
		{"a grandchild too", 3, 70, 0x8010, "jit"},
		{"a child keeps what its parent frees", 2, 70, 0x8210, "freed"},
		{"exec ends it all", 2, 80, 0x1010, ""},
		{"a reused pid starts anew", 3, 90, 0x1010, ""},
		{"anonymous memory over code", 1, 30, 0x8010, "jit"},
		{"a file over code", 1, 200, 0x8010, "/late+0x10"},
		{"code before it is overwritten", 1, 69, 0x8400, "wide"},
		{"code overwritten elsewhere", 1, 70, 0x8400, ""},
		{"but not in the child", 2, 75, 0x8400, "wide"},
		{"two names at once", 1, 20, 0x8690, "[ambiguous] a | b"},
		{"beside their overlap", 1, 20, 0x8610, "b"},
		{"the last address", 1, 20, 1<<64 - 1, "top"},
		{"a kernel that claims all memory", 1, 20, 0x500000, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := holder(v, c.pid, c.time, c.address); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// liveByDefinition applies the rule of a code lifetime to every object in turn.
func liveByDefinition(code []codeindex.Code, time int64, address uint64) string {
next:
	for _, c := range code {
		if address < c.Start || address >= c.Start+c.Size || time < c.Life.From || time >= c.Life.Until {
			continue
		}
		for _, later := range code {
			overlaps := later.Start < c.Start+c.Size && c.Start < later.Start+later.Size
			if overlaps && later.Life.From > c.Life.From && later.Life.From <= time {
				continue next
			}
		}
		return c.Name
	}
	return ""
}

func TestLifetimesEqualTheirDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log codeindex.Log
		for i, born := range rapid.SliceOfNDistinct(rapid.Int64Range(0, 60), 1, 20, rapid.ID).Draw(t, "births") {
			log.Code = append(log.Code, codeindex.Code{
				Name: fmt.Sprint(i), PID: rapid.SampledFrom([]int64{1, codeindex.EveryProcess}).Draw(t, "pid"),
				Start: rapid.Uint64Range(0, 40).Draw(t, "start"), Size: rapid.Uint64Range(1, 12).Draw(t, "size"),
				Life: codeindex.Span{From: born, Until: born + rapid.Int64Range(1, 60).Draw(t, "length")},
			})
		}
		v := viewOf(&log)
		for address := range uint64(54) {
			for step := range int64(80) {
				time := step*37%80 - 5 // out of order, as samples come
				if got, want := holder(v, 1, time, address), liveByDefinition(log.Code, time, address); got != want {
					t.Fatalf("address %d at time %d: got %q, want %q", address, time, got, want)
				}
			}
		}
	})
}

func TestManyObjectsAtOneAddress(t *testing.T) {
	const n = 100_000
	var log codeindex.Log
	for i := range int64(n) {
		log.Code = append(log.Code, codeindex.Code{Name: fmt.Sprint(i), PID: 1, Start: 0x1000 - uint64(i%16), Size: 64, Life: since(i)})
		log.Forks = append(log.Forks, codeindex.Fork{Time: n + i, PID: i + 2, ParentPID: i + 1})
	}
	v := viewOf(&log)
	for i := range int64(n) {
		if own, inherited := holder(v, 1, i, 0x1000), holder(v, i+2, 2*n, 0x1000); own != fmt.Sprint(i) || inherited != fmt.Sprint(n-1) {
			t.Fatalf("step %d: found %q, and %q in the child", i, own, inherited)
		}
	}
}

func TestThreadNames(t *testing.T) {
	v := viewOf(&codeindex.Log{
		Names: []codeindex.ThreadName{{Time: 30, PID: 1, TID: 2, Name: "worker"}, {PID: 1, TID: 1, Name: "sh"}, {Time: 10, PID: 1, TID: 1, Name: "app"}},
		Forks: []codeindex.Fork{{Time: 20, PID: 1, TID: 2, ParentPID: 1, ParentTID: 1}, {Time: 40, PID: 3, TID: 3, ParentPID: 1, ParentTID: 2}},
	})
	for _, c := range []struct {
		pid, tid, time int64
		want           samples.Names
	}{
		{1, 1, 9, samples.Names{Process: "sh", Thread: "sh"}},
		{1, 2, 29, samples.Names{Process: "app", Thread: "app"}},
		{1, 2, 30, samples.Names{Process: "app", Thread: "worker"}},
		{3, 3, 40, samples.Names{Process: "worker", Thread: "worker"}},
		{4, 4, 40, samples.Names{}},
	} {
		v.At(c.pid, c.time)
		if *v.Names(c.tid) != c.want {
			t.Errorf("thread %d at time %d: got %v, want %v", c.tid, c.time, *v.Names(c.tid), c.want)
		}
	}
}
