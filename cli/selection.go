package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/visitors"
)

// addSelectionFlags defines the flags that pick samples with no chain file.
func addSelectionFlags(flags *pflag.FlagSet) {
	flags.StringArray("thread", nil, "keep only the thread with this `name` or tid; may be repeated")
	flags.StringSlice("pid", nil, "keep only the process with this `pid`; may be repeated")
	flags.String("from", "", "keep only samples from this `time` after an input's first, such as 1.5s")
	flags.String("to", "", "keep only samples before this `time` after an input's first")
}

// loadSelectedInputs is loadInputs for a command that has the selection flags. They become a
// select at the front of the chain, so that no work is spent on the other samples.
func loadSelectedInputs(cmd *cobra.Command, args []string) ([]stackmend.Input, *config.Config, error) {
	selection, err := selectionOf(cmd.Flags())
	if err != nil {
		return nil, nil, usage(err)
	}
	inputs, cfg, err := loadInputs(cmd, args)
	if err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc([]string{"thread", "pid", "from", "to"}, cmd.Flags().Changed) {
		cfg.Visitors = slices.Insert(slices.Clone(cfg.Visitors), 0, selection.Item())
	}
	return inputs, cfg, nil
}

func selectionOf(flags *pflag.FlagSet) (s visitors.Selection, err error) {
	valuesOf := func(name string) []string { return flags.Lookup(name).Value.(pflag.SliceValue).GetSlice() }
	s.ThreadsOrTIDs = valuesOf("thread")
	for _, text := range valuesOf("pid") {
		pid, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return s, fmt.Errorf("--pid: %q is not a number; `stackmend top --by process` lists the pids", text)
		}
		s.PIDs = append(s.PIDs, pid)
	}
	s.From, err = timeFlag(flags, "from")
	if err != nil {
		return s, err
	}
	s.To, err = timeFlag(flags, "to")
	if err != nil {
		return s, err
	}
	if s.From != nil && s.To != nil && *s.From >= *s.To {
		return s, errors.New("--from must be earlier than --to")
	}
	return s, nil
}

// timeFlag returns nil if the flag is not given. A number with no unit is seconds, as in the page.
func timeFlag(flags *pflag.FlagSet, name string) (*time.Duration, error) {
	if !flags.Changed(name) {
		return nil, nil
	}
	text := flags.Lookup(name).Value.String()
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d < 0 {
		return nil, fmt.Errorf("--%s: %q is not a time after the first sample, such as 1.5s or 200ms", name, text)
	}
	return &d, nil
}
