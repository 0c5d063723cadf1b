package input

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// echo is a format whose one event is named by the file's content, and whose one chunk fails.
var echo = []ingest.Format{{
	Name:       "echo",
	Extensions: []string{".data", ".buffer"},
	MainFile:   "data",
	Recognizes: func(head []byte) bool { return hasPrefix(head, "echo", "PERFILE2", "{") },
	Read: func(file *ingest.File, _ ingest.Options) (*ingest.Recording, error) {
		data, release, err := file.View(0, file.Size)
		if err != nil {
			return nil, err
		}
		defer release()
		if string(data) == "echo badly" {
			return nil, errors.New("offset 0x5: bad")
		}
		r := &ingest.Recording{Source: samples.Source{Events: []samples.Event{{Name: string(data)}}}}
		if !bytes.HasSuffix(data, []byte(".")) {
			r.CutOff = "the last record ends too early"
			r.Warnings = []string{r.CutOff}
		}
		r.Chunks = slices.Values([]ingest.Chunk{func(*samples.Batch) (func(), error) { return nil, errors.New("line 9: bad") }})
		return r, nil
	},
}}

func compressed(w io.WriteCloser, out *bytes.Buffer, text string) string {
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func gzipped(text string) string {
	var out bytes.Buffer
	return compressed(gzip.NewWriter(&out), &out, text)
}

func zstdOf(text string) string {
	var out bytes.Buffer
	w, _ := zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest))
	return compressed(w, &out, text)
}

func lz4Of(text string) string {
	var out bytes.Buffer
	return compressed(lz4.NewWriter(&out), &out, text)
}

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func openText(t *testing.T, path string, options ingest.Options) (text string, warnings []string, err error) {
	t.Helper()
	r, err := Open(t.Context(), path, echo, options)
	if err != nil {
		return "", nil, err
	}
	if err := r.Close(); err != nil || r.Source.Name != path {
		t.Errorf("the source is named %q, and closing gives %v", r.Source.Name, err)
	}
	return r.Source.Events[0].Name, r.Warnings, nil
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return "echo" + string(data) + "."
}

func TestOpenUndoesWrappers(t *testing.T) {
	const text = "echo é."
	large := noise(4<<20 + 1)
	for _, test := range []struct{ situation, content, want string }{
		{"plain", text, text},
		{"gzip", gzipped(text), text},
		{"gzip that was appended to", gzipped("echo ") + gzipped("é."), text},
		{"zstd", zstdOf(text), text},
		{"what xz makes of it", "\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\x00\x74\x2f\xe5\xa3\x01\x00\x04\x65\x63\x68\x6f\x2e\x00\x00\x00\x00\x50\x11\x07\x63\x7f\xc0\xb7\xe9\x00\x01\x1d\x05\xb8\x2d\x80\xaf\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a", "echo."},
		{"what bzip2 makes of it", "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xb4\x00\x62\xe6\x00\x00\x01\x11\x00\x00\x01\x0a\x40\xa0\x00\x21\x86\x81\x9a\x0c\x53\x71\x77\x24\x53\x85\x09\x0b\x40\x06\x2e\x60", "echo."},
		{"lz4", lz4Of(text), text},
		{"more than a spool keeps in memory", zstdOf(large), large},
		{"a byte-order mark", "\xef\xbb\xbf" + text, text},
		{"UTF-16 in gzip", gzipped("\xff\xfee\x00c\x00h\x00o\x00 \x00\xe9\x00.\x00"), text},
	} {
		got, warnings, err := openText(t, writeFile(t, t.TempDir(), "in", test.content), ingest.Options{})
		if got != test.want || len(warnings) > 0 || err != nil {
			t.Errorf("%s: got %.20q, warnings %q, error %v", test.situation, got, warnings, err)
		}
	}
}

func TestOpenStandardInput(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func(saved *os.File) { os.Stdin = saved }(os.Stdin)
	os.Stdin = r
	go compressed(w, new(bytes.Buffer), gzipped("echo."))
	if got, _, err := openText(t, StandardInput, ingest.Options{}); got != "echo." {
		t.Errorf("got %q, error %v", got, err)
	}
}

