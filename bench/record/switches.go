//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stackmend/stackmend/bench/internal/workload"
)

var waits = workload.Program{Name: "waits", Source: "waits.c", Compiler: workload.C.Compiler}

// compareSwitches records two threads on one core that do nothing but wake each other. It then
// checks the wall time of one against the program's own clock.
func compareSwitches(ctx context.Context, stackmend string, table io.Writer) error {
	built, err := waits.Build(ctx, *dir, 0)
	if err != nil {
		return err
	}
	const duration, switchesPerRound = 2, 2
	var timed string
	recorders := []recorder{unrecorded, ours(stackmend, "stackmend", ""), perfOfWaits, ours(stackmend, "stackmend --wall", "--wall")}
	err = contest(table, "Switches a second", recorders, func(r recorder) (float64, error) {
		timed, err = output(ctx, r.running("taskset", "-c", "0", built[0], "busy", fmt.Sprint(duration))...)
		if err != nil {
			return 0, err
		}
		done, err := numberAfter(timed, "rounds ")
		return done * switchesPerRound / duration, err
	})
	if err != nil {
		return err
	}
	folded, err := output(ctx, stackmend, "process", ourBuffer, "-q", "-o", "-", "--format", "folded")
	if err != nil {
		return err
	}
	var weight float64
	for line := range strings.Lines(folded) {
		if strings.Contains(line, ";main;asker") {
			part, _ := numberAfter(line[strings.LastIndexByte(line, ' '):], " ")
			weight += part
		}
	}
	took, err := numberAfter(timed, "asker ")
	if err != nil {
		return err
	}
	t, err := count(ctx, filepath.Join(*dir, ourBuffer))
	if err != nil {
		return err
	}
	fmt.Fprintf(table, "--wall gave a function %.1f%% of the time that it took, in %d samples, and lost %d records\n", 100*weight/took, t.samples, t.lost)
	return nil
}

// watchMemory shows the recorder's memory while a shell starts programs that wait and fork.
func watchMemory(ctx context.Context, stackmend string, table io.Writer) error {
	built, err := waits.Build(ctx, *dir, 0)
	if err != nil {
		return err
	}
	command := ours(stackmend, "", "--wall").running("sh", "-c", `while :; do "$0" busy 0.2; "$0" brief 100; done`, built[0])
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = *dir
	if err := cmd.Start(); err != nil {
		return err
	}
	defer interrupt(cmd)
	fmt.Fprintln(table, "\nUnder --wall, after\tthe recorder's heap\twith its rings")
	const looks = 5
	for look := range time.Duration(looks) {
		time.Sleep(*long / looks)
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		if err != nil {
			return err
		}
		heap, _ := numberAfter(string(status), "RssAnon:")
		all, _ := numberAfter(string(status), "VmRSS:")
		fmt.Fprintf(table, "%v\t%.0f MB\t%.0f MB\n", *long*(look+1)/looks, heap/1000, all/1000)
	}
	return nil
}

// output runs a command in the benchmark's directory, and returns its standard output.
func output(ctx context.Context, command ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = *dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(out), nil
}

func numberAfter(text, prefix string) (number float64, err error) {
	_, rest, _ := strings.Cut(text, prefix)
	if _, err := fmt.Sscan(rest, &number); err != nil {
		return 0, fmt.Errorf("no number after %q in %q", prefix, text)
	}
	return number, nil
}
