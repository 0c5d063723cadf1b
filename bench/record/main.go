//go:build linux

// Record measures `stackmend record`: how whole and true its stacks are, how much it writes and
// loses, and how much it slows a program beside `perf record --call-graph dwarf`.
//
//	go run ./bench/record [flags] [WORKLOAD | slowdown]...
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/stackmend/stackmend/bench/internal/measure"
	"github.com/stackmend/stackmend/bench/internal/workload"
)

var (
	dir     = flag.String("dir", filepath.Join(os.TempDir(), "stackmend-record"), "keep programs and recordings here")
	seconds = flag.Float64("seconds", 10, "CPU time for each recording")
	rounds  = flag.Int("rounds", 7, "how often to time each recorder's slowdown")
	asWork  = flag.String("work", "", "only do the slowdown's work, and write its duration to this file")
)

var programs = []workload.Program{
	workload.CPP, workload.Rust, workload.C, workload.Go, workload.DartAOT, workload.DartExe, workload.DartJIT,
	workload.Node, {Name: "dart2js"},
}

func main() { workload.Main(run) }

func run(ctx context.Context) (err error) {
	if *asWork != "" {
		return work(ctx, *asWork)
	}
	if *dir, err = filepath.Abs(*dir); err != nil {
		return err
	}
	if err := os.MkdirAll(*dir, 0o755); err != nil {
		return err
	}
	stackmend, err := measure.Build(ctx, *dir, "cmd/stackmend")
	if err != nil {
		return err
	}
	isChosen := func(name string) bool { return flag.NArg() == 0 || slices.Contains(flag.Args(), name) }
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "At 999 Hz\tsamples\tlost\tbytes each\twhole\tpast the depth limit\timpossible edge")
	for _, p := range programs {
		if isChosen(p.Name) {
			row, err := judge(ctx, stackmend, p)
			if err != nil {
				return fmt.Errorf("%s: %w", p.Name, err)
			}
			fmt.Fprintln(table, row)
		}
	}
	if !isChosen("slowdown") {
		return nil
	}
	return compareSlowdowns(ctx, stackmend, table)
}
