package jit

import (
	"cmp"
	"context"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/mapped"
)

// kind is the format of a side file.
type kind int

const (
	jitdump kind = iota
	perfMap
)

// sideFile is the content of a jitdump or a perf map.
type sideFile struct {
	path string
	kind kind
	// pid is the writer's own idea of its pid, or 0.
	pid int64
	// code has the writer's pids. Where the file has a clock, it is sorted by its lives' stamps.
	code    []codeindex.Code
	clock   clock
	runtime *runtime
	// flaw says where the file is first cut off or damaged, if it is. In a jitdump, wholeUntil is
	// the stamp of the last load before that place.
	flaw       string
	wholeUntil int64
}

// load reads a file and closes it. It returns all that is whole in the file, and its first damage.
func load(ctx context.Context, opened openFile, kind kind) (file *sideFile, damage error) {
	defer opened.Close()
	file = &sideFile{path: opened.Name(), kind: kind}
	file.pid, _ = pidInName(file.path)
	defer file.undecorate()

	data, release, err := (&ingest.File{ReaderAt: opened.File, Size: opened.size}).View(0, opened.size)
	if err != nil {
		return file, err
	}
	defer release()
	fault := mapped.Guard(func() { damage = file.parse(ctx, data) })
	if fault != nil {
		file.flaw = fault.Error()
	}
	return file, cmp.Or(fault, damage)
}

func (f *sideFile) parse(ctx context.Context, data []byte) (damage error) {
	if f.kind == jitdump {
		return readJitdump(ctx, f, data)
	}
	return readPerfMap(ctx, f, data)
}
