package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/engine"
)

func mergeCommand() *cobra.Command {
	var output string
	var options export.Options
	cmd := &cobra.Command{
		Use:   "merge PROFILE... -o OUT",
		Short: "Join results into one",
		Long: `Sums pprof profiles and other results as they are, also where their events differ. The sum can be
merged again, so many profiles can be joined as a tree. A directory stands for the results below it.`,
		Example: `  stackmend process recordings/ --output-dir results
  stackmend merge results -o all.pb.gz`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if output == stackmend.Stream && isTerminal(cmd.OutOrStdout()) {
				return usage(errors.New("standard output is a terminal, and pprof is not text"))
			}
			defer exitOnSignal()()
			report, err := engine.Merge(cmd.Context(), paths, output, options)
			if err != nil {
				return err
			}
			return summarize(cmd.ErrOrStderr(), report, &config.Config{Quiet: true})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this file, or to - for standard output")
	cmd.Flags().StringVar(&options.Event, "event", "", "open the result on this event (default: as the first profile with samples)")
	return cmd
}
