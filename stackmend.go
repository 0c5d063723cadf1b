package stackmend

import (
	"context"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/engine"
)

// Stream is the path of standard input or standard output.
const Stream = "-"

// Input is a source of samples that has not been read yet. It comes from [Files] or [Memory.Input].
type Input = ingest.Input

// Report says what a run read, what each visitor did, and what is still wrong.
type Report = export.Report

// UsageError marks a request that was refused before any work, as opposed to work that failed. It
// wraps the reason.
type UsageError = engine.UsageError

// Files returns the inputs at paths. A directory stands for the recordings below it, and [Stream]
// for standard input.
func Files(paths []string, cfg *config.Config) ([]Input, error) { return engine.Files(paths, cfg) }

// Open reads a file's code events, with those of its jitdumps and perf maps, for a program that
// wants the raw samples and no chain. The caller must close the recording.
func Open(path string, cfg *config.Config) (*ingest.Recording, error) {
	return engine.Open(context.Background(), path, cfg)
}

// Convert runs the chain over the inputs, and writes the outputs and the report that cfg names.
// Each file appears whole or not at all. A request that cannot be met is a [UsageError].
func Convert(ctx context.Context, inputs []Input, cfg *config.Config) (*Report, error) {
	return engine.Convert(ctx, inputs, cfg)
}

// Process runs the chain over the inputs and hands the batches to the writers, in input order.
// It closes the writers if all went well.
func Process(ctx context.Context, inputs []Input, cfg *config.Config, writers ...export.Writer) (*Report, error) {
	return engine.Process(ctx, inputs, cfg, writers...)
}

// WithProgress returns a context under which [Process], [Convert] and [Pack] report the share of
// their work that is done, from 0 to 1, one call at a time.
func WithProgress(ctx context.Context, report func(share float64)) context.Context {
	return engine.WithProgress(ctx, report)
}
