package corpus

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/internal/testenv"
)

// The recordings of other recorders than perf. No peer reads them.
var (
	TraceAOTShort = dartTrace("trace-aot-short", true, 0.3)
	TraceAOTLong  = dartTrace("trace-aot-long", true, 20)
	TraceJITShort = dartTrace("trace-jit-short", false, 0.3)
	TraceJITLong  = dartTrace("trace-jit-long", false, 20)

	// Redis and its client wait for each other many thousand times a second.
	RedisCPU  = byStackmend("redis-cpu", workload.Redis, 2)
	RedisWall = byStackmend("redis-wall", workload.Redis, 2, "--wall")
)

// tracing runs the program at a URL, and has the VM sample it as often as it can.
const tracing = `import 'dart:developer';
import '%s' as program;

void main(List<String> arguments) {
  NativeRuntime.streamTimelineTo(TimelineRecorder.perfetto,
      path: 'trace.data', enableProfiler: true, samplingInterval: Duration(microseconds: 50));
  program.main(arguments);
  NativeRuntime.stopStreamingTimeline();
}
`

// dartTrace has the Dart VM stream a Perfetto trace for some CPU seconds.
func dartTrace(name string, isCompiled bool, seconds float64) Recording {
	return Recording{name, func(ctx context.Context, _ Cache, dir string) error {
		program := url.URL{Scheme: "file", Path: testenv.Repo("testdata", "programs", workload.DartJIT.Source)}
		if err := os.WriteFile(filepath.Join(dir, "main.dart"), fmt.Appendf(nil, tracing, &program), 0o644); err != nil {
			return err
		}
		if !isCompiled {
			return workload.Run(ctx, dir, []string{"dart", "main.dart", fmt.Sprint(seconds)})
		}
		if err := workload.Run(ctx, dir, []string{"dart", "compile", "exe", "main.dart"}); err != nil {
			return err
		}
		return workload.Run(ctx, dir, []string{filepath.Join(dir, "main.exe"), fmt.Sprint(seconds)})
	}}
}

// byStackmend records a program with this tree's `stackmend record`.
func byStackmend(name string, program workload.Program, seconds float64, flags ...string) Recording {
	return Recording{name, func(ctx context.Context, _ Cache, dir string) error {
		command, err := program.Build(ctx, dir, seconds)
		if err != nil {
			return err
		}
		buffer := filepath.Join(dir, "run.buffer")
		record := []string{"go", "run", "./cmd/stackmend", "record", "-q", "-F", "5000", "-o", buffer}
		if err := workload.Run(ctx, testenv.Repo(), slices.Concat(record, flags, []string{"--"}, command)); err != nil {
			return err
		}
		return os.Rename(buffer, filepath.Join(dir, "run.data"))
	}}
}
