package export_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/file"
	"github.com/apache/arrow/go/v15/parquet/metadata"
	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/samples"
)

// These tests read the tables back with Arrow's own Go readers, so they need no other program.

// value is a cell of any type. The zero value is null.
type value struct {
	text    string
	number  int64
	present bool
}

func text(s string) value  { return value{text: s, present: true} }
func number(n int64) value { return value{number: n, present: true} }

func flag(set bool) value {
	if set {
		return number(1)
	}
	return number(0)
}

// flatTable has the values of each field, such as "time_ns" or "frames.line", and under a list's own name
// its length in each row.
type flatTable map[string][]value

func (f flatTable) add(name string, v value) { f[name] = append(f[name], v) }

func (f flatTable) addRecord(record arrow.Record) error {
	for i, column := range record.Columns() {
		name := record.ColumnName(i)
		list, isList := column.(array.ListLike)
		if !isList {
			f.addArray(name, column)
			continue
		}
		for row := range list.Len() {
			start, end := list.ValueOffsets(row)
			f.add(name, number(end-start))
		}
		items := list.ListValues().(*array.Struct)
		for j, member := range items.DataType().(*arrow.StructType).Fields() {
			f.addArray(name+"."+member.Name, items.Field(j))
		}
	}
	return nil
}

func (f flatTable) addArray(name string, a arrow.Array) {
	values := f[name]
	for i := range a.Len() {
		values = append(values, valueAt(a, i))
	}
	f[name] = values
}

func valueAt(a arrow.Array, i int) value {
	if a.IsNull(i) {
		return value{}
	}
	switch a := a.(type) {
	case *array.Dictionary:
		return valueAt(a.Dictionary(), a.GetValueIndex(i))
	case *array.String:
		return text(a.Value(i))
	case *array.Boolean:
		return flag(a.Value(i))
	case *array.Uint64:
		return number(int64(a.Value(i)))
	}
	return number(a.(*array.Int64).Value(i))
}

func readArrow(t *testing.T, data []byte) flatTable {
	reader, err := ipc.NewFileReader(bytes.NewReader(data))
	must(t, err)
	table := flatTable{}
	for i := range reader.NumRecords() {
		record, err := reader.RecordAt(i)
		must(t, err)
		must(t, table.addRecord(record))
	}
	return table
}

// readParquet also checks each column chunk's statistics against its values.
func readParquet(t *testing.T, data []byte) (table flatTable, groupRows []int64) {
	reader, err := file.NewParquetReader(bytes.NewReader(data))
	must(t, err)
	table = flatTable{}
	for g := range reader.NumRowGroups() {
		group := reader.RowGroup(g)
		groupRows = append(groupRows, group.NumRows())
		for i := range group.NumColumns() {
			column, err := group.Column(i)
			must(t, err)
			meta, err := group.MetaData().ColumnChunk(i)
			must(t, err)
			table.addColumnChunk(t, column, meta)
		}
	}
	return table, groupRows
}

func (f flatTable) addColumnChunk(t *testing.T, column file.ColumnChunkReader, meta *metadata.ColumnChunkMetaData) {
	count := meta.NumValues()
	definitions, repetitions := make([]int16, count), make([]int16, count)
	var values []value
	switch column := column.(type) {
	case *file.Int64ColumnChunkReader:
		values = readValues(t, column.ReadBatch, definitions, repetitions, number)
	case *file.BooleanColumnChunkReader:
		values = readValues(t, column.ReadBatch, definitions, repetitions, flag)
	case *file.ByteArrayColumnChunkReader:
		values = readValues(t, column.ReadBatch, definitions, repetitions, func(b parquet.ByteArray) value { return text(string(b)) })
	}
	checkStatistics(t, meta, values)

	path := column.Descriptor().ColumnPath()
	name, inList := path[0], len(path) > 1
	if inList {
		name += "." + path[len(path)-1]
	}
	var lengths []value
	cells := f[name]
	for i, definition := range definitions {
		if repetitions[i] == 0 {
			lengths = append(lengths, number(0))
		}
		if inList && definition == 0 {
			continue
		}
		lengths[len(lengths)-1].number++
		var cell value
		if definition == column.Descriptor().MaxDefinitionLevel() {
			cell, values = values[0], values[1:]
		}
		cells = append(cells, cell)
	}
	f[name] = cells
	if name == "frames.checked" || name == "labels.value" {
		f[path[0]] = append(f[path[0]], lengths...)
	}
}

func readValues[T any](t *testing.T, read func(int64, []T, []int16, []int16) (int64, int, error), definitions, repetitions []int16, convert func(T) value) (values []value) {
	raw := make([]T, len(definitions))
	levels, count, err := read(int64(len(raw)), raw, definitions, repetitions)
	must(t, err)
	equal(t, "levels", levels, int64(len(raw)))
	for _, v := range raw[:count] {
		values = append(values, convert(v))
	}
	return values
}

