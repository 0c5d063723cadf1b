package result_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/result"
	"github.com/stackmend/stackmend/samples"
)

// mended is a result with all that an export can hold.
func mended() stackmend.Input {
	app := &samples.Module{Path: "/app", BuildID: "ab12", Start: 0x1000, Size: 0x1000, Main: true}
	named := func(function string) []samples.Line {
		return []samples.Line{{Function: function, File: "a.c", Line: 7}}
	}
	frames := []samples.Frame{
		{Address: samples.Address{Raw: 0x1010, Kind: samples.Exact}, Module: app, Lines: append(named("inlined"), named("leaf")...), Checked: true},
		{Address: samples.Address{Raw: 0x1020, Kind: samples.Exact}, Module: app, Lines: named("found"), Origin: samples.CallSite},
		{Origin: samples.Gap, Lines: []samples.Line{{Function: samples.MissingCaller}}},
		{Address: samples.Address{Raw: 0x1030}, Module: app, Origin: samples.Unwound},
		{Address: samples.Address{Kind: samples.Named}, Lines: []samples.Line{{Function: "script", Tier: "interpreted"}}},
		{Origin: samples.Gap, Lines: []samples.Line{{Function: samples.Truncated}}},
	}
	chunk := func(b *samples.Batch) (func(), error) {
		for i := range int64(3000) {
			s := samples.Sample{Time: i, Weight: 10 + i%3, Event: int(i % 2), Has: samples.HasPID | samples.HasSP, PID: i % 5, SP: 1 << 63}
			if i%7 == 1 {
				s.Labels = samples.NewLabels(map[string]string{"a": "b", "c": ""})
			}
			for frame := range 1 + i%6 {
				s.Chain = append(s.Chain, samples.Address{Raw: uint64(frame), Kind: samples.Named})
			}
			b.Append(&s)
			b.Names = append(b.Names, &samples.Names{Process: "app", Thread: "worker"})
		}
		return nil, nil
	}
	return stackmend.Input{Name: "run", Open: func(context.Context) (*ingest.Recording, error) {
		rec := &ingest.Recording{Chunks: func(yield func(ingest.Chunk) bool) { yield(chunk) }}
		events := []samples.Event{{Name: "cpu-clock", Unit: "nanoseconds"}, {Name: "faults", Unit: "count"}}
		rec.Source, rec.Log.Frames = samples.Source{Finished: true, Host: "h", Events: events, WallOffset: new(int64(1e18))}, frames
		return rec, nil
	}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func convert(t testing.TB, cfg *config.Config, name string, inputs ...stackmend.Input) (path string, content []byte) {
	path = filepath.Join(t.TempDir(), name)
	cfg.Outputs = []string{path}
	must(stackmend.Convert(t.Context(), inputs, cfg))
	return path, must(os.ReadFile(path))
}

func file(path string) stackmend.Input {
	in := must(stackmend.Files([]string{path}, config.Default()))[0]
	in.Name = "run"
	return in
}

func TestAResultOfAResultIsTheSame(t *testing.T) {
	for _, trip := range []struct {
		first, second string
		groupBy       []string
	}{
		{"x.parquet", "x.arrow", nil},
		{"x.arrow", "x.parquet", nil},
		{"x.parquet", "x.parquet", []string{"thread", "labels"}},
		{"x.arrow", "x.folded", nil},
		{"x.pb.gz", "x.folded", nil},
		{"x.folded", "x.folded", nil},
	} {
		cfg := config.Default()
		cfg.GroupBy = trip.groupBy
		first, _ := convert(t, cfg, trip.first, mended())
		_, got := convert(t, cfg, trip.second, file(first))
		if _, want := convert(t, cfg, trip.second, mended()); !bytes.Equal(got, want) {
			t.Errorf("%s by way of %s, grouped by %q, differs", trip.second, trip.first, trip.groupBy)
		}
	}
}

func TestMergeEqualsOneRunOverAll(t *testing.T) {
	a, _ := convert(t, config.Default(), "a.pb.gz", mended())
	b, _ := convert(t, config.Default(), "b.pb.gz", mended())
	_, together := convert(t, config.Default(), "all.pb.gz", mended(), mended())
	merged := filepath.Join(t.TempDir(), "merged.pb.gz")
	must(0, stackmend.Merge([]string{a, b}, merged, export.Options{}))
	got, want := must(profile.ParseData(must(os.ReadFile(merged)))), must(profile.ParseData(together))
	got.Comments, want.Comments = nil, nil
	if got.String() != want.String() {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func TestJoinedResultsAreNotReadInPart(t *testing.T) {
	for name, format := range map[string]ingest.Format{"x.parquet": result.Parquet, "x.arrow": result.Arrow} {
		_, content := convert(t, config.Default(), name, mended())
		if _, err := format.Read(ingest.NewFile(bytes.Repeat(content, 2)), ingest.Options{}); err == nil || !strings.Contains(err.Error(), "joined") {
			t.Errorf("%s twice: got %v", name, err)
		}
	}
}

var kept []byte

//go:noinline
func allocate() { kept = make([]byte, 64<<20) }

func TestGosHeapProfileWithoutItsNames(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only ELF files give names")
	}
	allocate()
	runtime.GC()
	var heap bytes.Buffer
	must(0, pprof.WriteHeapProfile(&heap))
	p := must(profile.Parse(&heap))
	for _, strip := range []bool{false, true} {
		if strip {
			p.Function = nil
			for _, l := range p.Location {
				l.Line = nil
			}
		}
		path := filepath.Join(t.TempDir(), "heap")
		must(0, p.Write(&heap))
		must(0, os.WriteFile(path, heap.Next(heap.Len()), 0o600))
		_, folded := convert(t, config.Default(), "x.folded", file(path))
		if !strings.Contains(string(folded), "result_test.allocate 67108864\n") {
			t.Errorf("stripped %t: got %s", strip, folded)
		}
	}
}

func fuzzTable(f *testing.F, name string, format ingest.Format) {
	cfg := config.Default()
	cfg.GroupBy = []string{"labels"}
	_, content := convert(f, cfg, name, mended())
	f.Add(content)
	f.Fuzz(func(_ *testing.T, data []byte) {
		format.Recognizes(data)
		if rec, err := format.Read(ingest.NewFile(data), ingest.Options{KeepGoing: true}); err == nil {
			_ = rec.Close()
		}
	})
}

func FuzzArrow(f *testing.F)   { fuzzTable(f, "x.arrow", result.Arrow) }
func FuzzParquet(f *testing.F) { fuzzTable(f, "x.parquet", result.Parquet) }
