//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/internal/testenv"
)

// work keeps every core busy with a fixed job, so that the recorder's own work counts too. It
// times itself, which leaves out the recorder's start and end.
func work(ctx context.Context, resultPath string) error {
	compile := []string{"g++", "-O2", "-S", "-o", os.DevNull, testenv.Repo("testdata", "programs", workload.CPP.Source)}
	errs := make([]error, runtime.NumCPU())
	var jobs sync.WaitGroup
	start := time.Now()
	for i := range errs {
		jobs.Go(func() { errs[i] = workload.Run(ctx, ".", compile) })
	}
	jobs.Wait()
	return errors.Join(append(errs, os.WriteFile(resultPath, []byte(time.Since(start).String()), 0o600))...)
}

func compareSlowdowns(ctx context.Context, stackmend string, table io.Writer) error {
	recorders := []recorder{
		unrecorded,
		ours(stackmend, "stackmend, 99 Hz", "-F 99"), perf("perf, DWARF, 99 Hz", "-F 99"),
		ours(stackmend, "stackmend, 999 Hz", "-F 999"), perf("perf, DWARF, 999 Hz", "-F 999"),
	}
	return contest(table, "A compiler on each core, runs a minute", recorders, func(r recorder) (float64, error) {
		duration, err := timeWork(ctx, r)
		return 1 / duration.Minutes(), err
	})
}

func timeWork(ctx context.Context, r recorder) (time.Duration, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	result := filepath.Join(*dir, "duration")
	if err := workload.Run(ctx, *dir, r.running(self, "-work", result)); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(result)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(string(text))
}
