package stackmend_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/zstd"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/testenv"
)

var (
	mutations    = flag.Int("mutations", 200, "how many damaged inputs TestMutations processes")
	mutationSeed = flag.Uint64("mutation-seed", 1, "the seed of TestMutations")
)

// realInputs are kinds of recording, each with a way to get some.
var realInputs = []struct {
	kind  string
	paths func(*testing.T) []string
}{
	{"buffers", func(*testing.T) []string {
		return []string{testenv.Repo("cli/demo.jsonl"), testenv.Repo("internal/ingest/buffer/testdata/clean.jsonl")}
	}},
	{"Dart profiles", func(*testing.T) []string {
		return []string{testenv.Repo("internal/ingest/dartprofile/testdata/cpu-samples.json")}
	}},
	{"recorded now", recordShell},
	{"public recordings", func(t *testing.T) []string {
		return slices.Concat(public(t, "*/*.data"), public(t, "*/perf.data.*"))
	}},
}

func public(t *testing.T, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(testenv.Public(t), pattern))
	return paths
}

func recordShell(t *testing.T) (paths []string) {
	perf, dir := testenv.Perf(t), t.TempDir()
	for i, options := range []string{"-g", "--call-graph dwarf,1024", "-g -z -e page-faults"} {
		path := filepath.Join(dir, fmt.Sprint(i, ".data"))
		testenv.Run(t, perf, slices.Concat(strings.Fields("record -qNB --no-bpf-event -e cpu-clock "+options),
			[]string{"-o", path, "sh", "-c", "i=0; while [ $i -lt 10000 ]; do i=$((i+1)); done; ls / >/dev/null"})...)
		paths = append(paths, path)
	}
	return paths
}

func fileInput(path string, cfg *config.Config) stackmend.Input {
	inputs, _ := stackmend.Files([]string{path}, cfg) // only a directory can fail
	inputs[0].Name = "input"
	return inputs[0]
}

func processFile(t *testing.T, path string, cfg *config.Config, out io.Writer, formatName string) error {
	format, err := export.FormatOf("", formatName)
	if err != nil {
		t.Fatal(err)
	}
	_, err = stackmend.Process(t.Context(), []stackmend.Input{fileInput(path, cfg)}, cfg, format.New(out, export.Options{Cores: 1}))
	return err
}

func packed(t *testing.T, path, extension string) string {
	cfg, out := config.Default(), filepath.Join(t.TempDir(), filepath.Base(path)+extension)
	if _, err := stackmend.Pack(t.Context(), fileInput(path, cfg), out, cfg); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestPackingChangesNoResult(t *testing.T) {
	result := func(t *testing.T, path string) string {
		var out bytes.Buffer
		if err := processFile(t, path, config.Default(), &out, "pprof"); err != nil {
			t.Fatal(err)
		}
		p, err := profile.Parse(&out)
		if err != nil {
			t.Fatal(err)
		}
		// What a reader had to skip is told by pack, and is no longer in the buffer.
		p.Comments = slices.DeleteFunc(p.Comments, func(c string) bool { return strings.Contains(c, "hardware trace") })
		return p.String()
	}
	for _, inputs := range realInputs {
		t.Run(inputs.kind, func(t *testing.T) {
			for _, path := range inputs.paths(t) {
				want := result(t, path)
				for _, extension := range []string{".buffer", ".jsonl"} {
					if result(t, packed(t, path, extension)) != want {
						t.Errorf("%s gives another profile as %s", path, extension)
					}
				}
			}
		})
	}
}

// TestMutations damages real inputs and runs them through the whole pipeline. If that crashes, the
// input is left in the test's temporary directory.
func TestMutations(t *testing.T) {
	share := *mutations / (len(realInputs) + 1)
	for _, inputs := range realInputs {
		t.Run(inputs.kind, func(t *testing.T) {
			paths := inputs.paths(t)
			paths = append(paths, packed(t, paths[0], ".buffer"), packed(t, paths[len(paths)/2], ".jsonl"))
			mutateEach(t, paths, share, func(path string, _ *config.Config) string { return path })
		})
	}
	t.Run("side files", func(t *testing.T) {
		paths := slices.Concat(public(t, "*/*julia.dump"), public(t, "*/jitlink.dump"), public(t, "*/nodejs*"))
		mutateEach(t, paths, share, func(path string, cfg *config.Config) string {
			if strings.HasSuffix(path, ".dump") {
				cfg.Jitdumps = []string{path}
			} else {
				cfg.PerfMaps = []string{path}
			}
			return testenv.Repo("ingest/buffer/testdata/clean.jsonl")
		})
	})
}

// mutateEach has use say which input to process, given a damaged file.
func mutateEach(t *testing.T, paths []string, count int, use func(damaged string, cfg *config.Config) string) {
	const patience, maxAllocation = 2 * time.Minute, 1 << 30
	r, dir, failed := rand.New(rand.NewPCG(*mutationSeed, 0)), t.TempDir(), 0
	for i := range count {
		source := paths[i%len(paths)]
		data, err := os.ReadFile(source)
		if err != nil {
			t.Fatal(err)
		}
		cfg, damaged := config.Default(), filepath.Join(dir, filepath.Base(source))
		cfg.KeepGoing = r.IntN(2) == 0
		if err := os.WriteFile(damaged, mutate(r, data), 0o600); err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		watchdog := time.AfterFunc(patience, func() { panic(damaged + " hangs") })
		err = processFile(t, use(damaged, cfg), cfg, io.Discard, export.Formats()[r.IntN(len(export.Formats()))].Name)
		watchdog.Stop()
		runtime.ReadMemStats(&after)
		if err != nil {
			failed++
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > maxAllocation {
			t.Errorf("mutation %d of %s allocates %d MiB", i, source, allocated>>20)
		}
	}
	t.Logf("%d of %d were refused", failed, count)
	if failed == count {
		t.Error("no damaged input got as far as an export")
	}
}

func mutate(r *rand.Rand, data []byte) []byte {
	if r.IntN(16) == 0 {
		data = zstd.EncodeTo(nil, data)
	}
	extremes := []string{"\x00\x00\x00\x00\x00\x00\x00\x00", "\xff\xff\xff\xff\xff\xff\xff\xff", "\xff\xff\xff\x7f", "\xff\xff", "99999999", "ffffffff"}
	for range 1 + r.IntN(4) {
		// Half of the damage goes near the ends, where the headers and tables are.
		near := r.IntN(min(len(data), 2048))
		at := []int{r.IntN(len(data)), r.IntN(len(data)), near, len(data) - 1 - near}[r.IntN(4)]
		other := r.IntN(len(data))
		piece := slices.Clone(data[other:min(len(data), other+1+r.IntN(256))])
		switch r.IntN(12) {
		case 0:
			data = data[:at+1]
		case 1:
			data = slices.Insert(data, at, piece...)
		case 2:
			data = slices.Delete(data, at+1, min(len(data), at+1+len(piece)))
		case 3:
			copy(data[at:], piece)
		case 4, 5, 6:
			copy(data[at&^1:], extremes[r.IntN(len(extremes))])
		default:
			data[at] ^= 1 << r.IntN(8)
		}
	}
	return data
}
