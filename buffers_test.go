package stackmend_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/ingest/buffer"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

func succeed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func defaultChain() *config.Config { return succeed(config.Parse("chain.yaml", nil)) }

func processed(t *testing.T, format string, inputs ...stackmend.Input) (string, error) {
	var out strings.Builder
	_, err := stackmend.Process(t.Context(), inputs, defaultChain(), succeed(export.FormatOf("", format)).New(&out, export.Options{}))
	return out.String(), err
}

func foldedFiles(t *testing.T, paths ...string) string {
	return succeed(processed(t, "folded", succeed(stackmend.Files(paths, defaultChain()))...))
}

const storedVersion2 = `another_vm 1000
host_main;[collected] 1000
host_main;lex;peek 1000
host_main;outer;middle 1000
host_main;outer;middle;inner 1000
`

// Like those of version 1, these fixtures never change. Run.buffer comes from `stackmend pack`.
func TestStoredVersion2(t *testing.T) {
	for _, name := range []string{"run.jsonl", "run.buffer"} {
		if got := foldedFiles(t, "testdata/stored/v2/"+name); got != storedVersion2 {
			t.Errorf("%s gives\n%s", name, got)
		}
	}
}

func TestLinesOfInlines(t *testing.T) {
	inputs := succeed(stackmend.Files([]string{"testdata/stored/v2/run.jsonl"}, defaultChain()))
	var got []string
	for _, line := range succeed(profile.ParseData([]byte(succeed(processed(t, "pprof", inputs...))))).Sample[1].Location[0].Line {
		got = append(got, line.Function.Name+" "+line.Function.Filename+":"+strconv.Itoa(int(line.Line)))
	}
	if want := []string{"inner list.x:31", "middle vm.x:22", "outer vm.x:3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRotatedFilesShareTheirCode(t *testing.T) {
	const header = `{"type":"buffer"`
	dir, cfg := t.TempDir(), defaultChain()
	var paths []string
	for i, text := range strings.Split(string(succeed(os.ReadFile("testdata/stored/v2/run.jsonl"))), header)[1:] {
		paths = append(paths, filepath.Join(dir, strconv.Itoa(i)+".jsonl"))
		if err := os.WriteFile(paths[i], []byte(header+text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	packed := filepath.Join(dir, "1.buffer")
	if _, err := stackmend.Pack(t.Context(), succeed(stackmend.Files(paths[1:2], cfg))[0], packed, cfg); err != nil {
		t.Fatal(err)
	}
	for _, order := range [][]string{paths, {paths[2], paths[1], paths[0]}, {packed, paths[0], paths[2]}} {
		if got := foldedFiles(t, order...); got != storedVersion2 {
			t.Errorf("%q give\n%s", order, got)
		}
	}
	cfg.OutputDir, cfg.Format = t.TempDir(), "folded"
	report := succeed(stackmend.Convert(t.Context(), succeed(stackmend.Files([]string{paths[1], paths[0]}, cfg)), cfg))
	if got := string(succeed(os.ReadFile(report.Outputs[0]))); got != "host_main;[collected] 1000\nhost_main;outer;middle 1000\n" {
		t.Errorf("the second file's own result is\n%s", got)
	}
}

// vm is what Memory and buffer.Writer have in common.
type vm struct {
	addCode   func(codeindex.Code)
	addSample func(ingest.Sample)
	append    func(samples.Sample)
}

// eachWay fills a Memory and a buffer of each form, and gives check the folded stacks or the error.
func eachWay(t *testing.T, fill func(vm), check func(way, folded string, err error)) {
	source := samples.Source{Events: []samples.Event{{Name: "cpu", Unit: "nanoseconds", Period: 7}}}
	memory := stackmend.Memory{Source: source}
	fill(vm{memory.AddCode, memory.AddSample, memory.Append})
	folded, err := processed(t, "folded", memory.Input())
	check("Memory", folded, err)

	for name, newWriter := range map[string]func(io.Writer) *buffer.Writer{"a.jsonl": buffer.NewJSONLinesWriter, "a.buffer": buffer.NewArrowWriter} {
		file := succeed(os.Create(filepath.Join(t.TempDir(), name)))
		w := newWriter(file)
		_ = w.WriteHeader(&source)
		fill(vm{
			func(c codeindex.Code) { _ = w.AddCode(c) },
			func(s ingest.Sample) { _ = w.AddSample(s) },
			func(s samples.Sample) {
				var b samples.Batch
				b.Append(&s)
				_ = w.WriteBatch(&b)
			},
		})
		if err := errors.Join(w.Close(), file.Close()); err != nil {
			check(name, "", err)
			continue
		}
		check(name, foldedFiles(t, file.Name()), nil)
	}
}

func TestZeroValuesAreTheFormatsDefaults(t *testing.T) {
	const want = "main;before 7\nmain;f 16\nmain;f;inlined 7\nmain;lex;peek 7\nmain;own 7\n"
	eachWay(t, func(vm vm) {
		vm.addCode(codeindex.Code{Name: "main", Start: 0x100, Size: 16})
		vm.addCode(codeindex.Code{Name: "before", Start: 0x1f0, Size: 16})
		vm.addCode(codeindex.Code{Name: "own", Start: 0x300, Size: 16, PID: 9, Life: codeindex.Span{From: 5}})
		vm.addSample(ingest.Sample{PC: 0x200, Callers: []uint64{0x110}, Weight: 2})
		vm.addSample(ingest.Sample{PC: 0x200, Callers: []uint64{0x110}, PCIsReturnAddress: true})
		vm.append(samples.Sample{Time: 8, Chain: []samples.Address{{Raw: 0x200}, {Raw: 0x110}}})
		vm.append(samples.Sample{Time: 8, PID: 9, Chain: []samples.Address{{Raw: 0x300}, {Raw: 0x110}}})
		vm.addSample(ingest.Sample{Frames: []ingest.Frame{{Name: "peek", File: "lex.x", Line: 4}, {Name: "lex"}, {Address: 0x110}}})
		vm.addSample(ingest.Sample{Frames: []ingest.Frame{{Address: 0x200}, {Address: 0x110}}})
		vm.addSample(ingest.Sample{PC: 0x208, Callers: []uint64{0x110}})
		vm.addCode(codeindex.Code{Name: "f", Start: 0x200, Size: 16, Inlines: []codeindex.Inline{{Offset: 8, Size: 4, Name: "inlined"}}})
	}, func(way, got string, err error) {
		if got != want || err != nil {
			t.Errorf("%s: error %v, stacks\n%s", way, err, got)
		}
	})
}

func TestMistakesAreErrors(t *testing.T) {
	pc := []samples.Address{{Raw: 1}}
	for want, fill := range map[string]func(vm){
		"sample 0: its chain is empty": func(vm vm) { vm.append(samples.Sample{}) },
		"needs a PC or Frames":         func(vm vm) { vm.addSample(ingest.Sample{Callers: []uint64{1}}) },
		"only one or the other":        func(vm vm) { vm.addSample(ingest.Sample{PC: 1, Frames: []ingest.Frame{{Name: "f"}}}) },
		`frame 0: "name" is missing`:   func(vm vm) { vm.addSample(ingest.Sample{Frames: []ingest.Frame{{Line: 3}}}) },
		"has no event 1":               func(vm vm) { vm.addSample(ingest.Sample{PC: 1, Event: 1}) },
		"weight is negative":           func(vm vm) { vm.append(samples.Sample{Chain: pc, Weight: -1}) },
		"one value for each bit":       func(vm vm) { vm.append(samples.Sample{Chain: pc, Registers: samples.Registers{Mask: 1}}) },
		"frame 4":                      func(vm vm) { vm.append(samples.Sample{Chain: []samples.Address{{Raw: 4, Kind: samples.Named}}}) },
		"needs a name and a size":      func(vm vm) { vm.addCode(codeindex.Code{Name: "f", Start: 1}) },
		`is before "compiled_at"`:      func(vm vm) { vm.addCode(codeindex.Code{Name: "f", Size: 1, Life: codeindex.Span{From: 9, Until: 2}}) },
	} {
		eachWay(t, fill, func(way, _ string, err error) {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %s", way, err, want)
			}
		})
	}
}

// The script runs until the processor's clock has advanced, so a busy machine changes no share.
func TestLuaSampler(t *testing.T) {
	const headers = "/usr/include/lua5.4"
	if _, err := os.Stat(headers); err != nil {
		testenv.Lacks(t, "liblua5.4-dev")
	}
	sampler, run := filepath.Join(t.TempDir(), "sampler"), filepath.Join(t.TempDir(), "run.jsonl")
	t.Chdir("testdata/lua")
	testenv.Run(t, "gcc", "-O2", "-Wall", "-Werror", "sampler.c", "-I"+headers, "-llua5.4", "-o", sampler)
	testenv.Run(t, sampler, "graph.lua", run)

	paths := []string{
		"main chunk;compile;parse;parse;parse;lex;spin;clock",
		"main chunk;compile;[missing caller];function <graph.lua:15>;spin;clock",
		"main chunk;compile;finish",
		"main chunk;gsub;function <graph.lua:25>;spin;clock",
	}
	weights := make([]int, len(paths))
	for line := range strings.Lines(foldedFiles(t, run)) {
		end := strings.LastIndexByte(line, ' ')
		i := slices.IndexFunc(paths, func(path string) bool { return strings.HasPrefix(path+";", line[:end]+";") })
		if i < 0 {
			t.Fatalf("the script has no such calls: %s", line)
		}
		weights[i] += succeed(strconv.Atoi(strings.TrimSpace(line[end:])))
	}
	if weights[1] == 0 || weights[3] == 0 || weights[0] < weights[1]+weights[3] {
		t.Errorf("the weights are %d, and should be as 3:1:0:1", weights)
	}
}
