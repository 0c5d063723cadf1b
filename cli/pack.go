package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/words"
)

const embedUsage = "store the sampled binaries and their debug files in the buffer, for a machine that lacks them"

func packCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pack INPUT -o OUT.buffer",
		Short: "Turn a recording into a sample buffer that gives the same results",
		Long: `Writes a recording's raw samples and code, with that of its jitdumps and perf maps, as one
sample buffer. Nothing is repaired or named: processing the buffer gives what processing the
recording gives. Of the registers and stack words that the kernel copied, only pointers are kept.`,
		Example: `  stackmend pack perf.data -o run.buffer
  stackmend pack perf.data --embed -o for-another-machine.buffer
  stackmend pack run.buffer -o - | head`,
		Args: cobra.MatchAll(needsInputs, cobra.MaximumNArgs(1)),
		RunE: pack,
	}
	config.AddFlags(cmd.Flags(), "output-dir", "format", "event", "group-by", "labels", "report", "source-names")
	cmd.Flags().Bool("embed", false, embedUsage)
	cmd.Flag("output").Usage = "write to this .buffer (Arrow) or .jsonl (JSON Lines) file, or JSON Lines to -"
	return cmd
}

func pack(cmd *cobra.Command, args []string) error {
	inputs, cfg, err := loadInputs(cmd, args)
	switch {
	case err != nil:
		return err
	case len(inputs) > 1:
		return usage(fmt.Errorf("%s holds %d recordings, and a buffer holds one", args[0], len(inputs)))
	case len(cfg.Outputs) != 1:
		return usage(errors.New("give one output, such as -o run.buffer"))
	}
	cfg.Embed, _ = cmd.Flags().GetBool("embed")
	defer exitOnSignal()()
	ctx, done := showProgress(cmd, cfg)
	packed, err := stackmend.Pack(ctx, inputs[0], cfg.Outputs[0], cfg)
	done()
	if err != nil {
		return err
	}
	for _, warning := range packed.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), printable(fmt.Sprintf("warning: %s: %s", inputs[0].Name, warning)))
	}
	if !cfg.Quiet {
		fmt.Fprintln(cmd.ErrOrStderr(), "packed "+words.Count(packed.Samples, "sample"))
	}
	return nil
}
