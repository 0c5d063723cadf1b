//go:build linux

// Speed measures stackmend against its peers, as whole processes, and prints Markdown tables.
//
//	go run ./bench/speed [-run REGEXP] [-cache DIR] [-budget 1s]
//
// Rows are named INPUT/OUTPUT, as in cpp-1m/pprof, and scale/WHAT. The first run records the
// inputs, which takes about ten minutes and 3 GB. It needs perf, samply and duckdb, and to record,
// g++, rustc, the Dart SDK, node and npm.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"time"

	"github.com/stackmend/stackmend/bench/internal/corpus"
	"github.com/stackmend/stackmend/bench/internal/measure"
	"github.com/stackmend/stackmend/bench/internal/workload"
)

// bench is one run of the benchmark.
type bench struct {
	cache    corpus.Cache
	selected *regexp.Regexp
	budget   time.Duration
	// scratch holds the two programs, their outputs and the generated inputs.
	scratch, command, viaAPI string
	// costs keeps a command that several rows share from being measured twice.
	costs map[string]measure.Cost
}

func main() {
	b := bench{selected: regexp.MustCompile(""), costs: map[string]measure.Cost{}}
	cache := corpus.CacheFlag()
	flag.TextVar(b.selected, "run", b.selected, "measure only the rows whose names match `REGEXP`")
	flag.DurationVar(&b.budget, "budget", time.Second, "repeat each command for this long, and take the median")
	workload.Main(func(ctx context.Context) error {
		b.cache = *cache
		return b.run(ctx)
	})
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.scratch, err = os.MkdirTemp("", "stackmend-speed"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.command, err = measure.Build(ctx, b.scratch, "cmd/stackmend"); err != nil {
		return err
	}
	if b.viaAPI, err = measure.Build(ctx, b.scratch, "bench/speed/viaapi"); err != nil {
		return err
	}

	rows, err := b.compare(ctx)
	if err != nil {
		return err
	}
	scaled, err := b.scale(ctx)
	if err != nil {
		return err
	}
	if len(rows)+len(scaled) == 0 {
		return fmt.Errorf("no row's name matches %q", b.selected)
	}
	// The check comes last, as it makes this process large.
	counts, err := b.check(ctx, rows)
	fmt.Printf("Wall time and peak resident memory on %d cores.\n", runtime.NumCPU())
	printComparison(rows, counts)
	printScaling(scaled)
	return err
}

func (b *bench) measure(ctx context.Context, command []string) (measure.Cost, error) {
	key := fmt.Sprint(command)
	if cost, ok := b.costs[key]; ok {
		return cost, nil
	}
	cost, err := measure.Median(ctx, b.budget, command)
	b.costs[key] = cost
	return cost, err
}
