//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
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

// compareSlowdowns takes turns among the recorders, so that a drift in the machine hits all alike.
func compareSlowdowns(ctx context.Context, stackmend string, table io.Writer) error {
	recorders := []struct {
		name    string
		command []string
		times   []time.Duration
	}{
		{name: "none"},
		{name: "stackmend", command: []string{stackmend, "record", "-o", "slowdown.buffer", "--"}},
		{name: "perf, DWARF", command: strings.Fields("perf record -qNB -e cpu-clock -F 999 --call-graph dwarf -o slowdown.data --")},
	}
	var lost int64
	for range *rounds {
		for i, r := range recorders {
			duration, err := timeWork(ctx, r.command)
			if err != nil {
				return err
			}
			recorders[i].times = append(r.times, duration)
		}
		t, err := count(ctx, filepath.Join(*dir, "slowdown.buffer"))
		if err != nil {
			return err
		}
		lost += t.lost
	}
	fmt.Fprintln(table, "\nA compiler on each core\tmedian\tleast\tslowdown")
	var unrecorded time.Duration
	for i, r := range recorders {
		slices.Sort(r.times)
		median := r.times[len(r.times)/2]
		if i == 0 {
			unrecorded = median
		}
		fmt.Fprintf(table, "%s\t%.3f s\t%.3f s\t%s\n", r.name, median.Seconds(), r.times[0].Seconds(), workload.Percent(int64(median-unrecorded), int64(unrecorded)))
	}
	_, err := fmt.Fprintf(table, "stackmend lost %d records in all rounds\n", lost)
	return err
}

func timeWork(ctx context.Context, recorder []string) (time.Duration, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	result := filepath.Join(*dir, "duration")
	if err := workload.Run(ctx, *dir, slices.Concat(recorder, []string{self, "-work", result})); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(result)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(string(text))
}
