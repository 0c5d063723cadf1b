package visitors_test

import (
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
	"github.com/stackmend/stackmend/visitors/visitortest"
)

func TestEverydayVisitors(t *testing.T) {
	for _, c := range []struct{ name, visitor, stack, want string }{
		{"drop a function", `drop-frames: {functions: ["^glue"]}`, "leaf glue1 glue2 main", "leaf main"},
		{"drop the leaf", `drop-frames: {functions: [leaf]}`, "leaf main", "main"},
		{"drop every frame", `drop-frames: {functions: [.]}`, "leaf main", "[no frames]"},
		{"rename with a group", `rename: {from: '^(\w+)_v\d$', to: '${1}'}`, "parse_v2 main", "parse main"},
		{"rename to nothing", `rename: {from: leaf, to: ""}`, "leaf main", "leaf main"},
		{"direct recursion", `collapse-recursion`, "leaf walk walk walk main", "leaf walk main"},
		{"recursion through another function", `collapse-recursion`, "a b a b main", "a b a b main"},
		{"Dart's tags", `label-frames`, "leaf main vm_tag=Dart user_tag=Default", "leaf main Dart Default"},
		{"an absent label", `label-frames: {labels: [zone, tier]}`, "leaf main tier=2", "leaf main 2"},
		{"function on the stack", `select: {functions: [^walk$]}`, "leaf walk main", "leaf walk main"},
		{"function not on the stack", `select: {functions: [^walk$]}`, "leaf walker main", visitortest.Dropped},
		{"label equal", `select: {labels: {VM: Dart}}`, "leaf VM=Dart", "leaf"},
		{"label differs", `select: {labels: {VM: Dart}}`, "leaf VM=GC", visitortest.Dropped},
		{"another event", `select: {events: [cycles]}`, "leaf", visitortest.Dropped},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := visitortest.Run(t, "[symbolize, "+c.visitor+"]", c.stack); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestSelectByColumns(t *testing.T) {
	log := &codeindex.Log{Names: []codeindex.ThreadName{{PID: 7, TID: 7, Name: "app"}, {PID: 7, TID: 8, Name: "worker"}}}
	sample := samples.Sample{
		Time: 100, PID: 7, TID: 8, Has: samples.HasPID | samples.HasTID,
		Chain: []samples.Address{{Raw: 1, Kind: samples.Exact}},
	}
	for options, kept := range map[string]bool{
		"from-ns: 100": true, "from-ns: 101": false, "to-ns: 101": true, "to-ns: 100": false,
		"from: 0s": true, "from: 1ns": false, "to: 1ns": true,
		"pids: [7]": true, "pids: [8]": false, "tids: [8, 9]": true, "tids: [7]": false,
		"processes: [app]": true, "processes: [worker]": false, "threads: [worker]": true, "threads: [app]": false,
		"pids: [7], threads: [app]": false,
	} {
		if got := visitortest.RunSample(t, "[select: {"+options+"}]", log, sample); (got != visitortest.Dropped) != kept {
			t.Errorf("select {%s} gave %s", options, got)
		}
	}
}

// inliner reads the name "a<b.part" as a, inlined into a clone of b.
type inliner struct{}

func (*inliner) Steps(in *visitors.Input) []visitors.Step {
	return []visitors.Step{{Stack: func(s *visitors.Stack) {
		for i, f := range s.Frames {
			frame := *f
			frame.Lines = nil
			for name := range strings.SplitSeq(f.Lines[0].Function, "<") {
				frame.Lines = append(frame.Lines, samples.Line{Function: name[:1], SystemName: name})
			}
			s.Frames[i] = in.Code.Table.Frame(frame)
		}
	}}}
}

func TestRecursionThroughInlines(t *testing.T) {
	inline := visitors.Definition{Name: "inline", New: func() visitors.Visitor { return &inliner{} }}
	for _, c := range []struct{ name, stack, want string }{
		{"the first level is inlined", "a a<b c", "a b c"},
		{"inlined into itself", "a<a a<a c", "a c"},
		{"through an inlined function", "a b<a c", "a b a c"},
		{"a clone", "a.part a<b", "a b"},
		{"an overload", "a1 a12", "a a"},
	} {
		if got := visitortest.Run(t, "[symbolize, inline, collapse-recursion]", c.stack, inline); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
