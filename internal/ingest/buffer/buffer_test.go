package buffer

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// content is all that a recording holds.
type content struct {
	Source     samples.Source
	Log        codeindex.Log
	HasJITCode bool
	Samples    []samples.Sample
}

var forms = []struct {
	name      string
	format    ingest.Format
	newWriter func(io.Writer) *Writer
}{
	{"JSON Lines", JSONLines, NewJSONLinesWriter},
	{"Arrow", Arrow, NewArrowWriter},
}

func load(format ingest.Format, data []byte, keepGoing bool) (c content, warnings []string, err error) {
	recording, err := format.Read(ingest.NewFile(data), ingest.Options{KeepGoing: keepGoing, Cores: 2})
	if err != nil {
		return c, nil, err
	}
	defer func() { err = errors.Join(err, recording.Close()) }()
	c = content{Source: recording.Source, Log: recording.Log, HasJITCode: recording.HasJITCode}
	for chunk := range recording.Chunks {
		var batch samples.Batch
		release, err := chunk(&batch)
		if err != nil {
			return c, nil, err
		}
		for row := range batch.Len() {
			s := batch.Row(row)
			s.StackBytes = bytes.Clone(s.StackBytes)
			c.Samples = append(c.Samples, s)
		}
		release()
	}
	return c, recording.Warnings, nil
}

func mustLoad(t testing.TB, format ingest.Format, data []byte) content {
	t.Helper()
	if !format.Recognizes(data[:min(len(data), 64<<10)]) {
		t.Fatalf("not recognized as a %s", format.Name)
	}
	c, warnings, err := load(format, data, false)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	return c
}

func batchOf(rows []samples.Sample) *samples.Batch {
	batch := new(samples.Batch)
	for i := range rows {
		batch.Append(&rows[i])
	}
	return batch
}

// encode flushes after the log and after each samplesPerFlush samples.
func (c content) encode(t testing.TB, newWriter func(io.Writer) *Writer, samplesPerFlush int) []byte {
	t.Helper()
	var out bytes.Buffer
	w := newWriter(&out)
	// A writer repeats its first error, so the last call's tells of all.
	_ = w.WriteHeader(&c.Source)
	_ = w.WriteInfo(&c.Source, c.HasJITCode)
	_ = w.WriteLog(&c.Log)
	for rows := range slices.Chunk(c.Samples, samplesPerFlush) {
		_ = w.Flush()
		_ = w.WriteBatch(batchOf(rows))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func checkSame(t testing.TB, got, want content) {
	t.Helper()
	if len(got.Samples) != len(want.Samples) {
		t.Fatalf("got %d samples, want %d", len(got.Samples), len(want.Samples))
	}
	for i := range want.Samples {
		if !reflect.DeepEqual(got.Samples[i], want.Samples[i]) {
			t.Fatalf("sample %d:\n got %+v\nwant %+v", i, got.Samples[i], want.Samples[i])
		}
	}
	got.Samples, want.Samples = nil, nil
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}

func TestOnlyEqualChainsShareAHash(t *testing.T) {
	text := `{"type":"buffer","version":1}` + "\n"
	for _, chain := range []string{
		`"pc":1,"callers":[2]`, `"pc":"0x1","callers":["0x2"]`, `"pc":2,"callers":[2]`, `"pc":1,"callers":[3]`, `"pc":1`,
		`"pc":1,"callers":[2],"address_kinds":"ec"`, `"pc":1,"callers":[2],"address_spaces":"ku"`,
		`"pc":1,"callers":[2],"callers_truncated":true`, `"pc":1,"callers":[2],"pc_is_return_address":true`,
	} {
		text += `{"type":"sample","time":1,` + chain + "}\n"
	}
	recording, err := JSONLines.Read(ingest.NewFile([]byte(text)), ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for chunk := range recording.Chunks {
		free, err := chunk.Read(func(b *samples.Batch) {
			if distinct := len(slices.Compact(slices.Sorted(slices.Values(b.ChainHash)))); distinct != 8 {
				t.Errorf("%d distinct hashes, want 8", distinct)
			}
		})
		free()
		if err != nil {
			t.Error(err)
		}
	}
}
