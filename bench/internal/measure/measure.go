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

const maxRounds = 15

// Medians runs commands in turns, so that a drift in the machine's speed hits all alike, until the budget
// is spent. For each it returns the run of median wall time, of two in the middle the faster, or its error.
func Medians(ctx context.Context, budget time.Duration, commands ...[]string) ([]Cost, []error) {
	runs, errs := make([][]Cost, len(commands)), make([]error, len(commands))
	for round := 0; round == 0 || budget > 0 && round < maxRounds; round++ {
		for i, command := range commands {
			if errs[i] == nil {
				var cost Cost
				cost, errs[i] = Once(ctx, command)
				runs[i], budget = append(runs[i], cost), budget-cost.Wall
			}
		}
	}
	medians := make([]Cost, len(commands))
	for i, r := range runs {
		slices.SortFunc(r, func(a, b Cost) int { return cmp.Compare(a.Wall, b.Wall) })
		medians[i] = r[(len(r)-1)/2]
	}
	return medians, errs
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
