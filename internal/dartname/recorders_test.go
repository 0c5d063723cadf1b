//go:build linux

package dartname_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/testenv"
)

const program = "testdata/kinds.dart"

func convert(t *testing.T, recording string, cfg *config.Config) *stackmend.Report {
	t.Helper()
	inputs, err := stackmend.Files([]string{recording}, cfg)
	if err != nil {
		t.Fatal(err)
	}
	report, err := stackmend.Convert(t.Context(), inputs, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// wholeShare returns the share of a recording's stacks that count as whole and checked.
func wholeShare(t *testing.T, recording string) float64 {
	cfg := config.Default()
	cfg.Outputs = []string{filepath.Join(t.TempDir(), "out.folded")}
	return convert(t, recording, cfg).Summary.Whole
}

// folded processes a recording, and returns the weight of each stack.
func folded(t *testing.T, recording string, debugDirs ...string) map[string]float64 {
	t.Helper()
	cfg := config.Default()
	cfg.Outputs, cfg.DebugDirs = []string{filepath.Join(t.TempDir(), "out.folded")}, debugDirs
	convert(t, recording, cfg)
	weights := map[string]float64{}
	for line := range strings.Lines(read(t, cfg.Outputs[0])) {
		space := strings.LastIndexByte(line, ' ')
		weights[line[:space]], _ = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
	}
	return weights
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// wantEveryKind checks that each caller of spin is in a profile under the name that its comment gives.
func wantEveryKind(t *testing.T, stacks map[string]float64) {
	t.Helper()
	all := strings.Join(slices.Collect(maps.Keys(stacks)), "\n")
	for _, match := range regexp.MustCompile(`spin\(\d+\).* // (.*)`).FindAllStringSubmatch(read(t, program), -1) {
		if name := match[1]; !strings.Contains(all, ";"+name+";spin") {
			t.Errorf("no stack has %s as the caller of spin", name)
		}
	}
}

// wantRepairs checks that a function with no frame has its true caller, in a stack that is whole.
func wantRepairs(t *testing.T, stacks map[string]float64) {
	t.Helper()
	var all, right float64
	for stack, weight := range stacks {
		if strings.HasSuffix(stack, ";frameless") {
			all += weight
		}
		if strings.HasSuffix(stack, ";work;loop;frameless_caller;frameless") && !strings.HasPrefix(stack, "[truncated]") {
			right += weight
		}
	}
	if all == 0 || right != all {
		t.Errorf("frameless has its true callers for %g of %g ns", right, all)
	}
}

func rename(t *testing.T, from, to string) {
	t.Helper()
	if err := os.Rename(from, to); err != nil {
		t.Fatal(err)
	}
}

func TestTheJITsOwnProfiler(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Run(t, "dart", program, "trace", dir+"/trace")
	testenv.Run(t, "dart", "--profiler", program, "service", dir)
	for _, name := range []string{"trace", "getCpuSamples.json", "getPerfettoCpuSamples.json"} {
		t.Run(name, func(t *testing.T) { wantEveryKind(t, folded(t, filepath.Join(dir, name))) })
	}
}

func TestAJitdump(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "dart")
	recording := filepath.Join(t.TempDir(), "perf.data")
	// The shell tells the pid, which is in the names of the files that the VM leaves.
	pid := testenv.Run(t, testenv.Perf(t), "record", "-q", "-N", "-e", "cpu-clock", "-F", "999", "-k", "mono", "-g", "-o", recording,
		"sh", "-c", `echo $$; exec dart --generate-perf-jitdump "$0" >/dev/null`, program)
	testenv.RemoveSideFiles(t, strings.TrimSpace(pid))
	wantEveryKind(t, folded(t, recording))
}

func TestAnExecutable(t *testing.T) {
	t.Parallel()
	dir, elsewhere := t.TempDir(), t.TempDir()
	testenv.Run(t, "dart", "compile", "exe", "-o", dir+"/kinds", program)
	testenv.Run(t, dir+"/kinds", "trace", dir+"/trace")
	t.Run("perf", func(t *testing.T) {
		testenv.Run(t, testenv.Perf(t), "record", "-q", "-N", "-e", "cpu-clock", "-F", "999", "-g", "-o", dir+"/perf.data", dir+"/kinds")
		wantEveryKind(t, folded(t, dir+"/perf.data"))
	})
	t.Run("trace", func(t *testing.T) {
		stacks := folded(t, dir+"/trace")
		wantEveryKind(t, stacks)
		wantRepairs(t, stacks)
		if whole := wholeShare(t, dir+"/trace"); whole < 0.95 {
			t.Errorf("only %.2f of the stacks are whole", whole)
		}
	})
	rename(t, dir+"/kinds", elsewhere+"/renamed")
	t.Run("trace alone", func(t *testing.T) {
		wantEveryKind(t, folded(t, dir+"/trace"))
		if whole := wholeShare(t, dir+"/trace"); whole > 0.1 {
			t.Errorf("%.2f of the stacks count as checked, though no leaf's code is at hand", whole)
		}
	})
	t.Run("trace and debug directory", func(t *testing.T) { wantRepairs(t, folded(t, dir+"/trace", elsewhere)) })
}

// These are the flags of `flutter build --obfuscate --split-debug-info`.
func TestAnObfuscatedSnapshot(t *testing.T) {
	t.Parallel()
	dir, symbols := t.TempDir(), t.TempDir()
	testenv.Run(t, "dart", "compile", "aot-snapshot", "-S", symbols+"/app.symbols", "-o", dir+"/libapp.so",
		"--extra-gen-snapshot-options=--obfuscate,--dwarf-stack-traces,--strip", program)
	testenv.Run(t, "dartaotruntime", dir+"/libapp.so", "trace", dir+"/trace")
	for stack := range folded(t, dir+"/trace") {
		if strings.Contains(stack, "spin") {
			t.Fatalf("the names are not hidden: %s", stack)
		}
	}
	stacks := folded(t, dir+"/trace", symbols)
	wantEveryKind(t, stacks)
	wantRepairs(t, stacks)

	rename(t, dir+"/libapp.so", t.TempDir()+"/libapp.so")
	t.Run("debug file alone", func(t *testing.T) { wantEveryKind(t, folded(t, dir+"/trace", symbols)) })
}
