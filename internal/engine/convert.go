package engine

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
)

// Convert runs the chain over the inputs, and writes the outputs and the report that cfg names.
// Each file appears whole or not at all. A request that cannot be met is a [UsageError].
func Convert(ctx context.Context, inputs []ingest.Input, cfg *config.Config) (*export.Report, error) {
	write, err := plan(inputs, cfg)
	if err != nil {
		return nil, UsageError{err}
	}
	reportFile, err := create(cfg.Report, publicMode)
	if err != nil {
		return nil, err
	}
	defer reportFile.abort()
	p, err := newPipeline(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer p.library.Close()
	if err := write(ctx, p); err != nil {
		return nil, err
	}
	result := p.sums.Report()
	encoder := json.NewEncoder(reportFile)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return nil, err
	}
	return result, commit(reportFile)
}

// plan works out what goes where, refuses what cannot be, and returns the work.
func plan(inputs []ingest.Input, cfg *config.Config) (write func(context.Context, *pipeline) error, err error) {
	switch {
	case cfg.OutputDir != "" && len(cfg.Outputs) > 0:
		return nil, errors.New("give either -o or --output-dir")
	case cfg.OutputDir != "":
		each, err := planEach(inputs, cfg)
		return each.write, err
	case len(cfg.Outputs) == 0 && cfg.Report == "":
		return nil, errors.New("nothing to write: give an output, such as -o profile.pb.gz")
	}
	outputs, err := outputsOf(cfg)
	if err != nil {
		return nil, err
	}
	write = func(ctx context.Context, p *pipeline) error { return p.write(ctx, inputs, outputs) }
	return write, checkExports(cfg.Outputs, inputs, cfg)
}

// write runs the chain over the inputs, all into the same files.
func (p *pipeline) write(ctx context.Context, inputs []ingest.Input, outputs []output) error {
	var files []destination
	for _, o := range outputs {
		file, err := create(o.path, publicMode)
		if err != nil {
			return err
		}
		defer file.abort()
		files = append(files, file)
		p.writers = append(p.writers, o.format.New(file, exportOptions(p.cfg)))
	}
	if err := p.process(ctx, inputs); err != nil {
		return err
	}
	// An empty result must not replace an earlier one only because nothing could be read.
	if len(inputs) > 0 && p.sums.Failed() == len(inputs) {
		return nil
	}
	for _, o := range outputs {
		p.sums.AddOutput(o.path)
	}
	return commit(files...)
}
