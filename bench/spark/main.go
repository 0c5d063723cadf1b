//go:build linux

// Spark measures the Spark job against the binary alone, on the same recordings and cores, and
// works out the sizing in docs/spark.md.
//
//	go run ./bench/spark [-cache DIR] [-budget 2m]
//
// It needs spark-submit, and to record, perf, g++ and rustc.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/stackmend/stackmend/bench/internal/corpus"
	"github.com/stackmend/stackmend/bench/internal/measure"
	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/internal/testenv"
)

// idleJob has each executor run an empty Python task, which is what any PySpark job pays.
const idleJob = `import sys
from pyspark import SparkContext
with SparkContext() as spark:
    spark.range(0, int(sys.argv[1]), numSlices=int(sys.argv[1])).collect()
`

type result struct {
	alone, idle, job                 measure.Cost
	files                            int
	samples, inputBytes, outputBytes float64
}

func main() {
	cache := corpus.CacheFlag()
	budget := flag.Duration("budget", 2*time.Minute, "let the commands take turns for this long, and take the medians")
	workload.Main(func(ctx context.Context) error {
		r, err := run(ctx, *cache, *budget)
		if err == nil {
			r.printTimes()
			r.printSizing()
		}
		return err
	})
}

func run(ctx context.Context, cache corpus.Cache, budget time.Duration) (r result, err error) {
	scratch, err := os.MkdirTemp("", "stackmend-spark")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(scratch)
	at := func(name string) string { return filepath.Join(scratch, name) }

	binary, err := measure.Build(ctx, scratch, "cmd/stackmend")
	if err != nil {
		return r, err
	}
	files, err := cache.Files(ctx, corpus.SmallFiles)
	if err != nil {
		return r, err
	}
	if err := measure.Warm(ctx, files); err != nil {
		return r, err
	}
	if err := os.WriteFile(at("idle.py"), []byte(idleJob), 0o644); err != nil {
		return r, err
	}

	cores := fmt.Sprint(runtime.NumCPU())
	submit := []string{"env", "SPARK_LOCAL_IP=127.0.0.1", "spark-submit", "--master=local-cluster[" + cores + ",1,1024]", "--conf=spark.ui.enabled=false"}
	job := []string{testenv.Repo("spark", "stackmend_job.py"), "--stackmend", binary, "--tasks", cores, "--output", at("out")}
	costs, errs := measure.Medians(ctx, budget,
		slices.Concat([]string{binary, "process", "-o", at("alone.parquet"), "-o", at("alone.pb.gz")}, files),
		slices.Concat(submit, []string{at("idle.py"), cores}),
		slices.Concat(submit, job, []string{filepath.Join(filepath.Dir(files[0]), "*.data")}))
	if err := errors.Join(errs...); err != nil {
		return r, err
	}
	r.alone, r.idle, r.job = costs[0], costs[1], costs[2]

	parts, _ := filepath.Glob(at("out/samples/*.parquet"))
	r.files, r.inputBytes, r.outputBytes = len(files), totalSize(files), totalSize(parts)
	r.samples, err = samplesRead(at("out/report.json"))
	return r, err
}

func totalSize(files []string) (size float64) {
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			size += float64(info.Size())
		}
	}
	return size
}

// samplesRead fails if the job left an input out, as its time would then mean nothing.
func samplesRead(reportPath string) (count float64, err error) {
	text, err := os.ReadFile(reportPath)
	if err != nil {
		return 0, err
	}
	var report struct {
		Inputs []struct {
			Name, Error string
			Samples     float64
		}
	}
	if err := json.Unmarshal(text, &report); err != nil {
		return 0, err
	}
	for _, in := range report.Inputs {
		if in.Error != "" {
			return 0, fmt.Errorf("the job left out %s: %s", in.Name, in.Error)
		}
		count += in.Samples
	}
	return count, nil
}

func (r result) working() float64 { return (r.job.Wall - r.idle.Wall).Seconds() }

func (r result) printTimes() {
	fmt.Printf(`%d recordings, %.0f samples, to Parquet and pprof on %d cores.

| Run | Wall time |
| --- | --- |
| The binary alone | %.1f s |
| Spark's start-up: a job of empty tasks | %.1f s |
| The job | %.1f s |
| The job beyond start-up | %.1f s, %.2f times the binary's |
`, r.files, r.samples, runtime.NumCPU(), r.alone.Wall.Seconds(), r.idle.Wall.Seconds(), r.job.Wall.Seconds(),
		r.working(), r.working()/r.alone.Wall.Seconds())
}

func (r result) printSizing() {
	// Each host samples 16 busy cores at 49 Hz for one minute in ten.
	const hosts, perHost, day = 10_000, 16 * 49 / 10.0, 24 * 3600
	const perSecond = hosts * perHost
	rate := r.samples / r.working() / float64(runtime.NumCPU())
	in, out := r.inputBytes/r.samples, r.outputBytes/r.samples
	fmt.Printf(`
| | Measured | Calculated for %.0f samples a second |
| --- | --- | --- |
| Processing | %.0f samples a second on one core | %.0f cores, busy all day |
| Recordings | %.0f bytes a sample | %.1f TB a day |
| Parquet | %.0f bytes a sample | %.1f TB a day |
`, perSecond, rate, perSecond/rate, in, in*perSecond*day/1e12, out, out*perSecond*day/1e12)
}
