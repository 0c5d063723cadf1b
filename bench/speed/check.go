//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/internal/parallel"
)

type totals struct{ Samples, Weight int64 }

// check compares our totals with perf's for each input, and returns perf's sample counts by the
// input's name.
func (b *bench) check(ctx context.Context, rows []row) (counts map[string]int64, err error) {
	counts = map[string]int64{}
	for _, r := range rows {
		name := r.input.name()
		if _, done := counts[name]; done {
			continue
		}
		ours, ourErr := b.ourTotals(ctx, r.files)
		perfs, perfErr := perfTotals(ctx, r.recorded)
		counts[name] = perfs.Samples
		if ourErr != nil || perfErr != nil {
			err = errors.Join(err, ourErr, perfErr)
		} else if ours != perfs {
			err = errors.Join(err, fmt.Errorf("%s: we have %+v, perf has %+v", name, ours, perfs))
		}
	}
	return counts, err
}

func (b *bench) ourTotals(ctx context.Context, files []string) (sum totals, err error) {
	if err := workload.Run(ctx, b.scratch, b.process(files, pprof)); err != nil {
		return sum, err
	}
	data, err := os.ReadFile(b.path(pprof))
	if err != nil {
		return sum, err
	}
	parsed, err := profile.ParseData(data)
	if err != nil {
		return sum, err
	}
	for _, sample := range parsed.Sample {
		sum.Samples += sample.Value[0]
		sum.Weight += sample.Value[1]
	}
	return sum, nil
}

func perfTotals(ctx context.Context, files []string) (sum totals, err error) {
	type listing struct {
		periods []byte
		err     error
	}
	list := func(file string) listing {
		periods, err := exec.CommandContext(ctx, "perf", "script", "--fields", "period", "--hide-call-graph", "-i", file).Output()
		return listing{periods, err}
	}
	for l := range parallel.Map(runtime.NumCPU(), slices.Values(files), list, nil) {
		if l.err != nil {
			return sum, fmt.Errorf("perf script: %w", l.err)
		}
		for text := range strings.FieldsSeq(string(l.periods)) {
			period, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return sum, fmt.Errorf("perf script: %w", err)
			}
			sum.Samples++
			sum.Weight += period
		}
	}
	return sum, nil
}
