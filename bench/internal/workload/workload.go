// Package workload builds the programs in testdata/programs and records them with perf, for the
// benchmarks. It needs Linux, perf and each program's compiler on PATH.
package workload

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/internal/testenv"
)

// Program is a workload and one way to build it. Each takes the CPU seconds to run as its argument.
type Program struct {
	// Name names the files that are made of it.
	Name string
	// Source is a file in testdata/programs.
	Source string
	// Compiler is the command that builds it, less "-o OUTPUT SOURCE". Without one, the runner
	// gets the source.
	Compiler []string
	// Runner is the command that runs what was built, if that is no executable.
	Runner []string
}

// The workloads, optimized and with frame pointers.
var (
	CPP     = Program{"cpp", "shop.cc", strings.Fields("g++ -O2 -g -fno-omit-frame-pointer -pthread"), nil}
	C       = Program{"c", "graph.c", strings.Fields("gcc -O2 -g -fno-omit-frame-pointer -pthread"), nil}
	Rust    = Program{"rust", "search.rs", strings.Fields("rustc --edition=2021 -O -g -Cforce-frame-pointers=yes"), nil}
	Go      = Program{"go", "logs.go", strings.Fields("go build"), nil}
	DartAOT = Program{"dart-aot", "graph.dart", strings.Fields("dart compile aot-snapshot"), []string{"dartaotruntime"}}
	DartExe = Program{"dart-exe", "graph.dart", strings.Fields("dart compile exe"), nil}
	DartJIT = Program{"dart-jit", "graph.dart", nil, strings.Fields("dartvm --generate-perf-jitdump")}
	// Without inlining, Node's stacks follow the call graph.
	Node = Program{"node", "graph.js", nil, strings.Fields("node --perf-prof --interpreted-frames-native-stack --no-logfile-per-isolate --no-turbo-inlining")}
)

// With returns the program under another name, built with more flags.
func (p Program) With(name string, flags ...string) Program {
	p.Name, p.Compiler = name, slices.Concat(p.Compiler, flags)
	return p
}

// Build compiles the program into dir, and returns the command that runs it for some CPU seconds.
func (p Program) Build(ctx context.Context, dir string, seconds float64) ([]string, error) {
	built := testenv.Repo("testdata", "programs", p.Source)
	if p.Compiler != nil {
		output, err := filepath.Abs(filepath.Join(dir, p.Name))
		if err != nil {
			return nil, err
		}
		if err := Run(ctx, dir, slices.Concat(p.Compiler, []string{"-o", output, built})); err != nil {
			return nil, err
		}
		built = output
	}
	return slices.Concat(p.Runner, []string{built, fmt.Sprint(seconds)}), nil
}

// Dart2JS returns the command that runs the Dart SDK's largest program.
func Dart2JS() ([]string, error) {
	runtime, err := exec.LookPath("dartaotruntime")
	if err != nil {
		return nil, err
	}
	if runtime, err = filepath.EvalSymlinks(runtime); err != nil {
		return nil, err
	}
	bin := filepath.Dir(runtime)
	return []string{
		runtime, filepath.Join(bin, "snapshots", "dart2js_aot.dart.snapshot"), "--invoker=bench",
		"--platform-binaries=" + filepath.Join(bin, "..", "lib", "_internal"), "-o", "hello.js",
		testenv.Repo("testdata", "programs", "hello.dart"),
	}, nil
}

// CallersOf gives all callers of each function of the programs named graph.
var CallersOf = sync.OnceValue(func() map[string][]string {
	text, _ := os.ReadFile(testenv.Repo("testdata", "programs", "graph.txt"))
	graph := map[string][]string{}
	for line := range strings.Lines(string(text)) {
		if names := strings.Fields(line); !strings.HasPrefix(line, "#") {
			graph[names[0]] = names[1:]
		}
	}
	return graph
})

// Sampling says how perf records.
type Sampling struct {
	// Frequency is in samples per CPU second.
	Frequency int
	// CallGraph is perf's --call-graph, such as "dwarf,16384". The default is "fp", as with -g.
	CallGraph string
	// Flags are more options of `perf record`.
	Flags []string
}

// Record runs a command under perf and writes the recording to path. The command runs in
// path's directory.
func Record(ctx context.Context, path string, how Sampling, command []string) error {
	return Run(ctx, filepath.Dir(path), slices.Concat([]string{
		"perf", "record", "--quiet", "--no-buildid-cache", "-e", "cpu-clock", "-k", "mono", "-m", "32M",
		"-F", strconv.Itoa(how.Frequency), "--call-graph", cmp.Or(how.CallGraph, "fp"),
		"--no-bpf-event", "-o", filepath.Base(path),
	}, how.Flags, []string{"--"}, command))
}

// Run runs a command in dir. Its error holds what the command printed.
func Run(ctx context.Context, dir string, command []string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "DEBUGINFOD_URLS=")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
