package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/samples"
)

func isPlaceholder(name string) bool {
	return name == samples.MissingCaller || name == samples.Truncated
}

// judges know what is true of a row's stacks.
type judges struct {
	// truth may be nil.
	truth  stacks
	graph  bool
	starts map[string]bool
}

// fault describes what is wrong with a stack and not marked, or returns "".
func (j judges) fault(id sampleID, got stack) string {
	want := j.truth[id].known()
	if start := slices.Index(want, "worker"); j.graph && start >= 0 {
		want = want[:start+1] // a whole stack may leave out what lies beyond
	}
	if len(want) >= 2 && !agrees(got, want) {
		return describe(got, want)
	}
	if j.graph {
		if at := leavesGraph(got); at >= 0 {
			return "impossible call" + show(got[at:])
		}
	}
	if got[len(got)-1] != samples.Truncated && !j.reachesStart(got) {
		return "ends in mid-air" + show(got[max(0, len(got)-shownFrames):])
	}
	return ""
}

// threadStarts returns the functions that only the start of a thread leads to. The one in libstdc++
// has no symbol, so the true stacks must show it.
func threadStarts(truth stacks) map[string]bool {
	starts := map[string]bool{}
	for name := range strings.FieldsSeq(`
		main worker _start _dlstart __libc_start_main _dl_start_user _dl_start __libc_start_call_main start_thread clone __clone clone3 __clone3
		execute_native_thread_routine _ZL19thread_native_entryP6Thread thread_native_entry ThreadJavaMain
		runtime.goexit runtime.mstart runtime.mcall runtime.rt0_go`) {
		starts[name] = true
	}
	for _, sample := range truth {
		if i := slices.Index(sample.stack, "start_thread"); i > 0 && strings.HasPrefix(sample.stack[i-1], "libstdc++") {
			starts[sample.stack[i-1]] = true
		}
	}
	return starts
}

func (j judges) reachesStart(s stack) bool {
	return slices.ContainsFunc(s, func(name string) bool { return j.starts[name] || strings.HasPrefix(name, "_rt0_") })
}

// maxStartFrames is how many frames may lie beyond the last one of a whole stack.
const maxStartFrames = 4

// startsThread reports whether a function may be one that a whole stack leaves out.
func startsThread(name string) bool {
	return strings.HasPrefix(name, "__libc_start_") || strings.Contains(name, "+0x") || strings.HasPrefix(name, "[lib") ||
		slices.Contains([]string{"_start", "start_thread", "clone", "clone3", "__clone", "__clone3", "runtime.clone", "crosscall1"}, name)
}

// agrees reports whether got is the true stack, with a placeholder for any frames that it lacks.
// It may go on where the truth, which is bound by the stack copy, ends.
func agrees(got, want stack) bool {
	for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
		got, want = got[1:], want[1:]
	}
	switch {
	case len(got) == 0:
		return len(want) == 0 || len(want) <= maxStartFrames && startsThread(want[0])
	case len(want) == 0 || got[0] == samples.Truncated:
		return true
	case got[0] != samples.MissingCaller || len(got) == 1:
		return false
	case !slices.Contains(want, got[1]):
		return !slices.ContainsFunc(want, startsThread) && !slices.Contains(want, "main") // the gap outlasts the truth
	}
	for skipped := range want {
		if want[skipped] == got[1] && agrees(got[1:], want[skipped:]) {
			return true
		}
	}
	return false
}

// plainName takes a runtime's decorations off a function of our own programs.
var plainName = regexp.MustCompile(`^(?:.*Graph(?:::|\.)|main\.)?(\w+)(?:\(.*)?$`)

var graphNames = map[string]string{}

// graphName returns the function of graph.txt that a frame is in, or "".
func graphName(frame string) string {
	name, found := graphNames[frame]
	if found {
		return name
	}
	if match := plainName.FindStringSubmatch(frame); match != nil {
		plain := strings.ToLower(match[1])
		if workload.CallersOf()[plain] != nil || slices.Contains(workload.CallersOf()["run"], plain) {
			name = plain
		}
	}
	graphNames[frame] = name
	return name
}

// leavesGraph returns the index of a frame whose caller the call graph rules out, or -1. A runtime's
// own frames may lie between the two. A placeholder may stand for any function, and so may the
// interpreter of HotSpot.
func leavesGraph(s stack) int {
	callee := -1
	for i, frame := range s {
		name := graphName(frame)
		switch {
		case isPlaceholder(frame) || frame == "Interpreter":
			callee = -1
		case name == "":
		case callee >= 0 && graphName(s[callee]) == name && (name == "run" || s[callee] != frame):
			callee = i // .NET's on-stack replacement keeps the frame that it replaces, and cgo exports by a namesake
		case callee >= 0 && !slices.Contains(workload.CallersOf()[graphName(s[callee])], name):
			return callee
		case workload.CallersOf()[name] == nil:
			return -1
		default:
			callee = i
		}
	}
	return callee
}
