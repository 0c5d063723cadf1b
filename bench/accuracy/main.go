// Accuracy measures how true stackmend's stacks are, with perf's own figures beside them.
//
// It records each program three times: with `perf record -g`, with --call-graph dwarf, and with
// `stackmend record`. Up to three judges then look at each mended stack:
//
//   - The true stack. For native code that is what `perf script` unwinds from the DWARF recording,
//     from whose samples we also derive what other recorders would have seen. Where perf cannot
//     unwind, stackmend's own unwinding is the truth for the views that lack the stack copy.
//   - The call graph, for the small programs whose graph is known.
//   - The end: a stack with no mark must reach a function that is known to start threads.
//
// Usage:
//
//	go run ./bench/accuracy [flags] [PROGRAM | DWARF_RECORDING]...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/stackmend/stackmend/bench/internal/workload"
)

var (
	dir      = flag.String("dir", filepath.Join(os.TempDir(), "stackmend-accuracy"), "keep programs and recordings here, and reuse them")
	seconds  = flag.Int("seconds", 2, "CPU time for each recording, roughly")
	inputs   = flag.String("inputs", "", "measure only these `inputs`, such as -g,record")
	ownTruth = flag.Bool("own-truth", false, "take the truth of a given recording from stackmend, not from perf")
	errs     = flag.Int("errors", 0, "list this many of each row's most frequent wrong stacks, and of its marked ones")
)

func main() { workload.Main(run) }

func run(ctx context.Context) error {
	absolute, err := filepath.Abs(*dir)
	if err != nil {
		return err
	}
	*dir = absolute
	if err := os.MkdirAll(*dir, 0o755); err != nil {
		return err
	}
	var rows []*score
	var failures error // a program that is not installed costs only its own rows
	for _, s := range chosen(flag.Args()) {
		measured, err := s.measure(ctx)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s.Name, err))
		}
		rows = append(rows, measured...)
	}
	return errors.Join(printTable(rows), failures)
}

func chosen(args []string) (list []subject) {
	if len(args) == 0 {
		return subjects
	}
	for _, arg := range args {
		if i := slices.IndexFunc(subjects, func(s subject) bool { return s.Name == arg }); i >= 0 {
			list = append(list, subjects[i])
		} else {
			list = append(list, recorded(arg, !*ownTruth))
		}
	}
	return list
}
