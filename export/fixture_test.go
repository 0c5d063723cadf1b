package export_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/samples"
)

var (
	clock  = samples.Event{Name: "cpu-clock", Unit: "nanoseconds", Period: 1000}
	cycles = samples.Event{Name: "cycles", Unit: "count"}
)

// input is a recording as it leaves the chain.
type input struct {
	source   samples.Source
	table    samples.Table
	addStack func([]*samples.Frame, bool) samples.StackID
	rows     []inputRow
}

type inputRow struct {
	samples.Sample
	stack samples.StackID
	names *samples.Names
}

func newInput(name string, events ...samples.Event) *input {
	in := &input{source: samples.Source{Name: name, Events: events}}
	in.addStack = in.table.StackAdder()
	return in
}

// add appends a sample of the frames, innermost first.
func (in *input) add(s samples.Sample, names samples.Names, frames ...samples.Frame) *input {
	var interned []*samples.Frame
	for _, f := range frames {
		interned = append(interned, in.table.Frame(f))
	}
	s.Chain = []samples.Address{frames[0].Address}
	in.rows = append(in.rows, inputRow{s, in.addStack(interned, false), &names})
	return in
}

// calls appends a sample of generated code, given root first.
func (in *input) calls(event int, weight int64, functions ...string) *input {
	var frames []samples.Frame
	for _, name := range slices.Backward(functions) {
		frames = append(frames, named(name))
	}
	return in.add(samples.Sample{Event: event, Weight: weight}, samples.Names{}, frames...)
}

// named returns a frame of generated code, with functions inlined into the last.
func named(functions ...string) samples.Frame {
	f := samples.Frame{Address: samples.Address{Raw: 0x1000, Kind: samples.Exact}}
	for _, name := range functions {
		f.Lines = append(f.Lines, samples.Line{Function: name})
	}
	return f
}

func (in *input) batches(size int) []*samples.Batch {
	batches := []*samples.Batch{{Source: &in.source, Table: &in.table}}
	for rows := range slices.Chunk(in.rows, size) {
		b := &samples.Batch{Source: &in.source, Table: &in.table}
		for _, r := range rows {
			b.Append(&r.Sample)
			b.Stack, b.Names = append(b.Stack, r.stack), append(b.Names, r.names)
		}
		batches = append(batches, b)
	}
	return batches
}

func feed(w export.Writer, batchSize int, inputs ...*input) error {
	for _, in := range inputs {
		for _, b := range in.batches(batchSize) {
			if err := w.Encode(b)(); err != nil {
				return err
			}
		}
	}
	return w.Close()
}

func format(t testing.TB, name string) export.Format {
	t.Helper()
	f, err := export.FormatOf("", name)
	must(t, err)
	return f
}

func encode(t testing.TB, name string, o export.Options, inputs ...*input) []byte {
	t.Helper()
	var out bytes.Buffer
	must(t, feed(format(t, name).New(&out, o), 4096, inputs...))
	return out.Bytes()
}

func save(t testing.TB, name string, o export.Options, inputs ...*input) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out"+format(t, name).Extensions[0])
	must(t, os.WriteFile(path, encode(t, name, o, inputs...), 0o600))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n%v\nwant:\n%v", what, got, want)
	}
}

// shop has every kind of frame and column, with its binaries loaded at base.
func shop(name string, base uint64) *input {
	app := &samples.Module{Path: "/bin/shop", BuildID: "aa11", Start: base, Size: 0x4000, Offset: 0x1000, Main: true}
	lib := &samples.Module{Path: "/lib/libz.so", BuildID: "bb22", Start: base + 0x10000, Size: 0x1000}
	main := samples.Frame{Address: samples.Address{Raw: base + 0x20}, Module: app, Lines: []samples.Line{
		{Function: "pack<int>", SystemName: "_Z4packIiEvv", File: "pack.h", Line: 7, StartLine: 5},
		{Function: "main", SystemName: "main", File: "shop.cc", Line: 42, StartLine: 40},
	}}
	deflate := samples.Frame{Address: samples.Address{Raw: lib.Start + 0x123, Kind: samples.Exact}, Module: lib, Checked: true}
	script := samples.Frame{Address: samples.Address{Raw: 1<<63 + 8, Kind: samples.Exact}, Origin: samples.Marker, Lines: []samples.Line{
		{Function: "<anonymous> (a.js)", SystemName: "<anonymous> (a.js)", Tier: "optimized"},
	}}
	cut := samples.Frame{Origin: samples.Gap, Lines: []samples.Line{{Function: samples.Truncated}}}

	in := newInput(name, clock)
	in.source.Host = "web1"
	in.source.WallOffset = new(int64(1_000_000))
	in.add(samples.Sample{
		Time: 10, Weight: 1000, PID: 7, TID: 8, SP: 0x70, FP: 0x80, Marker: 0x90, StackBytes: []byte("a secret"),
		Has:    samples.HasPID | samples.HasTID | samples.HasCPU | samples.HasSP | samples.HasFP | samples.HasMarker,
		Labels: samples.NewLabels(map[string]string{"vm_tag": "GC", "zone": "eu"}),
	}, samples.Names{Process: "shop", Thread: "worker"}, deflate, main)
	return in.add(samples.Sample{Time: 30, Weight: 500}, samples.Names{}, script, cut)
}

// large has enough rows and frames for several chunks, whose last ones bring new names.
func large(rows, stacks, depth int) *input {
	in := newInput("large", clock, cycles)
	random := rand.New(rand.NewPCG(1, 2))
	module := &samples.Module{Path: "/bin/large", Start: 0x400000, Size: 1 << 24, Main: true}
	threads := []*samples.Names{{Process: "large", Thread: "even"}, {Process: "large", Thread: "odd"}}
	var known []samples.StackID
	var frames []*samples.Frame
	for i := range rows {
		if len(known)*rows <= i*stacks {
			frames = frames[min(len(frames), 1+random.IntN(4)):]
			for want := depth/2 + random.IntN(depth); len(frames) < want; {
				n := random.IntN(100 + i/4)
				f := samples.Frame{Address: samples.Address{Raw: module.Start + uint64(n)}, Module: module}
				if n%7 > 0 {
					f.Lines = []samples.Line{{Function: fmt.Sprint("function", n/3), File: "large.c", Line: n % 5}}
				}
				frames = slices.Insert(frames, 0, in.table.Frame(f))
			}
			known = append(known, in.addStack(frames, false))
		}
		stack := known[len(known)-1-random.IntN(min(len(known), 500))]
		s := samples.Sample{Time: int64(i), Weight: int64(1 + i%10), Event: i % 3 / 2, Chain: []samples.Address{in.framesOf(stack)[0].Address}}
		if i%1000 == 0 {
			s.Labels = samples.NewLabels(map[string]string{"round": fmt.Sprint(i / 1000)})
		}
		in.rows = append(in.rows, inputRow{s, stack, threads[i/100%2]})
	}
	return in
}

func (in *input) framesOf(stack samples.StackID) []*samples.Frame {
	b := samples.Batch{Table: &in.table, Stack: []samples.StackID{stack}}
	return b.AppendFrames(nil, 0)
}
