//go:build unix

package ingest

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/samples"
)

func TestAFileThatShrinksUnderABatchIsAnError(t *testing.T) {
	const size = 1 << 20
	path := filepath.Join(t.TempDir(), "run")
	written := os.WriteFile(path, make([]byte, size), 0o600)
	file, err := os.Open(path)
	if err := errors.Join(written, err); err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	chunk := Chunk(func(b *samples.Batch) (func(), error) {
		data, release, err := (&File{ReaderAt: file, Size: size}).View(0, size)
		b.Append(&samples.Sample{StackBytes: data})
		return release, errors.Join(err, os.Truncate(path, 0))
	})
	free, err := chunk.Read(func(b *samples.Batch) { runtime.KeepAlive(strings.Count(string(b.StackBytes[0]), "x")) })
	free()
	if !errors.Is(err, mapped.ErrCutShort) {
		t.Errorf("got the error %v", err)
	}
}
