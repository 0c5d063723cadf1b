//go:build linux

// Record measures `stackmend record`: how whole and true its stacks are, how much it writes and
// loses, and what it costs beside `perf record --call-graph dwarf`.
//
//	go run ./bench/record [flags] [WORKLOAD | slowdown | postgres | switches | memory]...
//
// The last three need the right to sample the kernel.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/stackmend/stackmend/bench/internal/measure"
	"github.com/stackmend/stackmend/bench/internal/workload"
)

var (
	dir     = flag.String("dir", filepath.Join(os.TempDir(), "stackmend-record"), "keep programs and recordings here")
	seconds = flag.Float64("seconds", 10, "CPU time for each recording")
	rounds  = flag.Int("rounds", 7, "how often to measure each recorder's cost")
	long    = flag.Duration("long", 10*time.Minute, "how long to record for the measure of memory")
	asWork  = flag.String("work", "", "only do the slowdown's work, and write its CPU time to this file")
)

var programs = []workload.Program{
	workload.CPP, workload.Rust, workload.C, workload.Go, workload.DartAOT, workload.DartExe, workload.DartJIT,
	workload.Node, {Name: "dart2js"},
}

var costs = []struct {
	name    string
	measure func(ctx context.Context, stackmend string, table io.Writer) error
}{{"slowdown", compareSlowdowns}, {"postgres", comparePostgres}, {"switches", compareSwitches}, {"memory", watchMemory}}

func main() { workload.Main(run) }

func run(ctx context.Context) (err error) {
	if *asWork != "" {
		return work(ctx, *asWork)
	}
	*dir, err = filepath.Abs(*dir)
	if err != nil {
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
	if slices.ContainsFunc(programs, func(p workload.Program) bool { return isChosen(p.Name) }) {
		fmt.Fprintln(table, "At 999 Hz\tsamples\tlost\tbytes each\twhole\tpast the depth limit\timpossible edge")
	}
	for _, p := range programs {
		if isChosen(p.Name) {
			row, err := judge(ctx, stackmend, p)
			if err != nil {
				return fmt.Errorf("%s: %w", p.Name, err)
			}
			fmt.Fprintln(table, row)
		}
	}
	for _, cost := range costs {
		if isChosen(cost.name) {
			if err := cost.measure(ctx, stackmend, table); err != nil {
				return fmt.Errorf("%s: %w", cost.name, err)
			}
		}
	}
	return nil
}
