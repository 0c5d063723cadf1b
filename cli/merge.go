package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/export"
)

func mergeCommand() *cobra.Command {
	var output string
	var options export.Options
	cmd := &cobra.Command{
		Use:   "merge PROFILE... -o OUT",
		Short: "Join pprof results into one",
		Long: `Sums pprof profiles that stackmend wrote, also where their events differ. A result can be merged
again, so many profiles can be joined as a tree. A directory stands for the .pb.gz files below it.`,
		Example: `  stackmend process recordings/ --output-dir results
  stackmend merge results -o all.pb.gz`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if output == stackmend.Stream && isTerminal(cmd.OutOrStdout()) {
				return usage(errors.New("standard output is a terminal, and pprof is not text"))
			}
			defer exitOnSignal()()
			return stackmend.Merge(paths, output, options)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this file, or to - for standard output")
	cmd.Flags().StringVar(&options.Event, "event", "", "open the result on this event (default: as the first profile with samples)")
	return cmd
}
