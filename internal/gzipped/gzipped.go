// Package gzipped writes gzip streams on several cores.
package gzipped

import (
	"cmp"
	"io"
	"sync"

	"github.com/klauspost/pgzip"
)

// Level says how hard to compress.
type Level int

// The levels, by gzip's numbers.
const (
	Fast  Level = 1
	Small Level = 5
)

// writers are kept, by level, for the next stream. Each has pools of megabytes, which would
// outlive it by two collections, and so pile up in a run that writes thousands of small files.
var writers [Small + 1]sync.Pool

// Write compresses into w what fill writes. The blocks have a fixed size, so the bytes do not
// depend on the cores that share them.
func Write(w io.Writer, level Level, cores int, fill func(io.Writer) error) error {
	const blockSize = 256 << 10
	out, ok := writers[level].Get().(*pgzip.Writer)
	if !ok {
		out, _ = pgzip.NewWriterLevel(w, int(level)) // only a wrong level could fail
	}
	out.Reset(w)
	if err := out.SetConcurrency(blockSize, cores); err != nil {
		return err
	}
	if err := cmp.Or(fill(out), out.Close()); err != nil {
		return err
	}
	writers[level].Put(out)
	return nil
}
