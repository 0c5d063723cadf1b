package cli

import (
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
)

type call struct{ caller, callee string }

// demoCallGraph reads the possible calls from the VM's source.
func demoCallGraph(t *testing.T) map[call]bool {
	source, err := os.ReadFile(testenv.Repo("testdata", "demovm", "program.c"))
	if err != nil {
		t.Fatal(err)
	}
	graph := map[call]bool{{"thread_start", "server_main"}: true}
	for _, definition := range regexp.MustCompile(`(?m)^DEFINE\((\w+)(.*)\)`).FindAllStringSubmatch(string(source), -1) {
		for _, callee := range strings.Split(definition[2], ", &")[1:] {
			graph[call{definition[1], callee}] = true
		}
	}
	return graph
}

func impossibleCalls(graph map[call]bool, names []string) (impossible []call) {
	for i := 1; i < len(names); i++ {
		if c := (call{names[i], names[i-1]}); !graph[c] {
			impossible = append(impossible, c)
		}
	}
	return impossible
}

func (s comparedStack) names() (before, after []string) {
	for _, f := range s.frames {
		before, after = append(before, f.before), append(after, f.after)
	}
	isEmpty := func(name string) bool { return name == "" }
	return slices.DeleteFunc(before, isEmpty), slices.DeleteFunc(after, isEmpty)
}

func TestEmbeddedDemoRecording(t *testing.T) { checkDemoRecording(t, demoBuffer) }

func TestFreshDemoRecording(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the demo VM runs on x86-64 Linux")
	}
	testenv.Program(t, "cc")
	checkDemoRecording(t, []byte(testenv.Run(t, "sh", testenv.Repo("testdata", "demovm", "record.sh"))))
}

func checkDemoRecording(t *testing.T, recording []byte) {
	stacks, err := compareStacks(t.Context(), recording)
	if err != nil {
		t.Fatal(err)
	}
	if want := strings.Count(string(recording), `"type":"sample"`); len(stacks) != want {
		t.Fatalf("got %d samples, want %d", len(stacks), want)
	}

	graph, wrongBefore := demoCallGraph(t), map[call]int{}
	for _, s := range stacks {
		before, after := s.names()
		for _, c := range impossibleCalls(graph, before) {
			wrongBefore[c]++
		}
		// The VM labels each sample with the plugin that is loaded, and logs all but eval_formula.
		plugin, _ := s.labels.Get("plugin")
		if plugin == "eval_formula" && after[0] == "[collected]" {
			after[0] = plugin
		}
		if i := slices.Index(after, "export_report"); i > 0 && after[i-1] != plugin {
			t.Errorf("%v was sampled while %s was loaded", after, plugin)
		}
		if wrong := impossibleCalls(graph, after); len(wrong) > 0 || after[len(after)-1] != "thread_start" {
			t.Errorf("%v has the impossible calls %v, or stops short of the root", after, wrong)
		}
	}
	for fault, c := range map[string]call{
		faultMissing: {"handle_request", "allocate_stub"},
		faultAtEnd:   {"print_usage", "serve_forever"},
		faultReused:  {"export_pdf", "quote_csv_field"},
		faultJunk:    {"report_crash", "thread_start"},
	} {
		if wrongBefore[c] == 0 {
			t.Errorf("%s: no stack has the impossible call %v before the chain", fault, c)
		}
	}
	t.Logf("impossible calls before the chain: %v", wrongBefore)
}
