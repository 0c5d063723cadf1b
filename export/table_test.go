package export_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

// pyarrow saves the inputs as Arrow and as Parquet, and checks what a script prints of each table.
func pyarrow(t *testing.T, o export.Options, inputs []*input, script, want string) {
	t.Helper()
	const prologue = `
import sys, pyarrow as pa, pyarrow.compute as pc, pyarrow.parquet as pq
def known(row): return " ".join(f"{k}={v}" for k, v in row.items() if v is not None and k not in ("frames", "stack_id"))
for table in pa.ipc.open_file(sys.argv[1]).read_all(), pq.read_table(sys.argv[2]):
	table.validate(full=True)
`
	got := testenv.Python(t, "pyarrow", prologue+script, save(t, "arrow", o, inputs...), save(t, "parquet", o, inputs...))
	equal(t, "Arrow, then Parquet", tidy(got), tidy(want)+"\n"+tidy(want))
}

func TestEveryColumn(t *testing.T) {
	bad := newInput("bad\xff", cycles).add(samples.Sample{Labels: samples.NewLabels(map[string]string{"\xfe": "", "\xff": "b", "\ufffd": "c\xff"})},
		samples.Names{Thread: "cut \xe2\x82"}, named("f\xc0"))
	pyarrow(t, export.Options{}, []*input{shop("a", 0x400000), bad}, `
	for row in table.to_pylist():
		print(known(row), *map(known, row["frames"]), sep="\n")`, `
		source=a host=web1 process=shop thread=worker time_ns=10 wall_ns=1000010 event=cpu-clock unit=nanoseconds weight=1000 pid=7 tid=8 cpu=0 pc=4260131 sp=112 fp=128 pc_marker=144 labels=[('vm_tag', 'GC'), ('zone', 'eu')] leaf=[libz.so] truncated=False
			function=[libz.so] module=/lib/libz.so build_id=bb22 address=4260131 offset=291 inlined=False origin=sampled checked=True
			function=pack<int> file=pack.h line=7 module=/bin/shop build_id=aa11 address=4194336 offset=4128 inlined=True origin=sampled checked=True
			function=main file=shop.cc line=42 module=/bin/shop build_id=aa11 address=4194336 offset=4128 inlined=False origin=sampled checked=False
		source=a host=web1 time_ns=30 wall_ns=1000030 event=cpu-clock unit=nanoseconds weight=500 pc=9223372036854775816 labels=[] leaf=<anonymous> (a.js) truncated=True
			function=<anonymous> (a.js) address=9223372036854775816 inlined=False origin=marker tier=optimized checked=False
			function=[truncated] inlined=False origin=gap checked=False
		source=bad� thread=cut � time_ns=0 event=cycles unit=count weight=0 pc=4096 labels=[('�', 'c�'), ('��', ''), ('���', 'b')] leaf=f� truncated=False
			function=f� address=4096 inlined=False origin=sampled checked=False`)
}

func TestEmptyTable(t *testing.T) {
	pyarrow(t, export.Options{}, []*input{newInput("a", clock)}, "\tprint(table.shape)", "(0, 21)")
}

func TestGroupedRows(t *testing.T) {
	pyarrow(t, export.Options{GroupBy: []string{"thread", "labels.zone"}}, []*input{shop("a", 0x400000), shop("b", 0x900000)}, `
	for row in table.to_pylist():
		print(known(row), len(row["frames"]))`, `
		thread=worker event=cpu-clock unit=nanoseconds weight=2000 labels=[('zone', 'eu')] leaf=[libz.so] truncated=False samples=2 3
		event=cpu-clock unit=nanoseconds weight=1000 labels=[] leaf=<anonymous> (a.js) truncated=True samples=2 2`)
}

func TestStackID(t *testing.T) {
	unnamed := func(path, buildID string, start, offset uint64) samples.Frame {
		return samples.Frame{Address: samples.Address{Raw: start + offset}, Module: &samples.Module{Path: path, BuildID: buildID, Start: start}}
	}
	at := func(function, file string, line int) samples.Frame {
		return samples.Frame{Lines: []samples.Line{{Function: function, File: file, Line: line}}}
	}
	in := newInput("a", clock)
	for _, stack := range [][]samples.Frame{
		{named("g"), named("f")}, {named("g", "f")}, // the same, inlined or not
		{named("f"), named("g")},
		{at("f", "a.c", 1)}, {at("f", "a.c", 2)}, {at("f", "b.c", 1)}, {at("fa", ".c", 1)},
		{unnamed("/a", "11", 0x1000, 4)}, {unnamed("/moved", "11", 0x9000, 4)}, // the same binary
		{unnamed("/a", "11", 0x1000, 5)}, {unnamed("/a", "22", 0x1000, 4)},
		{unnamed("/a", "", 0x1000, 4)}, {unnamed("/b", "", 0x1000, 4)},
	} {
		in.add(samples.Sample{}, samples.Names{}, stack...)
	}
	pyarrow(t, export.Options{}, []*input{in}, `
	print(*table["stack_id"].combine_chunks().dictionary_encode().indices.to_pylist())`, "0 0 1 2 3 4 5 6 6 7 8 9 10")
}

