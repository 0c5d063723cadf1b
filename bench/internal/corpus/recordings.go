package corpus

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stackmend/stackmend/bench/internal/workload"
)

// The recordings. The sample counts in their names are aims, which a run only comes near.
var (
	CPP2K         = native("cpp-2k", workload.CPP, 2_000, brisk)
	CPP100K       = native("cpp-100k", workload.CPP, 100_000, brisk)
	CPP1M         = native("cpp-1m", workload.CPP, 1_000_000, brisk)
	C1M           = native("c-1m", workload.C, 1_000_000, brisk)
	CPP10M        = native("cpp-10m", workload.CPP, 10_000_000, workload.Sampling{Frequency: 50_000})
	CPPCompressed = native("cpp-1m-zstd", workload.CPP, 1_000_000, workload.Sampling{Frequency: brisk.Frequency, Flags: []string{"-z"}})
	CPPDwarf      = native("cpp-20k-dwarf", workload.CPP, 20_000, workload.Sampling{Frequency: 2_000, CallGraph: "dwarf,16384"})
	Rust          = native("rust-300k", workload.Rust, 300_000, brisk)
	Go            = native("go-300k", workload.Go, 300_000, brisk)
	Dart2JS       = Recording{"dart2js", recordDart2JS}
	TypeScript    = Recording{"node-tsc", recordTypeScript}
	SmallFiles    = fleet("500-files", 500, 2_000, workload.CPP, workload.Rust, workload.Go)
	// CPPFiles has as many samples as CPP1M, of the same program.
	CPPFiles = fleet("cpp-200-files", 200, 5_000, workload.CPP)
)

// brisk samples far more often than one would in production, so that recording is soon over.
var brisk = workload.Sampling{Frequency: 25_000}

const typeScriptPackage = "typescript@5.9.3"

func native(name string, program workload.Program, samples int, how workload.Sampling) Recording {
	return Recording{name, func(ctx context.Context, cache Cache, dir string) error {
		return cache.sample(ctx, filepath.Join(dir, "perf.data"), program, samples, how)
	}}
}

// sample records a compiled program for as long as it takes to get about so many samples.
func (c Cache) sample(ctx context.Context, path string, program workload.Program, samples int, how workload.Sampling) error {
	dir, err := c.entry("program-"+program.Name, func(dir string) error {
		_, err := program.Build(ctx, dir, 0)
		return err
	})
	if err != nil {
		return err
	}
	seconds := float64(samples) / float64(how.Frequency)
	return workload.Record(ctx, path, how, []string{filepath.Join(dir, program.Name), fmt.Sprint(seconds)})
}

// fleet stands in for the hosts of one: many short recordings of a few programs.
func fleet(name string, files, samples int, programs ...workload.Program) Recording {
	return Recording{name, func(ctx context.Context, cache Cache, dir string) error {
		for i := range files {
			path := filepath.Join(dir, fmt.Sprintf("host%03d.data", i))
			if err := cache.sample(ctx, path, programs[i%len(programs)], samples, brisk); err != nil {
				return err
			}
		}
		return nil
	}}
}

// dartSource is short, but draws in much of Dart's library.
const dartSource = `import 'dart:convert';

void main() async {
  final items = [Uri.parse('a:b?c'), BigInt.two.pow(99), DateTime.now(), RegExp('a+').hasMatch('b')];
  print(await Stream.fromIterable(items).map((item) => jsonEncode('$item')).transform(utf8.encoder).toList());
}
`

// recordDart2JS records the Dart SDK's compiler to JavaScript, an AOT snapshot.
func recordDart2JS(ctx context.Context, _ Cache, dir string) error {
	runtime, err := exec.LookPath("dartaotruntime")
	if err != nil {
		return err
	}
	runtime, err = filepath.EvalSymlinks(runtime)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "main.dart"), []byte(dartSource), 0o644); err != nil {
		return err
	}
	sdk := filepath.Dir(filepath.Dir(runtime))
	return workload.Record(ctx, filepath.Join(dir, "perf.data"), brisk, []string{
		runtime, filepath.Join(sdk, "bin", "snapshots", "dart2js_aot.dart.snapshot"),
		"--invoker=bench", "--platform-binaries=" + filepath.Join(sdk, "lib", "_internal"),
		"-o", "out.js", "main.dart",
	})
}

// recordTypeScript records Node, with a jitdump, as the TypeScript compiler translates itself.
func recordTypeScript(ctx context.Context, _ Cache, dir string) error {
	if err := workload.Run(ctx, dir, []string{"npm", "install", "--prefix", ".", "--ignore-scripts", typeScriptPackage}); err != nil {
		return err
	}
	const compiler = "node_modules/typescript/lib/_tsc.js"
	return workload.Record(ctx, filepath.Join(dir, "perf.data"), brisk, []string{
		"node", "--perf-prof", "--interpreted-frames-native-stack", "--no-logfile-per-isolate",
		compiler, "--allowJs", "--target", "es2017", "--outDir", "out", compiler,
	})
}
