package export_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/samples"
)

func errorHas(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error %v, want one with %q", err, want)
	}
}

func TestFormatOf(t *testing.T) {
	for _, c := range []struct{ situation, path, name, want, fault string }{
		{"two extensions", "a.b/c.pb.gz", "", "pprof", ""},
		{"capitals", "X.PARQUET", "", "parquet", ""},
		{"the name wins", "x.arrow", "folded", "folded", ""},
		{"unknown name", "x.arrow", "svg", "", `unknown format "svg"; the formats are pprof, arrow`},
		{"unknown extension", "x.gz", "", "", "one of .pb.gz, .arrow"},
		{"standard output", "-", "", "", "needs --format"},
	} {
		t.Run(c.situation, func(t *testing.T) {
			f, err := export.FormatOf(c.path, c.name)
			equal(t, "format", f.Name, c.want)
			if c.fault != "" {
				errorHas(t, err, c.fault)
			}
		})
	}
}

// eachWriter runs a test on every format, with and without grouping.
func eachWriter(t *testing.T, test func(*testing.T, export.Format, export.Options)) {
	for _, f := range export.Formats() {
		t.Run(f.Name, func(t *testing.T) { test(t, f, export.Options{}) })
		t.Run(f.Name+" grouped", func(t *testing.T) { test(t, f, export.Options{GroupBy: []string{"thread"}}) })
	}
}

func TestRefusals(t *testing.T) {
	eachWriter(t, func(t *testing.T, f export.Format, o export.Options) {
		errorHas(t, f.Check(export.Options{GroupBy: []string{"time_ns"}}), `cannot group by "time_ns"`)
		errorHas(t, f.New(io.Discard, export.Options{GroupBy: []string{"time_ns"}}).Close(), `cannot group by "time_ns"`)

		heavy := func() *input { return newInput("heavy", cycles).calls(0, math.MaxInt64, "f") }
		must(t, feed(f.New(io.Discard, o), 9, heavy()))
		errorHas(t, feed(f.New(io.Discard, o), 9, heavy(), heavy()), "more than 64 bits")
		wrapsToZero := heavy().calls(0, math.MaxInt64, "f").calls(0, 2, "f")
		errorHas(t, feed(f.New(io.Discard, o), 9, wrapsToZero), "more than 64 bits")

		o.Event = "cylces"
		errorHas(t, feed(f.New(io.Discard, o), 9, newInput("a", clock), heavy()), `the events are "cpu-clock", "cycles"`)
	})
}

func TestBytesDependOnNeitherCoresNorBatches(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	one := large(70_000, 30_000, 16)
	// Another run numbers frames and stacks in another order.
	renumbered := newInput("large", clock, cycles)
	renumbered.rows = make([]inputRow, len(one.rows))
	for i := len(one.rows) - 1; i >= 0; i-- {
		frames := one.framesOf(one.rows[i].stack)
		for j, f := range frames {
			frames[j] = renumbered.table.Frame(*f)
		}
		renumbered.rows[i] = inputRow{one.rows[i].Sample, renumbered.addStack(frames, true), one.rows[i].names}
	}
	eachWriter(t, func(t *testing.T, f export.Format, o export.Options) {
		var alone, shared bytes.Buffer
		runtime.GOMAXPROCS(1)
		must(t, feed(f.New(&alone, o), 777, one))
		runtime.GOMAXPROCS(4)
		must(t, feed(f.New(&shared, o), 8192, renumbered))
		equal(t, "same bytes", bytes.Equal(alone.Bytes(), shared.Bytes()), true)
	})
}

var errFull = errors.New("the disk is full")

type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	d.room -= len(p)
	if d.room < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestFailedWriteIsReported(t *testing.T) {
	in := large(20_000, 10_000, 16)
	eachWriter(t, func(t *testing.T, f export.Format, o export.Options) {
		size := len(encode(t, f.Name, o, in))
		for _, room := range []int{0, size / 2, size - 1} {
			if err := feed(f.New(&fullDisk{room}, o), 4096, in); !errors.Is(err, errFull) {
				t.Errorf("with room for %d of %d bytes: %v", room, size, err)
			}
		}
	})
}

func TestEarlierInputsAreLetGo(t *testing.T) {
	eachWriter(t, func(t *testing.T, f export.Format, o export.Options) {
		w := f.New(io.Discard, o)
		var first weak.Pointer[samples.Frame]
		for i := range 2 {
			in := shop("shop", 0x400000)
			if i == 0 {
				first = weak.Make(in.framesOf(in.rows[0].stack)[0])
			}
			must(t, w.Encode(in.batches(9)[1])())
		}
		runtime.GC()
		equal(t, "first input's frame", first.Value(), nil)
		must(t, w.Close())
	})
}

func BenchmarkWriters(b *testing.B) {
	for name, in := range map[string]*input{"native": large(1_000_000, 65_000, 16), "deep": large(334_000, 204_000, 60)} {
		batches := in.batches(8192)
		for _, f := range export.Formats() {
			b.Run(name+"/"+f.Name, func(b *testing.B) {
				for b.Loop() {
					w := f.New(io.Discard, export.Options{})
					for _, batch := range batches {
						must(b, w.Encode(batch)())
					}
					must(b, w.Close())
				}
			})
		}
	}
}