// The fixture has more than 100,000 rows, since the libraries have faults that small tables hide.
func TestAllFormatsAgreeOnALargeInput(t *testing.T) {
	in := large(150_000, 20_000, 10)
	var count, weight, frames, lines, letters, labels, files int64
	for _, r := range in.rows {
		if r.Event != 0 {
			continue
		}
		count, weight = count+1, weight+r.Weight
		for range r.Labels.All() {
			labels++
		}
		for _, f := range in.framesOf(r.stack) {
			line := f.Shown()[0]
			if line.File != "" {
				files++
			}
			frames, lines, letters = frames+1, lines+int64(line.Line), letters+int64(len(line.Function))
		}
	}
	want := fmt.Sprint(count, weight, frames, lines, letters, labels)

	t.Run("pyarrow", func(t *testing.T) {
		pyarrow(t, export.Options{}, []*input{in}, `
	table = table.filter(pc.field("event") == "cpu-clock")
	frames = pc.list_flatten(table["frames"])
	names = pc.struct_field(frames, "function").cast(pa.string())
	print(len(table), pc.sum(table["weight"]), len(frames), pc.sum(pc.struct_field(frames, "line")),
		pc.sum(pc.binary_length(names)), sum(map(len, table["labels"].to_pylist())))`, want)
	})
	t.Run("DuckDB", func(t *testing.T) {
		query := func(o export.Options, columns string) string {
			return tidy(testenv.Run(t, "duckdb", "-noheader", "-list", "-separator", " ", "-c",
				fmt.Sprintf("SELECT %s FROM '%s' WHERE event = 'cpu-clock'", columns, save(t, "parquet", o, in))))
		}
		equal(t, "totals", query(export.Options{}, `count(*), sum(weight), sum(len(frames)), sum(list_sum([f.line FOR f IN frames])),
			sum(list_sum([len(f.function) FOR f IN frames])), sum(cardinality(labels))`), want)
		equal(t, "grouped totals", query(export.Options{GroupBy: []string{"thread"}},
			"sum(samples), sum(weight), sum(samples * len(frames)), count(*) = count(DISTINCT (stack_id, thread))"), fmt.Sprint(count, weight, frames, true))
	})
	// DuckDB 1.5 crashes on more than 2,048 frames if their dictionaries' indexes have nulls.
	t.Run("DuckDB and Polars on Arrow", func(t *testing.T) {
		got := testenv.Python(t, "pyarrow, duckdb, polars", `
import sys, duckdb, polars as pl, pyarrow as pa
table = pa.ipc.open_file(sys.argv[1]).read_all()
print(*duckdb.sql("""SELECT count(frames[1].function), sum(list_count([f.file FOR f IN frames]))
	FROM "table" WHERE event = 'cpu-clock'""").fetchone())
rows = pl.read_ipc(sys.argv[1]).filter(event="cpu-clock")
print(len(rows), rows["frames"].explode().struct.field("file").count())`, save(t, "arrow", export.Options{}, in))
		equal(t, "samples and files", got, strings.Repeat(fmt.Sprintln(count, files), 2))
	})
	t.Run("pprof", func(t *testing.T) {
		var got [3]int64
		for _, s := range parse(t, encode(t, "pprof", export.Options{}, in)).Sample {
			got = [3]int64{got[0] + s.Value[0], got[1] + s.Value[1], got[2] + s.Value[0]*int64(len(s.Location))}
		}
		equal(t, "totals", got, [3]int64{count, weight, frames})
	})
	t.Run("folded", func(t *testing.T) {
		var got int64
		for line := range strings.Lines(string(encode(t, "folded", export.Options{}, in))) {
			n, err := strconv.ParseInt(strings.Fields(line)[1], 10, 64)
			must(t, err)
			got += n
		}
		equal(t, "weight", got, weight)
	})
}

func TestTruncatedBelowLabelFrames(t *testing.T) {
	frame := func(origin samples.Origin, name string) samples.Frame {
		return samples.Frame{Origin: origin, Lines: []samples.Line{{Function: name}}}
	}
	cut, label := frame(samples.Gap, samples.Truncated), frame(samples.Label, "GC")
	in := newInput("a", clock)
	for _, stack := range [][]samples.Frame{
		{named("f"), cut, label, label}, {named("f"), label}, {label}, {named("f"), frame(samples.Label, samples.Truncated)},
	} {
		in.add(samples.Sample{}, samples.Names{}, stack...)
	}
	pyarrow(t, export.Options{}, []*input{in}, `
	print(*table["truncated"].to_pylist())`, "True False False False")
}
