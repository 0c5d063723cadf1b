package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
)

func processCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "process INPUT... -o OUT",
		Short: "Mend recordings and export them",
		Long: `Runs the chain of visitors over perf recordings, sample buffers and Dart profiles.

An input is a file, a directory of them, or - for standard input. An output's extension picks its
format: .pb.gz (pprof), .arrow, .parquet, .folded, .html (a page that needs no server) or
.json.gz (Firefox Profiler).`,
		Example: `  stackmend process perf.data -o profile.pb.gz
  stackmend process recordings/ --label service=api -o samples.parquet
  stackmend process perf.data -o - --format folded | flamegraph.pl > flame.svg`,
		Args: needsInputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			inputs, cfg, err := loadSelectedInputs(cmd, args)
			if err != nil {
				return err
			}
			return convert(cmd, inputs, cfg)
		},
	}
	config.AddFlags(cmd.Flags())
	addSelectionFlags(cmd.Flags())
	return cmd
}

// convert writes the configured outputs and the summary.
func convert(cmd *cobra.Command, inputs []stackmend.Input, cfg *config.Config) error {
	format, noFormat := export.FormatOf("", cfg.Format)
	if noFormat == nil && !format.IsText && slices.Contains(cfg.Outputs, stackmend.Stream) && isTerminal(cmd.OutOrStdout()) {
		return usage(errors.New("standard output is a terminal, and " + cfg.Format + " is not text"))
	}
	defer exitOnSignal()()
	ctx, done := showProgress(cmd, cfg)
	report, err := stackmend.Convert(ctx, inputs, cfg)
	done()
	if err != nil {
		return err
	}
	return summarize(cmd.ErrOrStderr(), report, cfg)
}

// process runs the chain into one writer, under a progress bar.
func process(cmd *cobra.Command, inputs []stackmend.Input, cfg *config.Config, w export.Writer) (*stackmend.Report, error) {
	ctx, done := showProgress(cmd, cfg)
	defer done()
	return stackmend.Process(ctx, inputs, cfg, w)
}
