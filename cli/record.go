package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/ingest/buffer"
	"github.com/stackmend/stackmend/internal/atomicfile"
	"github.com/stackmend/stackmend/internal/engine"
	"github.com/stackmend/stackmend/internal/ingest/jit"
	"github.com/stackmend/stackmend/internal/record"
)

func recordCommand() *cobra.Command {
	r := &recording{}
	cmd := &cobra.Command{
		Use:   "record -o OUT {-- COMMAND... | -p PID}",
		Short: "Sample a program, so that every stack can be mended (Linux)",
		Long: `Samples a command or a running process, with the threads and children that it starts. It needs
no perf. Each sample keeps the frame-pointer chain and as much of the stack as mending it takes.

An output that ends in .buffer gets the raw samples, to process later or elsewhere. Any other is
written as by stackmend process. The exit status is the command's.`,
		Example: `  stackmend record -o profile.pb.gz -- ./app --its-flag
  stackmend record -o run.buffer -p 4711 --duration 30s`,
		RunE: r.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.IntVarP(&r.options.PID, "pid", "p", 0, "record this running process, until it ends or Ctrl-C")
	flags.IntVarP(&r.options.Frequency, "frequency", "F", record.DefaultFrequency, "samples per second that a thread runs")
	flags.IntVar(&r.options.StackSize, "stack-size", record.DefaultStackSize, "bytes of the stack that the kernel copies for a sample")
	flags.VarP((*seconds)(&r.options.Duration), "duration", "d", "stop after this long, such as 30s or 5m; a command then gets SIGTERM")
	config.AddFlags(flags, "output-dir", "source-names", "keep-going", "event")
	cmd.Flag("output").Usage = "write to this .buffer file, or to an export in the format of its extension"
	return cmd
}

// seconds is a duration whose unit may be left out.
type seconds time.Duration

func (s *seconds) Type() string   { return "duration" }
func (s *seconds) String() string { return fmt.Sprint(time.Duration(*s).Seconds()) }

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	*s = seconds(duration)
	return err
}

// recording is one run of the record command.
type recording struct {
	options record.Options
	cfg     *config.Config
	// bufferPath is the output for the raw samples, if there is one.
	bufferPath string
	result     *record.Result
}

func (r *recording) run(cmd *cobra.Command, args []string) (err error) {
	if r.cfg, err = loadConfig(cmd); err != nil {
		return err
	}
	r.options.Command, r.options.JIT = args, jit.Options{Jitdumps: r.cfg.Jitdumps, PerfMaps: r.cfg.PerfMaps}
	if err := errors.Join(r.options.Check(), r.splitOutputs()); err != nil {
		return usage(err)
	}
	if len(r.cfg.Outputs) > 0 || r.cfg.Report != "" {
		err = r.recordAndProcess(cmd)
	} else {
		err = r.recordToFile(cmd)
	}
	if cause, ok := errors.AsType[record.StartError](err); ok {
		printLines(cmd.ErrOrStderr(), "stackmend: "+cause.Error())
		return startStatus(cause)
	} else if err != nil || r.result.ExitStatus == 0 {
		return err
	}
	return exitStatus(r.result.ExitStatus)
}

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
	case buffers > 1:
		return errors.New("give only one output that ends in .buffer")
	case slices.Contains(all, stackmend.Stream) && len(r.options.Command) > 0:
		return errors.New("standard output belongs to the command; write to a file")
	case buffers == 1:
		r.bufferPath = all[slices.IndexFunc(all, isBuffer)]
	}
	return engine.CheckOutputs(append(slices.Clone(all), r.cfg.Report), r.options.Command[:min(1, len(r.options.Command))])
}

func (r *recording) recordToFile(cmd *cobra.Command) error {
	// Stack bytes show where the program's memory lies.
	reserved, err := atomicfile.Create(r.bufferPath, 0o600)
	if err != nil {
		return err
	}
	file := &growingFile{reserved: reserved}
	return errors.Join(r.record(cmd, file), file.close())
}

func (r *recording) record(cmd *cobra.Command, w io.Writer) (err error) {
	if r.result, err = record.Run(cmd.Context(), w, r.options); err != nil {
		return err
	}
	for _, warning := range r.result.Warnings {
		printLines(cmd.ErrOrStderr(), "warning: "+warning)
	}
	if len(r.cfg.Outputs) > 0 || r.cfg.Report != "" {
		return nil // the summary tells the rest
	}
	if lost := r.result.LostSamples + r.result.LostRecords; lost > 0 {
		printLines(cmd.ErrOrStderr(), fmt.Sprintf("warning: lost %s and %s; try a lower --frequency or --stack-size",
			count(r.result.LostSamples, "sample"), count(r.result.LostRecords, "other record")))
	}
	if !r.cfg.Quiet {
		printLines(cmd.ErrOrStderr(), fmt.Sprintf("recorded %s; next: stackmend process %s -o profile.pb.gz", count(r.result.Samples, "sample"), r.bufferPath))
	}
	return nil
}

// recordAndProcess records when the pipeline opens its input, which is after it has made sure of
// the outputs. So no recording is wasted on a mistake in them.
func (r *recording) recordAndProcess(cmd *cobra.Command) error {
	var spool ingest.Spool
	defer spool.Close()
	stopExiting := func() {}
	defer func() { stopExiting() }()
	input := stackmend.Input{Name: r.name(), Open: func(context.Context) (*ingest.Recording, error) {
		defer func() { stopExiting = exitOnSignal() }()
		if r.bufferPath != "" {
			if err := r.recordToFile(cmd); err != nil {
				return nil, err
			}
			return stackmend.Open(r.bufferPath, r.cfg)
		}
		if err := r.record(cmd, &spool); err != nil {
			return nil, err
		}
		return buffer.Arrow.Read(spool.File(), ingest.Options{Cores: r.cfg.Workers()})
	}}
	r.cfg.KeepGoing = false
	report, err := stackmend.Convert(cmd.Context(), []stackmend.Input{input}, r.cfg)
	if err != nil {
		return err
	}
	return summarize(cmd.ErrOrStderr(), report, r.cfg)
}

// name is what the results call the recording.
func (r *recording) name() string {
	switch {
	case r.bufferPath != "":
		return r.bufferPath
	case r.options.PID != 0:
		return fmt.Sprint("pid ", r.options.PID)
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
		if err = f.reserved.Commit(); err == nil {
			f.placed, err = os.OpenFile(f.reserved.Name(), os.O_WRONLY, 0)
		}
		if err != nil {
			return 0, err
		}
	}
	return f.placed.Write(data)
}

func (f *growingFile) close() error {
	if f.reserved.Abort(); f.placed == nil {
		return nil
	}
	return f.placed.Close()
}
