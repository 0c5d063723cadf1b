package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/atomicfile"
	"github.com/stackmend/stackmend/visitors"
)

func commands(own []visitors.Definition) []*cobra.Command {
	return []*cobra.Command{
		recordCommand(),
		processCommand(),
		topCommand(),
		viewCommand(),
		diffCommand(),
		explainCommand(),
		mergeCommand(),
		packCommand(),
		configCommand(own),
		demoCommand(),
		sideFilesCommand(),
	}
}

// exitStatus is an error that has been told already, and only sets the exit status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// The exit statuses other than 0.
const (
	failed exitStatus = 1
	misuse exitStatus = 2
)

// Main runs the command line and exits. Chain files may name the given visitors beside the built-in
// ones.
func Main(own ...visitors.Definition) {
	ctx := context.WithValue(context.Background(), ownVisitors{}, own)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// ownVisitors is the key under which a command's context holds the arguments of [Main].
type ownVisitors struct{}

func ownIn(ctx context.Context) []visitors.Definition {
	own, _ := ctx.Value(ownVisitors{}).([]visitors.Definition)
	return own
}

// run runs the command line and returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	started := false
	root := &cobra.Command{
		Use:   "stackmend",
		Short: "Mend the stacks of CPU samples, and export them as pprof, Arrow, Parquet or folded stacks",
		Example: `  stackmend demo
  perf record -g ./app && stackmend process perf.data -o profile.pb.gz`,
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { started = true },
	}
	root.AddCommand(commands(ownIn(ctx))...)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(stackmend completion bash)"
	}

	cmd, err := root.ExecuteContextC(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	printLines(stderr, "stackmend: "+err.Error())
	if !started {
		printLines(stderr, fmt.Sprintf("Run '%s --help' for usage.", cmd.CommandPath()))
	}
	if _, refused := errors.AsType[stackmend.UsageError](err); refused || !started {
		return int(misuse)
	}
	return int(failed)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// usage marks an error as the caller's, for exit status 2.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return stackmend.UsageError{Err: err}
}

// outputSettings are the settings that a command with no export has no use for.
var outputSettings = []string{"outputs", "output-dir", "format", "group-by", "report", "with-source"}

// loadConfig returns the configuration of a command whose flags came from config.AddFlags.
func loadConfig(cmd *cobra.Command) (*config.Config, error) {
	cfg, err := config.Load(cmd.Flags(), ownIn(cmd.Context())...)
	if err != nil {
		return nil, usage(err)
	}
	for _, path := range append([]string{cfg.Sysroot, cfg.Kallsyms, cfg.Vmlinux}, cfg.DebugDirs...) {
		if _, err := os.Stat(path); path != "" && err != nil {
			printLines(cmd.ErrOrStderr(), fmt.Sprintf("warning: no symbols can come from %s: %v", path, errors.Unwrap(err)))
		}
	}
	if cfg.Workers() < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(cfg.Workers())
	}
	return cfg, nil
}

// loadInputs returns a command's configuration, and the inputs that its arguments name.
func loadInputs(cmd *cobra.Command, args []string) ([]stackmend.Input, *config.Config, error) {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return nil, nil, err
	}
	tuneHeap()
	inputs, err := stackmend.Files(args, cfg)
	return inputs, cfg, err
}

// needsInputs is the argument rule of a command that reads recordings.
func needsInputs(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name an input: a file, a directory, or - for standard input")
	}
	return nil
}

// exitOnSignal ends the program at once on an interrupt, with no unfinished output left behind.
// It calls lastWords before.
func exitOnSignal(lastWords ...func()) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	go func() {
		if number, ok := (<-signals).(syscall.Signal); ok {
			atomicfile.AbortAll()
			for _, say := range lastWords {
				say()
			}
			os.Exit(128 + int(number))
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}
