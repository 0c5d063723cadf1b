package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/testenv"
)

// recorder is a way to record. Its value ends the names of its files.
type recorder string

const (
	perfChain    recorder = "fp.data"
	perfDWARF    recorder = "dwarf.data"
	ownRecording recorder = "record.buffer"
)

const frequency = 4999

// record returns the path of a recording, making it if need be.
func (s subject) record(ctx context.Context, how recorder) (string, error) {
	if s.recording != "" {
		return s.recording, nil
	}
	path := filepath.Join(*dir, s.Name+"."+string(how))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// Each recording gets a binary of its own, as a build need not give the same one twice.
	method, _, _ := strings.Cut(string(how), ".")
	command, err := s.With(s.Name+"."+method).Build(ctx, *dir, float64(*seconds))
	if err != nil {
		return "", err
	}
	if err := how.run(ctx, path, command); err != nil {
		_ = os.Remove(path) // or the next run would reuse it
		return "", err
	}
	return path, tidySideFiles(path)
}

func (how recorder) run(ctx context.Context, path string, command []string) error {
	switch how {
	case perfChain:
		return workload.Record(ctx, path, workload.Sampling{Frequency: frequency}, command)
	case perfDWARF:
		return workload.Record(ctx, path, workload.Sampling{Frequency: frequency, CallGraph: "dwarf,16384"}, command)
	}
	binary, err := buildStackmend()
	if err != nil {
		return err
	}
	return workload.Run(ctx, *dir, slices.Concat([]string{binary, "record", "-q", "-F", strconv.Itoa(frequency), "-o", path, "--"}, command))
}

// buildStackmend returns the recorder: $STACKMEND, or else one built from this tree.
var buildStackmend = sync.OnceValues(func() (string, error) {
	if binary := os.Getenv("STACKMEND"); binary != "" {
		return binary, nil
	}
	binary := filepath.Join(*dir, "stackmend")
	return binary, workload.Run(context.Background(), testenv.Repo(), []string{"go", "build", "-o", binary, "./cmd/stackmend"})
})

// tidySideFiles brings the perf maps and jitdumps that a run left in /tmp beside its recording, where
// they last. It deletes the thousands of comment files that the Dart VM leaves beside a jitdump.
func tidySideFiles(recording string) error {
	rec, err := stackmend.Open(recording, config.Default())
	if err != nil {
		return err
	}
	pids := map[int64]bool{}
	for _, m := range rec.Log.Mappings {
		pids[m.PID] = true
	}
	err = rec.Close()
	for pid := range pids {
		comments, _ := filepath.Glob(fmt.Sprintf("/tmp/jit-%d-*.cmts", pid))
		for _, path := range comments {
			err = errors.Join(err, os.Remove(path))
		}
		for _, name := range []string{fmt.Sprintf("perf-%d.map", pid), fmt.Sprintf("jit-%d.dump", pid)} {
			_ = os.Rename(filepath.Join("/tmp", name), filepath.Join(*dir, name)) // else it is still found in /tmp
		}
	}
	return err
}
