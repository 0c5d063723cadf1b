package engine

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/engine/report"
	"github.com/stackmend/stackmend/internal/parallel"
)

// Convert runs the chain over the inputs, and writes the outputs and the report that cfg names.
// Each file appears whole or not at all. A request that cannot be met is a [UsageError].
func Convert(ctx context.Context, inputs []ingest.Input, cfg *config.Config) (*export.Report, error) {
	deliveries, err := plan(inputs, cfg)
	if err != nil {
		return nil, UsageError{err}
	}
	reportFile, err := create(cfg.Report, publicMode)
	if err != nil {
		return nil, err
	}
	defer reportFile.abort()
	library := newLibrary(cfg)
	defer library.Close()

	sums, progress := report.NewSums(cfg), progressOf(ctx)
	if len(deliveries) == 1 {
		err = deliveries[0].write(ctx, cfg, library, sums, progress)
	} else {
		err = writeEach(ctx, deliveries, cfg, library, sums, progress)
	}
	if err != nil {
		return nil, err
	}
	result := sums.Report()
	encoder := json.NewEncoder(reportFile)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return nil, err
	}
	return result, commit(reportFile)
}

// writeEach makes several deliveries at once, as one small input cannot keep the cores busy.
func writeEach(ctx context.Context, all []delivery, cfg *config.Config, library *objfile.Library, sums *report.Sums, progress func(float64)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	write := func(d delivery) func() error {
		part := report.NewSums(cfg)
		err := d.write(ctx, cfg, library, part, func(float64) {})
		return func() error {
			sums.Merge(part)
			return err
		}
	}
	finished := 0
	for finish := range parallel.Map(cfg.Workers(), slices.Values(all), write, nil) {
		if err := finish(); err != nil {
			cancel()
			return err
		}
		finished++
		progress(float64(finished) / float64(len(all)))
	}
	return nil
}

func (d delivery) write(ctx context.Context, cfg *config.Config, library *objfile.Library, sums *report.Sums, progress func(float64)) error {
	p := &pipeline{cfg: cfg, library: library, sums: sums, progress: progress}
	var files []destination
	for _, o := range d.outputs {
		if cfg.OutputDir != "" {
			if err := os.MkdirAll(filepath.Dir(o.path), 0o777); err != nil {
				return err
			}
		}
		file, err := create(o.path, publicMode)
		if err != nil {
			return err
		}
		defer file.abort()
		files, p.writers = append(files, file), append(p.writers, o.format.New(file, exportOptions(cfg)))
	}
	if err := p.process(ctx, d.inputs); err != nil {
		return err
	}
	// An empty result must not replace an earlier one only because nothing could be read.
	if len(d.inputs) > 0 && len(sums.Report().Failed()) == len(d.inputs) {
		return nil
	}
	for _, o := range d.outputs {
		sums.AddOutput(o.path)
	}
	return commit(files...)
}
