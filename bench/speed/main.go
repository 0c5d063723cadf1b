//go:build linux

// Speed measures stackmend against its peers, as whole processes, and prints Markdown tables.
//
//	go run ./bench/speed [-set NAME] [-run REGEXP] [-cache DIR] [-budget 5s] [-command FILE]
//
// Rows are named INPUT/OUTPUT, as in cpp-1m/pprof, path/WHAT and scale/WHAT. The sets of rows are:
//
//	headline  the README's table, and the largest costs of a batch
//	shipped   others' programs, to pprof
//	paths     the other commands, outputs and inputs, on a small and a large recording
//	scale     ten times as much of one thing, and one core against two
//	all       these, and each input to each output
//
// A row's input is recorded on first use, and kept. All of them take about twenty minutes and 4 GB.
// It needs perf, samply and duckdb, and to record, the compilers and programs of bench/accuracy and npm.
// A row that fails is reported at the end, and the others are still measured.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"time"

	"github.com/stackmend/stackmend/bench/internal/corpus"
	"github.com/stackmend/stackmend/bench/internal/measure"
	"github.com/stackmend/stackmend/bench/internal/workload"
)

// sets holds what the names of each set's rows match.
var sets = map[string]string{
	"headline": `^(cpp-2k|cpp-100k|cpp-1m|cpp-20k-dwarf|dart-jit|dart2js|node-tsc)/pprof$|^cpp-1m/(arrow|parquet)$|^path/(many-files|from-buffer-large)$`,
	"shipped":  `^(postgres|redis|openssl|make|cpython|javac|csc|dart-analyze)/pprof$`,
	"paths":    `^path/`,
	"scale":    `^scale/`,
	"all":      ``,
}

// bench is one run of the benchmark.
type bench struct {
	cache         corpus.Cache
	set, selected *regexp.Regexp
	budget        time.Duration
	// scratch holds the two programs, their outputs and the generated inputs.
	scratch, command string
	// viaAPI is empty if the command was given, and not built.
	viaAPI string
	// failures are those of the rows that were left out.
	failures error
}

func main() {
	b := bench{set: regexp.MustCompile(""), selected: regexp.MustCompile("")}
	cache := corpus.CacheFlag()
	flag.Func("set", "measure only the rows of the set `NAME`: headline, shipped, paths, scale or all", b.chooseSet)
	flag.TextVar(b.selected, "run", b.selected, "measure only the rows whose names match `REGEXP`")
	flag.DurationVar(&b.budget, "budget", 5*time.Second, "let a row's commands take turns for this long, and take the medians")
	flag.Func("command", "measure the stackmend in `FILE`, and not this tree's", func(path string) (err error) {
		b.command, err = filepath.Abs(path)
		return err
	})
	workload.Main(func(ctx context.Context) error {
		b.cache = *cache
		return b.run(ctx)
	})
}

func (b *bench) chooseSet(name string) error {
	pattern, ok := sets[name]
	if !ok {
		return errors.New("no such set")
	}
	b.set = regexp.MustCompile(pattern)
	return nil
}

func (b *bench) run(ctx context.Context) (err error) {
	b.scratch, err = os.MkdirTemp("", "stackmend-speed")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if err := b.build(ctx); err != nil {
		return err
	}

	rows := b.compare(ctx)
	measuredPaths, scaled := b.measurePairs(ctx, "path/", paths()), b.measurePairs(ctx, "scale/", scalings)
	if len(rows)+len(measuredPaths)+len(scaled) == 0 {
		return cmp.Or(b.failures, errors.New("no row is selected"))
	}
	// The check comes last, as it makes this process large.
	counts, err := b.check(ctx, rows)
	fmt.Printf("Wall time and peak resident memory on %d cores.\n", runtime.NumCPU())
	printComparison(rows, counts)
	printPairs("Path", measuredPaths)
	printPairs("Scaling, to pprof", scaled)
	return errors.Join(b.failures, err)
}

func (b *bench) build(ctx context.Context) (err error) {
	if b.command != "" {
		return nil
	}
	b.command, err = measure.Build(ctx, b.scratch, "cmd/stackmend")
	if err != nil {
		return err
	}
	b.viaAPI, err = measure.Build(ctx, b.scratch, "bench/speed/viaapi")
	return err
}

// try measures a row if it is selected, and reports whether there is a result.
func (b *bench) try(ctx context.Context, name string, measureRow func() error) bool {
	if !b.set.MatchString(name) || !b.selected.MatchString(name) || ctx.Err() != nil {
		return false
	}
	err := measureRow()
	if err != nil {
		log.Printf("%s failed", name)
		b.failures = errors.Join(b.failures, fmt.Errorf("%s: %w", name, err))
	}
	return err == nil
}
