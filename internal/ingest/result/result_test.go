package result

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// read gives a line for each row: its event, count, weight, labels and stack, innermost first.
func read(format ingest.Format, data []byte, keepGoing bool) (rows, warnings []string, err error) {
	rec, err := format.Read(ingest.NewFile(data), ingest.Options{KeepGoing: keepGoing})
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = rec.Close() }()
	for chunk := range rec.Chunks {
		free, err := chunk.Read(func(b *samples.Batch) {
			for i := range b.Len() {
				s := b.Row(i)
				var stack []string
				for _, address := range s.Chain {
					stack = append(stack, describe(&rec.Log.Frames[address.Raw]))
				}
				rows = append(rows, fmt.Sprint(rec.Source.Events[s.Event].Name, " ", b.Count(i), " ", s.Weight, " ", maps.Collect(s.Labels.All()), " ", stack))
			}
		})
		free()
		if err != nil {
			return nil, nil, err
		}
	}
	return rows, rec.Warnings, nil
}

func describe(f *samples.Frame) string {
	var names []string
	for _, line := range f.Shown() {
		names = append(names, line.Function)
	}
	if f.Origin != samples.Sampled {
		return fmt.Sprintf("%s(%v)", strings.Join(names, "<"), f.Origin)
	}
	return strings.Join(names, "<")
}

func wantRows(t *testing.T, format ingest.Format, data []byte, want ...string) {
	t.Helper()
	got, warnings, err := read(format, data, false)
	if !format.Recognizes(data) || err != nil || len(warnings) > 0 || !slices.Equal(got, want) {
		t.Errorf("%.40q: recognized %t, error %v, warnings %q\ngot  %q\nwant %q", data, format.Recognizes(data), err, warnings, got, want)
	}
}

func fuzzRead(f *testing.F, format ingest.Format) {
	f.Fuzz(func(_ *testing.T, data []byte) {
		format.Recognizes(data)
		_, _, _ = read(format, data, true)
	})
}

func TestFoldedAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		"[truncated];main;f(int, char) 12\nmain 3\n",
		"# made by a script\r\n\r\n[truncated];main;f(int, char) 12\r\nmain 3",
		"[truncated];main;f(int, char)\t12.0 \n\ufeff  main;  3\nidle 0\n",
		"[truncated];main;f(int, char) 12\rmain 3\r",
	} {
		wantRows(t, Folded, []byte(text), "samples 12 12 map[] [f(int, char) main [truncated](gap)]", "samples 3 3 map[] [main]")
	}
	wantRows(t, Folded, []byte("a 2002002\nb 3003003\n"), "samples 2 2002002 map[] [a]", "samples 3 3003003 map[] [b]")
}

func TestDamagedFolded(t *testing.T) {
	for line, want := range map[string]string{
		"a;b":                    "line 2: not a stack and its weight",
		"a -1":                   "line 2: not a stack and its weight",
		"a 1.5":                  "line 2: the weight is not a whole number",
		"a 99999999999999999999": "line 2: the weight does not fit",
		strings.Repeat("a;", ingest.MaxStackDepth) + "a 1": "line 2: a stack has more frames than the limit",
	} {
		text := []byte("x 1\n" + line + "\ny 1\n")
		_, _, err := read(Folded, text, false)
		rows, warnings, _ := read(Folded, text, true)
		if !Folded.Recognizes(text) || err == nil || !strings.Contains(err.Error(), want) || len(rows) != 2 || len(warnings) != 1 {
			t.Errorf("%.20q: got %v; going on, %d rows and %q", line, err, len(rows), warnings)
		}
	}
	if rows, warnings, err := read(Folded, []byte("x 1\nmain;par"), false); err != nil || len(rows) != 1 || len(warnings) != 1 {
		t.Errorf("cut off: got %q, %q, %v", rows, warnings, err)
	}
}

func TestOtherFilesAreNoResults(t *testing.T) {
	for _, text := range []string{
		"Dear reader,\nsee page 3\nand\nso on\n", "7f0012 40 LazyCompile:~f a 12\n", `{"type": 1`, "\x7fELF\x02\x01\x01\x00 1\n", "\n\n",
		"app 41 7.250101: 250000 cpu-clock: \n\t1139 main+0x10 (/app)\n",
	} {
		for _, format := range []ingest.Format{Folded, Pprof, Arrow, Parquet} {
			if format.Recognizes([]byte(text)) {
				t.Errorf("%q passes for %s", text, format.Name)
			}
		}
	}
}

func FuzzFolded(f *testing.F) {
	f.Add([]byte("[truncated];main;f 12\r\n# x\nmain 30000.0"))
	fuzzRead(f, Folded)
}
