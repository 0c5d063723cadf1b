package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/result"
)

// Merge sums results into one: it is [Convert] with no visitors. The output is pprof unless its name
// says otherwise. A directory stands for the results below it, and by preference for those in pprof.
func Merge(ctx context.Context, paths []string, output string, options export.Options) (*export.Report, error) {
	switch {
	case len(paths) == 0:
		return nil, UsageError{errors.New("name a profile to merge")}
	case output == "":
		return nil, UsageError{errors.New("name the result, as in -o all.pb.gz")}
	}
	cfg := &config.Config{Outputs: []string{output}, Event: options.Event, GroupBy: options.GroupBy, Cores: uint(max(options.Cores, 0))}
	if _, err := export.FormatOf(output, ""); err != nil {
		cfg.Format = "pprof"
	}
	inputs, err := filesIn(paths, []ingest.Format{result.Pprof, result.Parquet, result.Arrow, result.Folded}, cfg)
	if err != nil {
		return nil, err
	}
	for i, in := range inputs {
		inputs[i].Open = func(ctx context.Context) (*ingest.Recording, error) {
			rec, err := in.Open(ctx)
			if err == nil && !rec.Source.Finished {
				return nil, errors.Join(fmt.Errorf("%s: this is a recording, which `stackmend process` mends and sums", in.Name), rec.Close())
			}
			return rec, err
		}
	}
	return Convert(ctx, inputs, cfg)
}
