package cli

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
)

func topCommand() *cobra.Command {
	var (
		limit uint
		order string
		asCSV bool
	)
	cmd := &cobra.Command{
		Use:   "top INPUT...",
		Short: "List the heaviest functions",
		Long: `Mends recordings and lists their heaviest functions. Self is the weight of the samples taken in a
function itself; total includes what it called, and counts recursion once.`,
		Example: `  stackmend top perf.data
  stackmend top perf.data --sort total -n 50
  stackmend top perf.data --csv > functions.csv`,
		Args: needsInputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if order != "self" && order != "total" {
				return usage(errors.New("--sort is self or total"))
			}
			inputs, cfg, err := loadInputs(cmd, args)
			if err != nil {
				return err
			}
			top := export.NewTop(cfg.Event)
			report, err := process(cmd, inputs, cfg, top)
			if err != nil {
				return err
			}
			if order == "total" {
				slices.SortStableFunc(top.Functions, func(a, b export.Function) int { return cmp.Compare(b.Total, a.Total) })
			}
			if limit > 0 && (!asCSV || cmd.Flags().Changed("limit")) {
				top.Functions = top.Functions[:min(limit, uint(len(top.Functions)))]
			}
			write := writeTopTable
			if asCSV {
				write = writeTopCSV
			}
			if err := write(cmd.OutOrStdout(), top); err != nil {
				return err
			}
			return warn(cmd.ErrOrStderr(), report, cfg)
		},
	}
	cmd.Flags().UintVarP(&limit, "limit", "n", 20, "list this many functions, or all for 0; CSV has all unless this is given")
	cmd.Flags().StringVar(&order, "sort", "self", "order by self or total weight")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "write CSV with exact weights")
	config.AddFlags(cmd.Flags(), outputSettings...)
	return cmd
}

func writeTopTable(w io.Writer, top *export.Top) error {
	amount := grouped
	if top.Event.Unit == "nanoseconds" {
		amount = shortDuration
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s of %s in %s\n", amount(top.Weight), printable(top.Event.Name), count(top.Samples, "sample"))
	width := max(len("999.99ms"), len(amount(top.Weight)))
	line := func(self, selfShare, total, totalShare, function string) {
		fmt.Fprintf(out, "%*s %6s  %*s %6s  %s\n", width, self, selfShare, width, total, totalShare, function)
	}
	line("self", "self%", "total", "total%", "function")
	for _, f := range top.Functions {
		line(amount(f.Self), percent(f.Self, top.Weight), amount(f.Total), percent(f.Total, top.Weight), printable(f.Name))
	}
	return out.Flush()
}

func shortDuration(nanoseconds int64) string {
	switch d := time.Duration(nanoseconds); {
	case d >= time.Second:
		return fmt.Sprintf("%.2fs", d.Seconds())
	case d >= time.Millisecond:
		return fmt.Sprintf("%.2fms", 1000*d.Seconds())
	default:
		return d.Round(10 * time.Nanosecond).String()
	}
}

func writeTopCSV(w io.Writer, top *export.Top) error {
	share := func(weight int64) string { return fmt.Sprintf("%.2f", 100*float64(weight)/float64(max(top.Weight, 1))) }
	records := [][]string{{"function", "self", "self_percent", "total", "total_percent", "event", "unit"}}
	for _, f := range top.Functions {
		records = append(records, []string{
			textCell(f.Name), strconv.FormatInt(f.Self, 10), share(f.Self), strconv.FormatInt(f.Total, 10), share(f.Total),
			textCell(top.Event.Name), textCell(top.Event.Unit),
		})
	}
	return csv.NewWriter(w).WriteAll(records)
}

// formulaStart finds where a spreadsheet would see a formula: at the start of a cell, or after a
// semicolon, at which many locales split cells.
var formulaStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|;)([\s\p{Z}"]*[-=+@－＝＋＠])`) })

// textCell keeps a name from being run as a formula, by an apostrophe in front of it.
func textCell(name string) string { return formulaStart().ReplaceAllString(printable(name), "$1'$2") }
