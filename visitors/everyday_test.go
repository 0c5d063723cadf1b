package visitors_test

import (
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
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
