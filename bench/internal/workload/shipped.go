package workload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Others' software, as it ships. The servers listen only on a socket in a directory of their own.
var (
	PostgreSQL  = program("postgres", "postgres.sh", "", "bash")
	Redis       = program("redis", "redis.sh", "", "bash")
	Make        = program("make", "make.sh", "", "bash")
	OpenSSL     = program("openssl", "openssl.sh", "", "bash")
	Javac       = Program{Name: "javac", Command: javac}
	CSC         = Program{Name: "csc", Command: csc}
	DartAnalyze = Program{Name: "dart-analyze", Command: dartAnalyze}
)

// Dart2JS returns the command that runs the Dart SDK's largest program.
func Dart2JS() ([]string, error) {
	runtime, err := exec.LookPath("dartaotruntime")
	if err != nil {
		return nil, err
	}
	runtime, err = filepath.EvalSymlinks(runtime)
	if err != nil {
		return nil, err
	}
	bin := filepath.Dir(runtime)
	return []string{
		runtime, filepath.Join(bin, "snapshots", "dart2js_aot.dart.snapshot"), "--invoker=bench",
		"--platform-binaries=" + filepath.Join(bin, "..", "lib", "_internal"), "-o", "hello.js", source("hello.dart"),
	}, nil
}

// DartCompiler is [Dart2JS] as a program.
var DartCompiler = Program{Name: "dart2js", Command: func(context.Context, string, float64) ([]string, error) { return Dart2JS() }}

// dartAnalyze gives the analyzer an empty cache, or it would have nothing to do the second time.
// It also needs the SDK's version file, which conda-forge leaves out, so it gets an SDK of links.
func dartAnalyze(ctx context.Context, stem string, _ float64) ([]string, error) {
	const prepare = `rm -rf "$0" && mkdir "$0" && bin=$(dirname "$(realpath "$(command -v dart)")") &&
		ln -s "$bin" "$bin/../lib" "$0" && dart --version | cut -d ' ' -f 4 >"$0/version"`
	err := Run(ctx, filepath.Dir(stem), []string{"sh", "-c", prepare, stem})
	return []string{
		"dart", "--suppress-analytics", "analyze", "--no-fatal-warnings", "--sdk-path=" + stem, "--cache=" + filepath.Join(stem, "cache"),
		source("graph.dart"), source("ffi.dart"),
	}, err
}

var hotSpotFlags = []string{"-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-MethodFlushing"}

func hotSpot(ctx context.Context, stem string, seconds float64) ([]string, error) {
	err := Run(ctx, filepath.Dir(stem), []string{"javac", "-d", stem, source("Graph.java")})
	return slices.Concat([]string{"java", "-XX:-Inline"}, hotSpotFlags, []string{"-cp", stem, "Graph", fmt.Sprint(seconds)}), err
}

func javac(_ context.Context, stem string, _ float64) ([]string, error) {
	return slices.Concat([]string{"java"}, hotSpotFlags, []string{"com.sun.tools.javac.Main", "-Xlint:all", "-d", stem, source("Graph.java")}), nil
}

// dotNetHost returns the command that runs an assembly with the SDK in $DOTNET_ROOT.
func dotNetHost(environment ...string) []string {
	host := filepath.Join(os.Getenv("DOTNET_ROOT"), "dotnet")
	return slices.Concat([]string{"env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"}, environment, []string{host})
}

const dotNetPerfMap = "DOTNET_PerfMapEnabled=3"

// cscArguments returns the C# compiler and the arguments with which it builds Graph.cs.
func cscArguments(output string) (arguments []string, runtimeVersion string, _ error) {
	compilers, _ := filepath.Glob(filepath.Join(os.Getenv("DOTNET_ROOT"), "sdk/*/Roslyn/bincore/csc.dll"))
	runtimes, _ := filepath.Glob(filepath.Join(os.Getenv("DOTNET_ROOT"), "shared/Microsoft.NETCore.App/*"))
	if len(compilers) == 0 || len(runtimes) == 0 {
		return nil, "", errors.New("$DOTNET_ROOT holds no .NET SDK")
	}
	arguments = []string{compilers[0], "-nologo", "-optimize", "-out:" + output, source("Graph.cs")}
	for library := range strings.FieldsSeq("Private.CoreLib Runtime Console") {
		arguments = append(arguments, "-r:"+filepath.Join(runtimes[0], "System."+library+".dll"))
	}
	return arguments, filepath.Base(runtimes[0]), nil
}

func csc(_ context.Context, stem string, _ float64) ([]string, error) {
	arguments, _, err := cscArguments(stem + ".dll")
	return slices.Concat(dotNetHost(dotNetPerfMap), arguments), err
}

func dotNet(ctx context.Context, stem string, seconds float64) ([]string, error) {
	arguments, version, err := cscArguments(stem + ".dll")
	if err != nil {
		return nil, err
	}
	if err := Run(ctx, filepath.Dir(stem), slices.Concat(dotNetHost(), arguments)); err != nil {
		return nil, err
	}
	settings := fmt.Sprintf(`{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": %q}}}`, version)
	err = os.WriteFile(stem+".runtimeconfig.json", []byte(settings), 0o644)
	return append(dotNetHost(dotNetPerfMap), stem+".dll", fmt.Sprint(seconds)), err
}