func TestCutOffWrapperGivesOneWarning(t *testing.T) {
	whole := noise(1 << 20)
	for _, content := range []string{gzipped(whole), zstdOf(whole)} {
		got, warnings, err := openText(t, writeFile(t, t.TempDir(), "in", content[:len(content)/2]), ingest.Options{})
		if err != nil || len(got) < len(whole)/4 || !strings.HasPrefix(whole, got) || len(warnings) != 1 || !strings.Contains(warnings[0], "cut off") {
			t.Errorf("got %d bytes, warnings %q, error %v", len(got), warnings, err)
		}
	}
}

func TestDamagedWrapper(t *testing.T) {
	content := []byte(gzipped(noise(1 << 17)))
	content[len(content)/2]++
	path := writeFile(t, t.TempDir(), "in", string(content))
	if _, _, err := openText(t, path, ingest.Options{}); err == nil || !strings.Contains(err.Error(), "compressed data is damaged") {
		t.Errorf("got %v", err)
	}
	if _, warnings, err := openText(t, path, ingest.Options{KeepGoing: true}); err != nil || len(warnings) != 1 {
		t.Errorf("going on: warnings %q, error %v", warnings, err)
	}
}

func TestABombIsRefusedBeforeItFillsTheDisk(t *testing.T) {
	bomb := zstdOf("echo") + strings.Repeat(zstdOf(strings.Repeat("\n", 16<<20)), 64)
	if _, _, err := openText(t, writeFile(t, t.TempDir(), "in", bomb), ingest.Options{}); err == nil || !strings.Contains(err.Error(), "more than the limit") {
		t.Errorf("got %v", err)
	}
}

func TestOpenSaysWhatAFileIs(t *testing.T) {
	for content, want := range map[string]string{
		"":                        "the file is empty",
		gzipped("\n"):             "the file is empty",
		gzipped("echo.")[:5]:      "cannot read its beginning",
		gzipped(gzipped("echo.")): "compressed twice",
		"app  41 [001]  7.250101:  250000 cpu-clock: \n\t    1139 main+0x10 (/app)\n": "the text of perf script",
		"     my app 41/42  7.250101123: cycles:u:  5581 main+0x10 (/app)\n":          "the text of perf script",
		"# ========\n# captured on":     "the text of perf script",
		"DTiJ\x01\x00\x00\x00":          "a jitdump",
		"7f0012 40 LazyCompile:~f a 12": "a perf map",
		"\x7fELF\x02":                   "an ELF file",
		"PK\x03\x04":                    "unpack it first",
		"Dear reader,\n":                "not in a format that stackmend reads (echo)",
		"# A title\n{}":                 "line 1: not JSON; remove what comes before the echo",
		"echo badly":                    "offset 0x5: bad",
	} {
		path := writeFile(t, t.TempDir(), "in", content)
		if _, err := Open(t.Context(), path, echo, ingest.Options{}); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", content, err, want)
		}
	}
}

