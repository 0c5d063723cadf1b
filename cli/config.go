package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/visitors"
)

func configCommand(own []visitors.Definition) *cobra.Command {
	var list strings.Builder
	for _, d := range append(visitors.Builtin(), own...) {
		fmt.Fprintf(&list, "\n  %-19s %s", d.Name, d.Doc)
	}
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Print the chain and settings in effect, as a chain file",
		Long: `Prints the chain and settings in effect, as commented YAML that -c loads again.
Flags beat STACKMEND_* variables, which beat the file.

Visitors:` + list.String(),
		Example: `  stackmend config > chain.yaml
  stackmend config -c chain.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			text, err := cfg.YAML()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	config.AddFlags(cmd.Flags())
	return cmd
}
