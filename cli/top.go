package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/export/top"
)

// topFlags are the flags that only top has.
type topFlags struct {
	by, callers, order string
	limit              uint
	asCSV              bool
}

func topCommand() *cobra.Command {
	var flags topFlags
	cmd := &cobra.Command{
		Use:   "top INPUT...",
		Short: "List the heaviest functions, lines, modules, threads or processes",
		Long: `Mends recordings and lists their heaviest functions. Self is the weight of the samples taken in a
function itself; total includes what it called, and counts recursion once.`,
		Example: `  stackmend top perf.data
  stackmend top perf.data --by thread
  stackmend top perf.data --thread worker --from 2s --to 5s
  stackmend top perf.data --callers malloc
  stackmend top perf.data --csv > functions.csv`,
		Args: needsInputs,
		RunE: flags.run,
	}
	cmd.Flags().StringVar(&flags.by, "by", string(top.ByFunction), "a row for each function, line, module, thread or process")
	cmd.Flags().StringVar(&flags.callers, "callers", "", "list the direct callers of the `function` of this name")
	cmd.Flags().UintVarP(&flags.limit, "limit", "n", 20, "list this many rows, or all for 0; CSV has all unless this is given")
	cmd.Flags().StringVar(&flags.order, "sort", "", "order by self or total weight (default: self, but total for --callers)")
	cmd.Flags().BoolVar(&flags.asCSV, "csv", false, "write CSV with exact weights")
	config.AddFlags(cmd.Flags(), outputSettings...)
	addSelectionFlags(cmd.Flags())
	return cmd
}

func (f *topFlags) check() error {
	by := top.By(f.by)
	switch {
	case f.order != "" && f.order != "self" && f.order != "total":
		return errors.New("--sort is self or total")
	case !slices.Contains([]top.By{top.ByFunction, top.ByLine, top.ByModule, top.ByThread, top.ByProcess}, by):
		return errors.New("--by is function, line, module, thread or process")
	case f.callers != "" && !by.IsOfFrames():
		return fmt.Errorf("--callers lists functions, lines or modules, and cannot go with --by %s", by)
	}
	return nil
}

func (f *topFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(); err != nil {
		return usage(err)
	}
	inputs, cfg, err := loadSelectedInputs(cmd, args)
	if err != nil {
		return err
	}
	list := top.New(top.Query{Event: cfg.Event, By: top.By(f.by), CallersOf: f.callers})
	report, err := process(cmd, inputs, cfg, list)
	if err != nil {
		return err
	}
	if f.order == "total" || f.order == "" && f.callers != "" {
		slices.SortStableFunc(list.Rows, func(a, b top.Row) int { return cmp.Compare(b.Total, a.Total) })
	}
	if f.limit > 0 && (!f.asCSV || cmd.Flags().Changed("limit")) {
		list.Rows = list.Rows[:min(f.limit, uint(len(list.Rows)))]
	}
	write := writeTopTable
	if f.asCSV {
		write = writeTopCSV
	}
	if err := write(cmd.OutOrStdout(), list); err != nil {
		return err
	}
	return warn(cmd.ErrOrStderr(), report, cfg)
}
