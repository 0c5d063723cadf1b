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
	// Command, if set, takes the place of all three. It may build things under the path stem.
	Command func(ctx context.Context, stem string, seconds float64) ([]string, error)
}

// Our own programs, optimized and with frame pointers where the compiler has a flag for them.
var (
	CPP     = program("cpp", "shop.cc", "g++ -O2 -g -fno-omit-frame-pointer -pthread", "")
	C       = program("c", "graph.c", "gcc -O2 -g -fno-omit-frame-pointer -pthread", "")
	Rust    = program("rust", "search.rs", "rustc --edition=2021 -O -g -Cforce-frame-pointers=yes", "")
	Go      = program("go", "logs.go", "go build", "")
	Cgo     = program("cgo", "cgo.go", "go build", "")
	DartAOT = program("dart-aot", "graph.dart", "dart compile aot-snapshot", "dartaotruntime")
	DartExe = program("dart-exe", "graph.dart", "dart compile exe", "")
	DartJIT = program("dart-jit", "graph.dart", "", "dartvm --generate-perf-jitdump")
	DartFFI = program("dart-ffi", "ffi.dart", "dart compile exe", "")
	// Without inlining, a JIT's stacks follow the call graph.
	Node    = program("node", "graph.js", "", "node --perf-prof "+nodeFlags)
	NodeMap = program("node-map", "graph.js", "", "node --perf-basic-prof "+nodeFlags)
	HotSpot = Program{Name: "hotspot", Source: "Graph.java", Command: hotSpot}
	DotNet  = Program{Name: "dotnet", Source: "Graph.cs", Command: dotNet}
	// Python needs 3.13 or later, which $PYTHON may name.
	Python = program("python", "graph.py", "", cmp.Or(os.Getenv("PYTHON"), "python3"))
)

const nodeFlags = "--interpreted-frames-native-stack --no-logfile-per-isolate --no-turbo-inlining"

func program(name, source, compiler, runner string) Program {
	return Program{Name: name, Source: source, Compiler: strings.Fields(compiler), Runner: strings.Fields(runner)}
}

func source(name string) string { return testenv.Repo("testdata", "programs", name) }

// With returns the program under another name, built with more flags.
func (p Program) With(name string, flags ...string) Program {
	p.Name, p.Compiler = name, slices.Concat(p.Compiler, flags)
	return p
}

// RunWith returns the program under another name, with more flags for its runner.
func (p Program) RunWith(name string, flags ...string) Program {
	p.Name, p.Runner = name, slices.Concat(p.Runner, flags)
	return p
}

// Build compiles the program into dir, and returns the command that runs it for some CPU seconds.
func (p Program) Build(ctx context.Context, dir string, seconds float64) ([]string, error) {
	output, err := filepath.Abs(filepath.Join(dir, p.Name))
	if err != nil {
		return nil, err
	}
	if p.Command != nil {
		return p.Command(ctx, output, seconds)
	}
	built := source(p.Source)
	if len(p.Compiler) > 0 {
		if err := Run(ctx, dir, slices.Concat(p.Compiler, []string{"-o", output, built})); err != nil {
			return nil, err
		}
		built = output
	}
	return slices.Concat(p.Runner, []string{built, fmt.Sprint(seconds)}), nil
}

// CallersOf gives all callers of each function of the programs named graph.
var CallersOf = sync.OnceValue(func() map[string][]string {
	text, _ := os.ReadFile(source("graph.txt"))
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
