package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/engine/report"
	"github.com/stackmend/stackmend/internal/ingest/buffer"
	"github.com/stackmend/stackmend/samples"
)

// Pack writes an input, with the code of its jitdumps and perf maps, as a sample buffer: in Arrow
// to a path that ends in .buffer, in JSON Lines to one that ends in .jsonl or to [Stream]. The file
// appears whole or not at all, and only its owner may read it if it holds stack bytes or binaries.
func Pack(ctx context.Context, in ingest.Input, path string, cfg *config.Config) (count int64, warnings []string, err error) {
	newWriter, err := bufferForm(path)
	if err == nil {
		err = CheckOutputs([]string{path}, slices.Concat(cfg.Jitdumps, cfg.PerfMaps, []string{cfg.File, in.Path}))
	}
	if err != nil {
		return 0, nil, UsageError{err}
	}
	rec, err := in.Open(ctx)
	if err != nil {
		return 0, nil, err
	}
	j := &job{name: in.Name, rec: rec}
	defer j.close()
	library, err := OpenLibrary(ctx, cfg)
	if err != nil {
		return 0, nil, err
	}
	defer library.Close()
	mode := publicMode
	if cfg.Embed || slices.ContainsFunc(partsOf(rec), func(part *ingest.Recording) bool { return part.HasStackBytes }) {
		mode = privateMode
	}
	out, err := create(path, mode)
	if err != nil {
		return 0, nil, err
	}
	defer out.abort()
	for _, part := range partsOf(rec) {
		j := &job{name: in.Name, rec: part, cores: cfg.Workers()}
		if cfg.Embed {
			j.embed(ctx, library)
		}
		packed, err := j.pack(ctx, newWriter(out))
		if err != nil {
			return 0, nil, err
		}
		count, warnings = count+packed, append(warnings, report.Warnings(part, packed)...)
	}
	return count, warnings, commit(out)
}

func bufferForm(path string) (newWriter func(io.Writer) *buffer.Writer, err error) {
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case extension == ".buffer":
		return buffer.NewFastArrowWriter, nil
	case extension == ".jsonl" || path == Stream:
		return buffer.NewJSONLinesWriter, nil
	}
	return nil, fmt.Errorf("%s: the name of a sample buffer ends in .buffer (Arrow) or .jsonl (JSON Lines)", path)
}

// pack puts the code first, so that a buffer which is later cut off still names its samples.
func (j *job) pack(ctx context.Context, w *buffer.Writer) (count int64, err error) {
	rec := j.rec
	// A writer repeats its first error.
	if err := cmp.Or(w.WriteHeader(&rec.Source), w.WriteInfo(&rec.Source, rec.HasJITCode), w.WriteLog(&rec.Log), w.Flush()); err != nil {
		return 0, err
	}
	progress, filter := progressOf(ctx), packFilterOf(rec)
	for chunk := range rec.Chunks {
		var writeErr error
		free, err := j.read(chunk, func(b *samples.Batch) {
			count += int64(b.Len())
			writeErr = w.WriteBatch(filter(b))
		})
		free()
		err = errors.Join(context.Cause(ctx), err, writeErr)
		if err != nil {
			return 0, err
		}
		progress(min(1, float64(count)/float64(max(1, rec.SampleCount))))
	}
	return count, w.Close()
}
