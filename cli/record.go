package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/atomicfile"
	"github.com/stackmend/stackmend/internal/engine"
	"github.com/stackmend/stackmend/internal/ingest/jit"
	"github.com/stackmend/stackmend/internal/record"
	"github.com/stackmend/stackmend/internal/words"
)

func recordCommand() *cobra.Command {
	r := &recording{}
	cmd := &cobra.Command{
		Use:   "record -o OUT {-- COMMAND... | -p PID,...}",
		Short: "Sample a program, so that every stack can be mended (Linux)",
		Long: `Samples a command or running processes, with all their threads and children. It needs no perf.
Each sample keeps the frame-pointer chain and as much of the stack as mending it takes.

An output that ends in .buffer gets the raw samples, to process later or elsewhere. Any other is
written as by stackmend process. The exit status is the command's.`,
		Example: `  stackmend record -o profile.pb.gz -- ./app --its-flag
  stackmend record -o profile.pb.gz --wall -p 4711,4712 --duration 30s
  stackmend record -o run.buffer --runtimes --embed -- node app.js`,
		RunE: r.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.VarP((*pids)(&r.options.PIDs), "pid", "p", "record these running processes and their children, until they end or Ctrl-C")
	flags.BoolVar(&r.options.Wall, "wall", false, "record where threads wait too, as the event wall")
	flags.BoolVar(&r.options.Runtimes, "runtimes", false, "have Node, CPython, the JVM, .NET and Dart announce their generated code")
	flags.BoolVar(&r.embeds, "embed", false, embedUsage)
	flags.IntVarP(&r.options.Frequency, "frequency", "F", record.DefaultFrequency, "samples per second that a thread runs")
	flags.IntVar(&r.options.StackSize, "stack-size", record.DefaultStackSize, "bytes of the stack that the kernel copies for a sample")
	flags.VarP((*seconds)(&r.options.Duration), "duration", "d", "stop after this long, such as 30s or 5m; a command then gets SIGTERM")
	config.AddFlags(flags, "output-dir", "source-names", "keep-going")
	cmd.Flag("output").Usage = "write to this .buffer file, or to an export in the format of its extension"
	return cmd
}

// recording is one run of the record command.
type recording struct {
	options record.Options
	cfg     *config.Config
	embeds  bool
	// bufferPath is the output for the raw samples, if there is one.
	bufferPath string
	result     *record.Result
}

func (r *recording) run(cmd *cobra.Command, args []string) (err error) {
	r.cfg, err = loadConfig(cmd)
	if err != nil {
		return err
	}
	r.options.Command, r.options.JIT = args, jit.Options{Jitdumps: r.cfg.Jitdumps, PerfMaps: r.cfg.PerfMaps}
	if err := errors.Join(r.options.Check(), r.splitOutputs()); err != nil {
		return usage(err)
	}
	if r.embeds {
		r.options.Embed, err = engine.OpenLibrary(cmd.Context(), r.cfg)
		if err != nil {
			return err
		}
		defer r.options.Embed.Close()
	}
	if r.exports() {
		err = r.recordAndProcess(cmd)
	} else {
		err = r.recordToFile(cmd, r.bufferPath)
	}
	if cause, ok := errors.AsType[record.StartError](err); ok {
		printLines(cmd.ErrOrStderr(), "stackmend: "+cause.Error())
		return startStatus(cause)
	}
	if err != nil || r.result.ExitStatus == 0 {
		return err
	}
	return exitStatus(r.result.ExitStatus)
}

// exports reports whether the samples are to be processed, too.
func (r *recording) exports() bool { return len(r.cfg.Outputs) > 0 || r.cfg.Report != "" }

// startStatus is what a shell exits with when it cannot run a command.
func startStatus(err error) exitStatus {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// splitOutputs takes the buffer from among the outputs.
func (r *recording) splitOutputs() error {
	all := r.cfg.Outputs
	isBuffer := func(path string) bool { return strings.EqualFold(filepath.Ext(path), ".buffer") }
	r.cfg.Outputs = slices.DeleteFunc(slices.Clone(all), isBuffer)
	switch buffers := len(all) - len(r.cfg.Outputs); {
	case len(all) == 0:
		return errors.New("give an output, such as -o run.buffer or -o profile.pb.gz")
	case buffers == 0 && r.embeds:
		return errors.New("--embed stores binaries in a buffer; give one, such as -o run.buffer")
	case buffers > 1:
		return errors.New("give only one output that ends in .buffer")
	case slices.Contains(all, stackmend.Stream) && len(r.options.Command) > 0:
		return errors.New("standard output belongs to the command; write to a file")
	case buffers == 1:
		r.bufferPath = all[slices.IndexFunc(all, isBuffer)]
	}
	return engine.CheckOutputs(append(slices.Clone(all), r.cfg.Report), r.options.Command[:min(1, len(r.options.Command))])
}

func (r *recording) recordToFile(cmd *cobra.Command, path string) error {
	// Stack bytes show where the program's memory lies.
	reserved, err := atomicfile.Create(path, 0o600)
	if err != nil {
		return err
	}
	file := &growingFile{reserved: reserved}
	r.result, err = record.Run(cmd.Context(), file, r.options)
	err = errors.Join(err, file.close())
	if r.result == nil {
		return err
	}
	say := func(line string) { printLines(cmd.ErrOrStderr(), line) }
	for _, warning := range r.result.Warnings {
		say("warning: " + warning)
	}
	if err != nil || r.exports() {
		return err // the summary tells the rest
	}
	if r.result.LostSamples+r.result.LostRecords > 0 {
		say(fmt.Sprintf("warning: lost %s and %s; try a lower --frequency or --stack-size",
			words.Count(r.result.LostSamples, "sample"), words.Count(r.result.LostRecords, "other record")))
	}
	if r.result.Hint != "" {
		say(r.result.Hint)
	}
	if !r.cfg.Quiet {
		say(fmt.Sprintf("recorded %s; next: stackmend process %s -o profile.pb.gz", words.Count(r.result.Samples, "sample"), path))
	}
	return nil
}

// recordAndProcess records when the pipeline opens its input, which is after it has made sure of
// the outputs. So no recording is wasted on a mistake in them.
func (r *recording) recordAndProcess(cmd *cobra.Command) error {
	// Processing needs temporary space even if the samples go elsewhere.
	temporary, err := reserveTemporary()
	if err != nil {
		return fmt.Errorf("nothing was recorded, as temporary files cannot be written (%w); set TMPDIR to a directory with room", err)
	}
	path := temporary
	if r.bufferPath != "" {
		_ = os.Remove(temporary)
		path = r.bufferPath
	}
	whereSamplesAre := fmt.Sprintf("the raw samples are in %s; stackmend process can export them", path)
	stopExiting := func() {}
	input := stackmend.Input{Name: r.name(), Open: func(context.Context) (*ingest.Recording, error) {
		if err := r.recordToFile(cmd, path); err != nil {
			return nil, err
		}
		stopExiting = exitOnSignal(func() { printLines(cmd.ErrOrStderr(), whereSamplesAre) })
		return stackmend.Open(path, r.cfg)
	}}
	r.cfg.KeepGoing = false
	report, err := stackmend.Convert(cmd.Context(), []stackmend.Input{input}, r.cfg)
	stopExiting()
	if err != nil && r.result != nil && r.result.Samples > 0 {
		return fmt.Errorf("%w\n%s", err, whereSamplesAre)
	}
	_ = os.Remove(temporary) // it may be gone already
	if err != nil {
		return err
	}
	return summarize(cmd.ErrOrStderr(), report, r.cfg)
}

// reserveTemporary makes a private temporary file, and shows that it takes writes.
func reserveTemporary() (path string, err error) {
	probe, err := os.CreateTemp("", "stackmend-*.buffer")
	if err != nil {
		return "", err
	}
	_, err = probe.Write(make([]byte, 64<<10))
	if err := errors.Join(err, probe.Close()); err != nil {
		_ = os.Remove(probe.Name())
		return "", err
	}
	return probe.Name(), nil
}

// name is what the results call the recording.
func (r *recording) name() string {
	switch {
	case r.bufferPath != "":
		return r.bufferPath
	case len(r.options.PIDs) > 0:
		return "pid " + (*pids)(&r.options.PIDs).String()
	}
	return filepath.Base(r.options.Command[0])
}

// growingFile takes its place at the first write, and grows there, so that it outlives a kill.
// Until then, an earlier file stays as it is.
type growingFile struct {
	reserved *atomicfile.File
	placed   *os.File
}

func (f *growingFile) Write(data []byte) (n int, err error) {
	if f.placed == nil {
		if err := f.reserved.Commit(); err != nil {
			return 0, err
		}
		f.placed, err = os.OpenFile(f.reserved.Name(), os.O_WRONLY, 0)
		if err != nil {
			return 0, err
		}
	}
	return f.placed.Write(data)
}

func (f *growingFile) close() error {
	f.reserved.Abort()
	if f.placed == nil {
		return nil
	}
	return f.placed.Close()
}