func TestErrorsNameTheFileOnce(t *testing.T) {
	path := writeFile(t, t.TempDir(), "in", "echo.")
	if _, err := Open(t.Context(), path+"x", echo, ingest.Options{}); !errors.Is(err, os.ErrNotExist) || strings.Count(err.Error(), path) != 1 {
		t.Errorf("a missing file: %v", err)
	}
	r, err := Open(t.Context(), path, echo, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	if _, err := slices.Collect(r.Chunks)[0](nil); err == nil || err.Error() != path+": line 9: bad" {
		t.Errorf("a chunk: %v", err)
	}
}

func TestExpand(t *testing.T) {
	dir := t.TempDir()
	var want []string
	for _, file := range []struct {
		name, content string
		isInput       bool
	}{
		{".hidden/run", "echo.", false},
		{"a/any name", "echo.", true},
		{"a/app", "\x7fELF", false},
		{"a/jit-7.dump", "DTiJ", false},
		{"a/notes.txt", "Dear reader,", false},
		{"a/out.data", "\x7fELF", false},
		{"a/perf-7.map", "7f0012 40 f", false},
		{"b/killed.data", "", true},
		{"b/overwritten.buffer.gz", gzipped("junk"), true},
		{"c.zst", zstdOf("echo."), true},
		{"threads/data", "PERFILE2.", false},
		{"threads/data.0", "echo.", false},
	} {
		if path := writeFile(t, dir, file.name, file.content); file.isInput {
			want = append(want, path)
		}
	}
	threads := filepath.Join(dir, "threads")
	found, err := Expand([]string{dir, "missing", StandardInput}, echo)
	want = append(want, threads, "missing", StandardInput)
	if err != nil || !slices.Equal(found.Paths, want) {
		t.Errorf("got %q, error %v\nwant %q", found.Paths, err, want)
	}
	if text, _, err := openText(t, threads, ingest.Options{}); text != "PERFILE2." {
		t.Errorf("a --threads directory gives %q, error %v", text, err)
	}
	if _, err := Expand([]string{t.TempDir()}, echo); err == nil {
		t.Error("a directory with no input is no error")
	}
}

func TestAFileThatIsNamedTwiceCountsOnce(t *testing.T) {
	dir := t.TempDir()
	first, other := writeFile(t, dir, "a/b/run", "echo."), writeFile(t, dir, "a/same content", "echo.")
	header := writeFile(t, dir, "threads/data", "PERFILE2.")
	if err := errors.Join(os.Symlink(first, filepath.Join(dir, "a/symbolic")), os.Link(first, filepath.Join(dir, "a/hard"))); err != nil {
		t.Skip(err)
	}
	found, err := Expand([]string{filepath.Dir(first), dir, first, header, StandardInput, StandardInput}, echo)
	if want := []string{first, other, filepath.Dir(header), StandardInput}; err != nil || !slices.Equal(found.Paths, want) {
		t.Errorf("got %q, error %v\nwant %q", found.Paths, err, want)
	}
}

func TestCancelingStopsAReaderThatKnowsOfNoContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	endless := echo[0]
	endless.Read = func(file *ingest.File, _ ingest.Options) (*ingest.Recording, error) {
		cancel()
		for {
			if _, _, err := file.View(0, 1); err != nil {
				return nil, err
			}
			runtime.Gosched()
		}
	}
	if _, err := Open(ctx, writeFile(t, t.TempDir(), "in", "echo."), []ingest.Format{endless}, ingest.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCancelingEndsTheWaitForASilentPipe(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	silent, _ := io.Pipe()
	defer silent.Close()
	cancel()
	if _, err := io.ReadAll(interruptible(ctx, silent)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestResultsInADirectory(t *testing.T) {
	resultFormat := func(name string, needsExtension bool) ingest.Format {
		recognizes := func(head []byte) bool { return hasPrefix(head, name) }
		return ingest.Format{Name: name, Extensions: []string{"." + name}, IsResult: true, NeedsExtension: needsExtension, Recognizes: recognizes}
	}
	formats := []ingest.Format{echo[0], resultFormat("table", false), resultFormat("text", true)}
	for name, test := range map[string]struct {
		files, want []string
		warning     string
	}{
		"beside a recording":    {[]string{"a.echo", "a.table", "out/all.text"}, []string{"a.echo"}, ""},
		"alone":                 {[]string{"a.text", "b.text"}, []string{"a.text", "b.text"}, ""},
		"in two formats":        {[]string{"a.table", "a.text"}, []string{"a.table"}, ""},
		"with one that may sum": {[]string{"a.table", "all.text"}, []string{"a.table"}, "all.text and its like (1 in all)"},
		"text by another name":  {[]string{"a.text", "notes.texts"}, []string{"a.text"}, ""},
		"an archive is named":   {[]string{"a.echo", "b.zip"}, []string{"a.echo"}, "b.zip is passed over"},
	} {
		dir := t.TempDir()
		for _, file := range test.files {
			writeFile(t, dir, file, strings.Replace(filepath.Ext(file)[1:], "zip", "PK\x03\x04", 1))
		}
		found, err := Expand([]string{dir}, formats)
		warnings := strings.Join(found.Warnings, "\n")
		if err != nil || !slices.EqualFunc(found.Paths, test.want, strings.HasSuffix) || !strings.Contains(warnings, test.warning) || (warnings == "") != (test.warning == "") {
			t.Errorf("%s: got %+v, %v", name, found, err)
		}
	}
	for content, want := range map[string]bool{"echo": true, "DTiJ": true, "table": false, "Dear reader,": false} {
		if got := IsRecording(writeFile(t, t.TempDir(), "file", content), formats); got != want {
			t.Errorf("IsRecording of %q is %t", content, got)
		}
	}
}
