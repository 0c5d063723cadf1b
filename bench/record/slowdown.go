//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/internal/testenv"
)

// A virtual machine's speed drifts by more than a recorder costs. So two equal jobs take turns on one
// core, and only one of them is recorded. The recorder's own CPU time counts as that job's, as it would
// on a machine with no core to spare.

func compareSlowdowns(ctx context.Context, stackmend string, table io.Writer) error {
	recorders := []recorder{
		unrecorded,
		ours(stackmend, "stackmend, 99 Hz", "-F 99"), perf("perf, DWARF, 99 Hz", "-F 99"),
		ours(stackmend, "stackmend, 999 Hz", "-F 999"), perf("perf, DWARF, 999 Hz", "-F 999"),
		perf("perf, DWARF with as large a copy, 999 Hz", "-F 999 --call-graph dwarf,32768"),
	}
	return contest(table, "A compiler, against its unrecorded twin", recorders, func(r recorder) (float64, error) {
		var times [2]time.Duration
		var errs [2]error
		var jobs sync.WaitGroup
		for i, r := range [...]recorder{unrecorded, r} {
			jobs.Go(func() { times[i], errs[i] = timeWork(ctx, r, filepath.Join(*dir, "duration"+strconv.Itoa(i))) })
		}
		jobs.Wait()
		return times[0].Seconds() / times[1].Seconds(), errors.Join(errs[:]...)
	})
}

func timeWork(ctx context.Context, r recorder, resultPath string) (time.Duration, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	if err := workload.Run(ctx, *dir, r.running(self, "-work", resultPath)); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(resultPath)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(string(text))
}

// work runs the job on the first core. It writes the job's CPU time, with what this process's parent has
// used meanwhile, which leaves out a recorder's start and end.
func work(ctx context.Context, resultPath string) error {
	runtime.LockOSThread() // the job inherits this thread's core
	var firstCore unix.CPUSet
	firstCore.Set(0)
	if err := unix.SchedSetaffinity(0, &firstCore); err != nil {
		return err
	}
	job := exec.CommandContext(ctx, "g++", "-O2", "-S", "-o", os.DevNull, testenv.Repo("testdata", "programs", workload.CPP.Source))
	before := cpuTimeOf(os.Getppid())
	if out, err := job.CombinedOutput(); err != nil {
		return fmt.Errorf("g++: %w\n%s", err, out)
	}
	used := job.ProcessState.UserTime() + job.ProcessState.SystemTime() + cpuTimeOf(os.Getppid()) - before
	return os.WriteFile(resultPath, []byte(used.String()), 0o600)
}

// cpuTimeOf reads the clock that clock_getcpuclockid(3) gives for a process.
func cpuTimeOf(pid int) time.Duration {
	const schedulerClock = 2
	var t unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|schedulerClock), &t) // fails only if the process is gone
	return time.Duration(t.Nano())
}
