package cli

import (
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/engine"
)

// sideFilesCommand serves the Spark job, which fetches only the side files that a task needs.
func sideFilesCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "side-files RECORDING...",
		Short:  "Print, as JSON, the names of the jitdumps and perf maps to look for beside recordings",
		Hidden: true,
		Args:   needsInputs,
		RunE: func(cmd *cobra.Command, paths []string) error {
			cfg := config.Default()
			cfg.KeepGoing = true
			names := []string{}
			for _, path := range paths {
				// An unreadable recording needs none, and is for `process` to report.
				wanted, _ := engine.SideFileNames(path, cfg)
				names = append(names, wanted...)
			}
			slices.Sort(names)
			return json.NewEncoder(cmd.OutOrStdout()).Encode(slices.Compact(names))
		},
	}
}
