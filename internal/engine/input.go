package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/input"
	"github.com/stackmend/stackmend/internal/ingest/jit"
)

// Stream is the path of standard input or standard output.
const Stream = input.StandardInput

// Files returns the inputs at paths. A directory stands for the recordings below it, and [Stream]
// for standard input.
func Files(paths []string, cfg *config.Config) ([]ingest.Input, error) {
	return filesIn(paths, formats, cfg)
}

// filesIn is [Files] for directories of which only some formats are wanted.
func filesIn(paths []string, wanted []ingest.Format, cfg *config.Config) ([]ingest.Input, error) {
	found, err := input.Expand(paths, wanted)
	if err != nil {
		return nil, err
	}
	files := &fileSet{cfg: cfg, paths: found.Paths, warnings: found.Warnings}
	inputs := make([]ingest.Input, len(found.Paths))
	for i, path := range found.Paths {
		inputs[i] = ingest.Input{
			Name: cmp.Or(cfg.SourceNames[path], path),
			Path: path,
			Open: func(ctx context.Context) (*ingest.Recording, error) { return files.open(ctx, path) },
		}
	}
	return inputs, nil
}

// Open makes the first pass over a file in any format, and adds the code of its jitdumps and perf
// maps. The caller must close the recording.
func Open(ctx context.Context, path string, cfg *config.Config) (*ingest.Recording, error) {
	return openAs(ctx, path, formats, cfg)
}

func openAs(ctx context.Context, path string, formats []ingest.Format, cfg *config.Config) (*ingest.Recording, error) {
	rec, err := input.Open(ctx, path, formats, ingest.Options{KeepGoing: cfg.KeepGoing, Cores: cfg.Workers()})
	if err != nil {
		return nil, err
	}
	if path == Stream {
		path = ""
	}
	for _, part := range partsOf(rec) {
		err := jit.Attach(ctx, part, path, jit.Options{Jitdumps: cfg.Jitdumps, PerfMaps: cfg.PerfMaps, KeepGoing: cfg.KeepGoing})
		if err != nil {
			return nil, errors.Join(err, rec.Close())
		}
	}
	return rec, nil
}

// SideFileNames lists the jitdumps and perf maps that [Open] would look for beside a file.
func SideFileNames(path string, cfg *config.Config) ([]string, error) {
	rec, err := input.Open(context.Background(), path, formats, ingest.Options{KeepGoing: cfg.KeepGoing, Cores: cfg.Workers()})
	if err != nil {
		return nil, err
	}
	return jit.WantedNames(rec), rec.Close()
}
