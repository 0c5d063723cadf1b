package corpus

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/bench/internal/workload"
)

// DartJIT is a short run, in which reading the jitdump is much of the work.
var DartJIT = underPerf(workload.DartJIT, 4, 5_000)

// Shipped are the programs of others that the accuracy benchmark has too.
var Shipped = []Recording{
	underPerf(workload.PostgreSQL, 5, shippedFrequency),
	underPerf(workload.Redis, 5, shippedFrequency),
	underPerf(workload.OpenSSL, 5, shippedFrequency),
	underPerf(workload.Make, 3, shippedFrequency),
	underPerf(workload.Python.RunWith("cpython", "-X", "perf"), 5, shippedFrequency),
	underPerf(workload.Javac, 0, shippedFrequency),
	underPerf(workload.CSC, 0, shippedFrequency),
	underPerf(workload.DartAnalyze, 0, shippedFrequency),
}

const shippedFrequency = 10_000

// underPerf records a program for about some CPU seconds, or for as long as its fixed work takes.
func underPerf(program workload.Program, seconds float64, frequency int) Recording {
	return Recording{program.Name, func(ctx context.Context, _ Cache, dir string) error {
		command, err := program.Build(ctx, dir, seconds)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, "perf.data")
		if err := workload.Record(ctx, path, workload.Sampling{Frequency: frequency}, command); err != nil {
			return err
		}
		return keepSideFiles(ctx, path)
	}}
}

// keepSideFiles copies a run's perf maps and jitdumps from /tmp to beside its recording. They also
// stay where they are, as the peers look only there. The Dart VM's comment files are deleted.
func keepSideFiles(ctx context.Context, recording string) error {
	listing, err := exec.CommandContext(ctx, "perf", "script", "--fields", "pid", "--hide-call-graph", "-i", recording).Output()
	if err != nil {
		return fmt.Errorf("perf script: %w", err)
	}
	for _, pid := range slices.Compact(slices.Sorted(strings.FieldsSeq(string(listing)))) {
		comments, _ := filepath.Glob("/tmp/jit-" + pid + "-*.cmts")
		for _, path := range comments {
			err = errors.Join(err, os.Remove(path))
		}
		for _, path := range []string{"/tmp/perf-" + pid + ".map", "/tmp/jit-" + pid + ".dump"} {
			if _, missing := os.Stat(path); missing == nil {
				err = errors.Join(err, workload.Run(ctx, filepath.Dir(recording), []string{"cp", "-p", path, "."}))
			}
		}
	}
	return err
}
