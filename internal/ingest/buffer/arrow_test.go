package buffer

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
)

// pyarrowTables returns the files of testdata/tables.py by their names.
func pyarrowTables(t testing.TB) map[string][]byte {
	dir := t.TempDir()
	testenv.Python(t, "pyarrow", "import runpy; runpy.run_path('testdata/tables.py')", dir)
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) == 0 {
		t.Fatal("no tables: ", err)
	}
	tables := map[string][]byte{}
	for _, entry := range entries {
		tables[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
	}
	return tables
}

func TestTablesFromPyarrow(t *testing.T) {
	wantErrors := map[string]string{
		"bad misspelled":   `row 4: sample: unknown field "pcMarker"; did you mean "pc_marker"?`,
		"bad rounded":      `"callers" item 2 is a floating-point number too large to be exact`,
		"bad joined files": "Arrow files cannot be joined",
		"bad untyped":      `no "type" column`,
		"bad date":         `"time" must be a whole number`,
	}
	for name, data := range pyarrowTables(t) {
		t.Run(name, func(t *testing.T) {
			want, isBad := wantErrors[name]
			if !isBad {
				checkSame(t, mustLoad(t, Arrow, data), clean())
			} else if _, _, err := load(Arrow, data, false); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}

func TestPyarrowReadsAndRewritesOurBuffer(t *testing.T) {
	want, path := everyField(t), filepath.Join(t.TempDir(), "run.buffer")
	if err := os.WriteFile(path, want.encode(t, NewArrowWriter, 1), 0o600); err != nil {
		t.Fatal(err)
	}
	rewritten := testenv.Python(t, "pyarrow", `
import sys, pyarrow as pa
table = pa.ipc.open_stream(sys.argv[1]).read_all()
table.validate(full=True)
with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as out:
    out.write_table(table)`, path)
	checkSame(t, mustLoad(t, Arrow, []byte(rewritten)), want)
}

// threeBatches returns a buffer with batches of 100 samples, and the offsets at which they begin
// and the last one ends.
func threeBatches(t testing.TB) (c content, data []byte, bounds []int) {
	c = manySamples(300)
	var out bytes.Buffer
	w := NewArrowWriter(&out)
	_ = w.WriteHeader(&c.Source)
	_ = w.Flush()
	bounds = append(bounds, out.Len())
	for rows := range slices.Chunk(c.Samples, 100) {
		_ = w.WriteBatch(batchOf(rows))
		_ = w.Flush()
		bounds = append(bounds, out.Len())
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return c, out.Bytes(), bounds
}

func TestArrowCutOffAnywhere(t *testing.T) {
	_, data, bounds := threeBatches(t)
	for end := 1; end < len(data); end += 13 {
		got, warnings, err := load(Arrow, data[:end], false)
		whole, _ := slices.BinarySearch(bounds, end+1)
		if whole == 0 {
			if err == nil {
				t.Fatalf("cut at %d, before the header: no error", end)
			}
			continue
		}
		// Messages end at multiples of 8, and a stream need not have an end marker.
		if err != nil || len(got.Samples) != 100*(whole-1) || len(warnings) > 1 || len(warnings) == 0 && end%8 != 0 {
			t.Fatalf("cut at %d: %d samples, warnings %q, error %v", end, len(got.Samples), warnings, err)
		}
	}
}

func TestArrowDamage(t *testing.T) {
	want, intact, bounds := threeBatches(t)
	const zstdMagic = "\x28\xb5\x2f\xfd"
	lastFrame := bytes.LastIndex(intact[:bounds[2]], []byte(zstdMagic))
	firstFrame := bounds[1] + bytes.Index(intact[bounds[1]:], []byte(zstdMagic))
	timeFrame := bounds[1] + bytes.Index(intact[bounds[1]:], append(binary.LittleEndian.AppendUint64(nil, 800), zstdMagic...)) + 8
	for _, test := range []struct {
		situation string
		damage    func(data []byte) []byte
		want      string
		kept      int
	}{
		{"a bit in a value", func(d []byte) []byte { d[timeFrame+40] ^= 1; return d }, "does not decompress", 200},
		{"a huge decompressed size", func(d []byte) []byte { d[timeFrame-3] = 1; return d }, "more than the limit", 200},
		{"a message's marker", func(d []byte) []byte { d[bounds[2]] = 0; return d }, "is damaged", 200},
		{"a length past the end", func(d []byte) []byte { d[bounds[1]+6] = 0x10; return d }, "is damaged", 100},
		{"all buffers of a batch", func(d []byte) []byte { clear(d[firstFrame:lastFrame]); return d }, "is damaged", 100},
		{"text after the end", func(d []byte) []byte { return append(d, "no Arrow stream"...) }, "is damaged", 300},
	} {
		t.Run(test.situation, func(t *testing.T) {
			data := test.damage(bytes.Clone(intact))
			_, _, err := load(Arrow, data, false)
			if err == nil || !strings.HasPrefix(err.Error(), "offset 0x") || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an offset and %s", err, test.want)
			}
			got, warnings, err := load(Arrow, data, true)
			if err != nil || len(got.Samples) != test.kept || len(warnings) == 0 {
				t.Fatalf("going on: %d samples, warnings %q, error %v", len(got.Samples), warnings, err)
			}
			for _, s := range got.Samples {
				if !reflect.DeepEqual(s, want.Samples[s.Time]) {
					t.Fatalf("kept a wrong sample: %+v", s)
				}
			}
		})
	}
}

func TestAViewThatStandsForGigabytesIsRefused(t *testing.T) {
	data := testenv.Python(t, "pyarrow", `
import sys, pyarrow as pa
rows = 4096
name = pa.DictionaryArray.from_arrays(pa.array([0] * rows, pa.int8()), ["x" * (1 << 20)])
table = pa.table({"type": ["thread"] * rows, "pid": [1] * rows, "tid": [1] * rows, "name": name})
with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as out:
    out.write_table(table)`)
	if _, _, err := load(Arrow, []byte(data), true); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

// Damage must be found by a check: the reader takes no panic for it.
func TestNoDamagePanics(t *testing.T) {
	tables := pyarrowTables(t)
	tables["ours"] = everyField(t).encode(t, NewArrowWriter, 2)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		for range 100 {
			data := bytes.Clone(tables[name])
			data[random.IntN(len(data))] = []byte{0, 1, 4, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(6)]
			if Arrow.Recognizes(data) {
				_, _, _ = load(Arrow, data, true)
			}
		}
	}
}