func checkStatistics(t *testing.T, meta *metadata.ColumnChunkMetaData, values []value) {
	stats, err := meta.Statistics()
	must(t, err)
	name := meta.PathInSchema().String()
	equal(t, "nulls of "+name, stats.NullCount(), meta.NumValues()-int64(len(values)))
	if len(values) == 0 {
		return
	}
	isUnsigned := slices.Contains([]string{"pc", "sp", "fp", "pc_marker", "address", "offset"}, name[strings.LastIndex(name, ".")+1:])
	compare := func(a, b value) int {
		if isUnsigned {
			return cmp.Compare(uint64(a.number), uint64(b.number))
		}
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
	}
	var got [2]value
	switch stats := stats.(type) {
	case *metadata.Int64Statistics:
		got = [2]value{number(stats.Min()), number(stats.Max())}
	case *metadata.BooleanStatistics:
		got = [2]value{flag(stats.Min()), flag(stats.Max())}
	case *metadata.ByteArrayStatistics:
		got = [2]value{text(string(stats.Min())), text(string(stats.Max()))}
	}
	equal(t, "bounds of "+name, got, [2]value{slices.MinFunc(values, compare), slices.MaxFunc(values, compare)})
}

// someColumnsOf works out from the inputs what some fields of each shape must hold.
func someColumnsOf(inputs []*input) flatTable {
	want := flatTable{}
	for _, in := range inputs {
		for _, r := range in.rows {
			want.add("source", text(in.source.Name))
			want.add("time_ns", number(r.Time))
			want.add("pc", number(int64(r.Chain[0].Raw)))
			want.add("sp", value{number: int64(r.SP), present: r.Has&samples.HasSP != 0})
			for key := range r.Labels.All() {
				want.add("labels.key", text(key))
			}
			frames, depth := in.framesOf(r.stack), int64(0)
			for _, f := range frames {
				for i, line := range f.Shown() {
					depth++
					want.add("frames.function", text(line.Function))
					want.add("frames.file", value{text: line.File, present: line.File != ""})
					want.add("frames.line", value{number: int64(line.Line), present: line.Line != 0})
					want.add("frames.checked", flag(f.Checked || i < len(f.Lines)-1))
				}
			}
			want.add("leaf", text(frames[0].Shown()[0].Function))
			want.add("frames", number(depth))
		}
	}
	return want
}

func checkColumns(t *testing.T, what string, got, want flatTable) {
	t.Helper()
	for name, values := range want {
		if !slices.Equal(got[name], values) {
			t.Errorf("%s has the wrong %s: %d values for %d", what, name, len(got[name]), len(values))
		}
	}
}

func TestTablesReadBack(t *testing.T) {
	inputs := []*input{shop("a", 0x400000), large(36_000, 9_000, 4), shop("z", 0x900000)}
	inMemory := flatTable{}
	must(t, feed(export.NewRecordWriter(export.Options{}, inMemory.addRecord), 4096, inputs...))
	checkColumns(t, "the records", inMemory, someColumnsOf(inputs))
	checkColumns(t, "Arrow", readArrow(t, encode(t, "arrow", export.Options{}, inputs...)), inMemory)
	fromParquet, groupRows := readParquet(t, encode(t, "parquet", export.Options{}, inputs...))
	checkColumns(t, "Parquet", fromParquet, inMemory)
	// A small input shares a row group, and a large one's last ends with it.
	equal(t, "row groups", fmt.Sprint(groupRows), "[36002 2]")
}

func TestALongInputHasRowGroupsThatTimeTellsApart(t *testing.T) {
	reader, err := file.NewParquetReader(bytes.NewReader(encode(t, "parquet", export.Options{}, large(130_000, 100, 2))))
	must(t, err)
	var spans []string
	for g := range reader.NumRowGroups() {
		times, err := reader.RowGroup(g).MetaData().ColumnChunk(reader.MetaData().Schema.ColumnIndexByName("time_ns"))
		must(t, err)
		stats, err := times.Statistics()
		must(t, err)
		spans = append(spans, fmt.Sprint(stats.(*metadata.Int64Statistics).Min(), stats.(*metadata.Int64Statistics).Max()))
	}
	equal(t, "times", strings.Join(spans, ", "), "0 122879, 122880 129999")
}

func TestInterpretedFramesHaveNoAddresses(t *testing.T) {
	lex, secret := named("lex"), named("f")
	lex.Address, secret.Address.Raw = samples.Address{Kind: samples.Named}, samples.Withheld
	table, _ := readParquet(t, encode(t, "parquet", export.Options{}, newInput("a", clock).add(samples.Sample{}, samples.Names{}, lex, secret)))
	checkColumns(t, "Parquet", table, flatTable{"pc": {{}}, "frames.address": {{}, {}}})
}

func TestNoRowsAreOneEmptyRecord(t *testing.T) {
	var shapes []string
	use := func(r arrow.Record) error {
		shapes = append(shapes, fmt.Sprint(r.NumRows(), r.NumCols()))
		return nil
	}
	must(t, feed(export.NewRecordWriter(export.Options{}, use), 9, newInput("a", clock)))
	equal(t, "records", fmt.Sprint(shapes), "[0 21]")
}

func TestProfileInMemory(t *testing.T) {
	var got *profile.Profile
	w := export.NewProfileWriter(export.Options{}, func(p *profile.Profile) error {
		got = p
		return p.CheckValid()
	})
	lost := []string{"a: lost 7\nsamples\xff"}
	w.(interface{ SetSummary(export.Summary) }).SetSummary(export.Summary{Warnings: lost, Lasting: lost})
	must(t, feed(w, 9, shop("a", 0x400000)))
	equal(t, "first comment", got.Comments[0], "warning: a: lost 7 samples�")
	got.Comments = got.Comments[1:]
	equal(t, "profile", got.String(), parse(t, encode(t, "pprof", export.Options{}, shop("a", 0x400000))).String())
}
