//go:build linux

// Package measure times whole processes for the benchmarks.
package measure

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/internal/testenv"
)

// Cost is what a run of a command took.
type Cost struct {
	Wall, CPU time.Duration
	// PeakBytes is the most resident memory of the process or of any one child. Linux starts that
	// count at the peak of the process that measures, which must therefore stay small.
	PeakBytes int64
}

func (c Cost) String() string {
	return fmt.Sprintf("%.3g s, %d MB", c.Wall.Seconds(), c.PeakBytes/1e6)
}

// Once runs a command, and discards its standard output.
func Once(ctx context.Context, command []string) (Cost, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "DEBUGINFOD_URLS="), &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return Cost{}, fmt.Errorf("%.200s: %w\n%s", cmd, err, &stderr)
	}
	state := cmd.ProcessState
	return Cost{
		Wall:      time.Since(start),
		CPU:       state.UserTime() + state.SystemTime(),
		PeakBytes: state.SysUsage().(*syscall.Rusage).Maxrss * 1024,
	}, nil
}

const maxRuns = 9

// Median runs a command until the budget is spent, at least once, and returns the run of median
// wall time; of two in the middle, the faster.
func Median(ctx context.Context, budget time.Duration, command []string) (Cost, error) {
	var runs []Cost
	for len(runs) == 0 || budget > 0 && len(runs) < maxRuns {
		cost, err := Once(ctx, command)
		if err != nil {
			return Cost{}, err
		}
		runs, budget = append(runs, cost), budget-cost.Wall
	}
	slices.SortFunc(runs, func(a, b Cost) int { return cmp.Compare(a.Wall, b.Wall) })
	return runs[(len(runs)-1)/2], nil
}

// Warm reads files into the page cache.
func Warm(ctx context.Context, files []string) error {
	_, err := Once(ctx, append([]string{"cat"}, files...))
	return err
}

// Build compiles a command of this repository into dir, and returns its path.
func Build(ctx context.Context, dir, command string) (string, error) {
	path := filepath.Join(dir, filepath.Base(command))
	return path, workload.Run(ctx, testenv.Repo(), []string{"go", "build", "-o", path, "./" + command})
}
