package jit_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

// row is a processed sample, with its functions innermost first.
type row struct {
	thread string
	lines  []samples.Line
}

func (r row) index(function string) int {
	return slices.IndexFunc(r.lines, func(l samples.Line) bool { return l.Function == function })
}

type rows []row

func (r *rows) Close() error { return nil }

func (r *rows) Encode(b *samples.Batch) func() error {
	return func() error {
		for i := range b.Len() {
			row := row{thread: b.Names[i].Thread}
			for _, frame := range b.AppendFrames(nil, i) {
				row.lines = append(row.lines, frame.Shown()...)
			}
			*r = append(*r, row)
		}
		return nil
	}
}

// profile records a command in a directory of its own, and runs the default chain on the result.
func profile(t *testing.T, perfFlags string, command ...string) (all rows) {
	t.Helper()
	dir := t.TempDir()
	testenv.Program(t, command[0])
	recording := filepath.Join(dir, "perf.data")
	args := append([]string{"record", "-qN", "-e", "cpu-clock", "-g", "-o", recording}, strings.Fields(perfFlags)...)
	args = append(args, "sh", "-c", `cd "$0" && echo $$ && exec "$@" >/dev/null`, dir)
	pid := strings.TrimSpace(testenv.Run(t, testenv.Perf(t), append(args, command...)...))
	testenv.RemoveSideFiles(t, pid)
	cfg := config.Default()
	inputs, err := stackmend.Files([]string{recording}, cfg)
	if err == nil {
		_, err = stackmend.Process(t.Context(), inputs, cfg, &all)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func testdata(name ...string) string {
	return testenv.Repo(append([]string{"internal", "ingest", "jit", "testdata"}, name...)...)
}

// Isolate groups take turns at the same addresses. The truth is the name that each gives its thread.
func TestDartReusesAddresses(t *testing.T) {
	testenv.Perf(t)
	dir := t.TempDir()
	compile := func(name, source string, replacements ...string) string {
		text, err := os.ReadFile(testdata("reuse", source))
		path := filepath.Join(dir, name)
		if err == nil {
			err = os.WriteFile(path+".dart", []byte(strings.NewReplacer(replacements...).Replace(string(text))), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		testenv.Run(t, "dart", "compile", "kernel", "--no-link-platform", path+".dart")
		return path + ".dill"
	}
	program := []string{compile("main", "main.dart"), "3"}
	for _, phase := range []string{"alpha", "gamma"} {
		program = append(program, compile(phase, "phase.dart", "PHASE", phase))
	}
	ofPhase := regexp.MustCompile(`^(alpha|gamma)(Leaf|Loop|Work)$`)
	for name, test := range map[string]struct {
		perfFlags, vmFlag string
		leastNamed        float64
	}{
		"jitdump":               {"-k mono", "--generate-perf-jitdump", 0.8},
		"jitdump, perf's clock": {"", "--generate-perf-jitdump", 0.5},
		"map":                   {"", "--generate-perf-events-symbols", 0},
	} {
		t.Run(name, func(t *testing.T) {
			var inPhase, named, ambiguous float64
			for _, row := range profile(t, test.perfFlags, append([]string{"dartvm", test.vmFlag}, program...)...) {
				for _, line := range row.lines {
					if match := ofPhase.FindStringSubmatch(line.Function); match != nil && match[1] != row.thread {
						t.Fatalf("a sample of %s is in %s", row.thread, line.Function)
					}
				}
				if row.thread == "alpha" || row.thread == "gamma" {
					inPhase++
					if leaf := row.lines[0].Function; ofPhase.MatchString(leaf) {
						named++
					} else if strings.HasPrefix(leaf, "[ambiguous]") {
						ambiguous++
					}
				}
			}
			t.Logf("of %v samples, %v are in a named function of their phase, %v ambiguous", inPhase, named, ambiguous)
			if inPhase < 50 || named < test.leastNamed*inPhase || named+ambiguous < 0.7*inPhase {
				t.Error("too few")
			}
		})
	}
}

func TestNodesTiersAddUp(t *testing.T) {
	script := testdata("work.js")
	for name, test := range map[string]struct{ perfFlags, vmFlag string }{
		"jitdump":               {"-k mono", "--perf-prof"},
		"jitdump, perf's clock": {"", "--perf-prof"},
		"map":                   {"", "--perf-basic-prof"},
	} {
		t.Run(name, func(t *testing.T) {
			tiers := map[string]int{}
			for _, row := range profile(t, test.perfFlags, "node", test.vmFlag, "--interpreted-frames-native-stack", "--no-turbo-inlining", "--no-use-osr", script) {
				if i := row.index("mix"); i >= 0 && row.index("work") > i {
					tiers[row.lines[i].Tier]++
					if row.lines[i].File != script || row.lines[i].StartLine != 1 {
						t.Fatalf("mix is at %+v", row.lines[i])
					}
				}
			}
			if len(tiers) < 2 || tiers["optimized"] < 100 {
				t.Errorf("samples in mix under work, by tier: %v", tiers)
			}
		})
	}
}

func TestHotSpotStacksEndAtTheThreadsEntry(t *testing.T) {
	classes := t.TempDir()
	testenv.Run(t, "javac", "-d", classes, testdata("Work.java"))
	var inMix, rooted int
	for _, row := range profile(t, "", "java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-Inline", "-cp", classes, "Work") {
		if row.index("Work.mix(int)") >= 0 {
			inMix++
			if strings.HasPrefix(row.lines[len(row.lines)-1].Function, "thread_native_entry") {
				rooted++
			}
		}
	}
	if inMix < 100 || rooted < inMix*9/10 {
		t.Errorf("%d samples in Work.mix, of which %d end at thread_native_entry", inMix, rooted)
	}
}

// Each thread of the program runs one class, whose code is evicted before the next is compiled.
func TestHotSpotNamesNoMethodBeforeItExists(t *testing.T) {
	classes := t.TempDir()
	testenv.Run(t, "javac", "-d", classes, testdata("Phases.java"))
	for flags, wantNamed := range map[string]bool{"-XX:-MethodFlushing -XX:-ClassUnloading": true, "-XX:SweeperThreshold=0.0001": false} {
		command := strings.Fields("java -XX:+IgnoreUnrecognizedVMOptions -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit " + flags)
		var all, right, wrong int
		for _, row := range profile(t, "-F 999", append(command, "-cp", classes, "Phases")...) {
			if row.thread != "Early" {
				continue
			}
			all++
			switch row.lines[0].Function {
			case "Phases$Early.applyAsInt(int)":
				right++
			case "Phases$Late.applyAsInt(int)":
				wrong++
			}
		}
		if all < 50 || wrong > all/20 || wantNamed && right < all/2 {
			t.Errorf("with %s: of %d samples in Early, %d have its name and %d that of Late", flags, all, right, wrong)
		}
	}
}
