package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/engine/diff"
	"github.com/stackmend/stackmend/internal/words"
)

// regressed is the exit status of --fail-above.
const regressed exitStatus = 3

var sideNames = [2]string{"old", "new"}

// diffFlags are the flags that only diff has.
type diffFlags struct {
	output, failAbove string
	limit             uint
	asCSV             bool
}

func diffCommand() *cobra.Command {
	var flags diffFlags
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Tell which functions got slower or faster, beyond noise",
		Long: `Compares the time of each function in two releases, and lists first those that account for a change.
Each side is a recording, a result, or a directory of repeated runs. Five runs a side are a good number.`,
		Example: `  stackmend diff old/ new/
  stackmend diff old/ new/ -o diff.html
  stackmend diff old/ new/ --fail-above 10%`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("name the old side and the new one; each is a file, or a directory of repeated runs")
			}
			return nil
		},
		RunE: flags.run,
	}
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "also write the comparison as a page to this .html `file`")
	cmd.Flags().StringVar(&flags.failAbove, "fail-above", "", "exit with status 3 if a function has grown by more than this `percentage`, beyond noise")
	cmd.Flags().UintVarP(&flags.limit, "limit", "n", 10, "list this many changed functions, or all for 0; CSV has every function")
	cmd.Flags().BoolVar(&flags.asCSV, "csv", false, "write CSV, in the same order")
	config.AddFlags(cmd.Flags(), "outputs", "output-dir", "format", "group-by", "report")
	cmd.Flag("event").Usage = "the event to compare (default: the first that both sides have)"
	addSelectionFlags(cmd.Flags())
	return cmd
}

// threshold returns --fail-above as a fraction, which is infinite if the flag is not given.
func (f *diffFlags) threshold() (float64, error) {
	if f.failAbove == "" {
		return math.Inf(1), nil
	}
	number, hasSign := strings.CutSuffix(f.failAbove, "%")
	percentage, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	// Without its sign, 0.1 could be a tenth or a thousandth.
	isClear := hasSign || percentage >= 1 || percentage == 0
	if err != nil || !isClear || percentage < 0 || math.IsNaN(percentage) {
		return 0, fmt.Errorf("--fail-above: %q is not a percentage, such as 10%%", f.failAbove)
	}
	return percentage / 100, nil
}

// comparedSide is one side on its way through the chain.
type comparedSide struct {
	inputs []stackmend.Input
	runs   *diff.Side
	report *stackmend.Report
}

func (f *diffFlags) run(cmd *cobra.Command, args []string) error {
	threshold, err := f.threshold()
	if err != nil {
		return usage(err)
	}
	var sides [2]comparedSide
	var cfg *config.Config
	sides[0].inputs, cfg, err = loadSelectedInputs(cmd, args[:1])
	if err != nil {
		return err
	}
	sides[1].inputs, err = stackmend.Files(args[1:], cfg)
	if err != nil {
		return err
	}
	defer exitOnSignal()()
	shown, err := newDiffPage(f.output, slices.Concat(sides[0].inputs, sides[1].inputs), cfg)
	if err != nil {
		return err
	}
	defer shown.abort()

	for i := range sides {
		side := &sides[i]
		side.runs = diff.NewSide()
		ctx, done := showProgress(cmd, cfg)
		side.report, err = stackmend.Process(ctx, side.inputs, cfg, append(shown.writersFor(i), side.runs)...)
		done()
		if err != nil {
			return err
		}
	}
	warnings := sideWarnings(sides)
	result, err := diff.Compare(cfg.Event, sides[0].runs, sides[1].runs)
	if err == nil {
		warnings = append(warnings, differencesInQuality(result, sides)...)
	}
	for _, warning := range warnings {
		printLines(cmd.ErrOrStderr(), "warning: "+warning)
	}
	if err != nil {
		return err
	}

	if f.asCSV {
		err = writeDiffCSV(cmd.OutOrStdout(), result)
		if !cfg.Quiet {
			printLines(cmd.ErrOrStderr(), strings.Join(diffHeadlines(result), "\n"))
		}
	} else {
		err = writeDiffTable(cmd.OutOrStdout(), result, f.limit)
	}
	if err := errors.Join(err, shown.write(args[0]+" → "+args[1], result, warnings)); err != nil {
		return err
	}
	return diffStatus(cmd.ErrOrStderr(), result, threshold, sides)
}

func diffStatus(stderr io.Writer, result *diff.Result, threshold float64, sides [2]comparedSide) error {
	if grown := result.GrownAbove(threshold); len(grown) > 0 {
		printLines(stderr, fmt.Sprintf("%s has grown by more than %.4g%%, beyond noise", printable(grown[0].Name), 100*threshold))
		return regressed
	}
	if len(sides[0].report.Failed())+len(sides[1].report.Failed()) > 0 {
		return failed
	}
	return nil
}

func sideWarnings(sides [2]comparedSide) (warnings []string) {
	for i, side := range sides {
		for _, in := range side.report.Failed() {
			warnings = append(warnings, "left out: "+in.Error)
		}
		for _, warning := range side.report.Summary.Warnings {
			warnings = append(warnings, sideNames[i]+" side: "+warning)
		}
	}
	return warnings
}

// differencesInQuality warns of what can make a function seem to change although it has not.
func differencesInQuality(result *diff.Result, sides [2]comparedSide) (warnings []string) {
	const much = 0.05
	var events [2]*export.EventReport
	for i, side := range sides {
		if unused := len(side.inputs) - len(side.report.Failed()) - result.Runs[i]; unused > 0 {
			warnings = append(warnings, fmt.Sprintf("%s side: left out %s with no samples of %s",
				sideNames[i], words.Count(int64(unused), "run"), result.Event.Name))
		}
		found := slices.IndexFunc(side.report.Events, func(e *export.EventReport) bool {
			return e.Name == result.Event.Name && e.Unit == result.Event.Unit
		})
		if found < 0 {
			return warnings
		}
		events[i] = side.report.Events[found]
	}
	before, after := events[0], events[1]
	for _, flaw := range []struct {
		what          string
		before, after int64
	}{
		{"are truncated", before.Truncated.Weight, after.Truncated.Weight},
		{"lack a caller", before.MissingCaller.Weight, after.MissingCaller.Weight},
		{"are in unnamed code", before.UnnamedLeaf.Weight, after.UnnamedLeaf.Weight},
	} {
		if math.Abs(float64(flaw.before)/float64(before.Out.Weight)-float64(flaw.after)/float64(after.Out.Weight)) > much {
			warnings = append(warnings, fmt.Sprintf(
				"%s of the old stacks %s, and %s of the new ones, so functions may only seem to change; build and record both sides alike",
				words.Percent(flaw.before, before.Out.Weight), flaw.what, words.Percent(flaw.after, after.Out.Weight)))
		}
	}
	return warnings
}
