package export_test

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

func parse(t *testing.T, encoded []byte) *profile.Profile {
	t.Helper()
	p, err := profile.ParseData(encoded)
	must(t, err)
	return p
}

// tidy drops the layout of a tool's output.
func tidy(text string) string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		if !strings.HasPrefix(line, "Time:") {
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
	}
	return strings.Join(lines, "\n")
}

func TestPprofJoinsProcessesAtDifferentAddresses(t *testing.T) {
	p := parse(t, encode(t, "pprof", export.Options{}, shop("a", 0x400000), shop("b", 0x900000)))
	equal(t, "start", p.TimeNanos, 1_000_010)
	equal(t, "profile", tidy(p.String()), tidy(`
		Comment: cpu is the event cpu-clock
		PeriodType: cpu nanoseconds
		Period: 1000
		Duration: 40ns
		Samples:
		samples/count cpu/nanoseconds[dflt]
			2 2000: 1 2
				process:[shop] thread:[worker] vm_tag:[GC] zone:[eu]
			2 1000: 3 4
		Locations
			1: 0x410123 M=2 [libz.so] :0:0 s=0
			2: 0x40001f M=1 pack<int> pack.h:7:0 s=5(_Z4packIiEvv)
				main shop.cc:42:0 s=40
			3: 0x8000000000000008 <anonymous> (a.js) :0:0 s=0()
			4: 0x0 [truncated] :0:0 s=0
		Mappings
			1: 0x400000/0x404000/0x1000 /bin/shop aa11 [FN][FL][LN][IN]
			2: 0x410000/0x411000/0x0 /lib/libz.so bb22`))
}

// summary lists a profile's types, and the values of each leaf.
func summary(p *profile.Profile) string {
	var parts []string
	for _, kind := range p.SampleType {
		parts = append(parts, kind.Type)
	}
	parts = append(parts, "default="+p.DefaultSampleType)
	for _, s := range p.Sample {
		parts = append(parts, fmt.Sprint(s.Location[0].Line[0].Function.Name, s.Value))
	}
	return strings.Join(parts, " ")
}

func TestPprofEventsAreTheSameProcessedTogetherAndMerged(t *testing.T) {
	taskClock := samples.Event{Name: "task-clock", Unit: "nanoseconds"}
	for _, c := range []struct {
		situation, event string
		inputs           []*input
		want             string
	}{
		{"no samples", "", []*input{newInput("a", clock, cycles)}, "samples cpu default=cpu"},
		{"an empty input first", "", []*input{newInput("a", clock), newInput("b", cycles).calls(0, 5, "f")},
			"samples cycles default=cycles f[1 5]"},
		{"different sets", "", []*input{
			newInput("a", clock).calls(0, 3, "f"),
			newInput("b", cycles, clock).calls(0, 5, "g").calls(1, 4, "f"),
			newInput("c", cycles).calls(0, 1, "g"),
		}, "cpu_samples cpu cycles_samples cycles default=cpu f[2 7 0 0] g[0 0 2 6]"},
		{"a chosen view", "cycles", []*input{newInput("a", clock, cycles).calls(0, 3, "f").calls(1, 5, "g")},
			"cpu_samples cpu cycles_samples cycles default=cycles f[1 3 0 0] g[0 0 1 5]"},
		{"two clocks", "", []*input{newInput("a", clock).calls(0, 3, "f"), newInput("b", taskClock).calls(0, 5, "g")},
			"cpu-clock_samples cpu-clock task-clock_samples task-clock default=cpu-clock f[1 3 0 0] g[0 0 1 5]"},
		{"an event called samples", "", []*input{newInput("a", samples.Event{Name: "samples", Unit: "count"}).calls(0, 3, "f")},
			"samples samples_count default=samples_count f[1 3]"},
	} {
		t.Run(c.situation, func(t *testing.T) {
			o := export.Options{Event: c.event}
			equal(t, "together", summary(parse(t, encode(t, "pprof", o, c.inputs...))), c.want)
		})
	}
}

func TestGoToolPprofLeavesNamesAlone(t *testing.T) {
	names := []string{"Foo::bar<int>(int)", "<anonymous> [a.js]", "_Z3foov", "__Z3foov", "_GLOBAL__I_main", "_start", "bad \uFFFD"}
	in := newInput("a", clock).calls(0, 1, names[:len(names)-1]...).calls(0, 1, "bad \xff")
	top := testenv.Run(t, "go", "tool", "pprof", "-top", save(t, "pprof", export.Options{}, in))
	for _, name := range names {
		if !strings.Contains(top, "%  "+name+"\n") {
			t.Errorf("no %q in\n%s", name, top)
		}
	}
}

func TestGoReadsAProfileForOptimization(t *testing.T) {
	at := func(function string, line, start int) samples.Line {
		return samples.Line{Function: function, File: "main.go", Line: line, StartLine: start}
	}
	in := newInput("a", clock).add(samples.Sample{Weight: 1000}, samples.Names{},
		samples.Frame{Lines: []samples.Line{at("main.leaf", 4, 3), at("main.main", 12, 10)}})
	edges := filepath.Join(t.TempDir(), "edges")
	testenv.Run(t, "go", "tool", "preprofile", "-i", save(t, "pprof", export.Options{}, in), "-o", edges)
	text, err := os.ReadFile(edges)
	must(t, err)
	// A caller, its callee, the call's line within the caller, and the samples.
	equal(t, "edges", slices.Equal(strings.Fields(string(text))[3:], []string{"main.main", "main.leaf", "2", "1"}), true)
}

func TestGoToolPprofNamesWhatWeCouldNot(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a compiler that makes ELF")
	}
	dir := t.TempDir()
	source, binary := filepath.Join(dir, "a.c"), filepath.Join(dir, "a")
	must(t, os.WriteFile(source, []byte("int main(void) { return 0; }\n"), 0o600))
	testenv.Run(t, "gcc", "-g", "-fPIE", "-pie", "-o", binary, source)
	file, err := elf.Open(binary)
	must(t, err)
	defer file.Close()
	symbols, err := file.Symbols()
	must(t, err)
	main := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "main" })]
	text := file.Progs[slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Flags&elf.PF_X != 0 })]

	in := newInput("a", clock)
	for _, base := range []uint64{0x7000_0000, 0x9000_0000} {
		module := &samples.Module{Path: binary, Start: base + text.Vaddr, Size: text.Memsz, Offset: text.Off, Main: true}
		// A return address just past main's end belongs to main.
		in.add(samples.Sample{Weight: 1}, samples.Names{}, samples.Frame{Address: samples.Address{Raw: base + main.Value + main.Size}, Module: module})
	}
	if top := tidy(testenv.Run(t, "go", "tool", "pprof", "-top", save(t, "pprof", export.Options{}, in))); !strings.HasSuffix(top, "2ns 100% main") {
		t.Errorf("pprof shows\n%s", top)
	}
}
