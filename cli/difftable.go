package cli

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/stackmend/stackmend/internal/engine/diff"
	"github.com/stackmend/stackmend/internal/words"
)

const nothingChanged = "No function has changed beyond noise."

// diffHeadlines say what was compared, how the whole program has changed, and how sure that is.
func diffHeadlines(r *diff.Result) []string {
	amount := amountIn(r.Event.Unit)
	runs := func(side int) string { return words.Count(int64(r.Runs[side]), sideNames[side]+" run") }
	lines := []string{
		fmt.Sprintf("The whole program: %s of %s in the old runs, and %s in the new: %s (%s).",
			amount(rounded(r.Program.Old)), r.Event.Name, amount(rounded(r.Program.New)), relative(r.Program), interval(r.Program, amount)),
		fmt.Sprintf("Intervals are for 95%%, from sampling and the spread between %s and %s.", runs(0), runs(1)),
	}
	if r.Runs == [2]int{1, 1} {
		lines[1] = "Intervals are for 95%, from sampling alone. With one run a side, other noise can pass for a change."
	}
	if math.Abs(r.Machine-1) >= 0.005 {
		lines = append(lines, fmt.Sprintf("Most functions changed alike, by %s, as if by the machine's speed. That is taken out of their figures.",
			signedPercent(r.Machine-1)))
	}
	return lines
}

func writeDiffTable(w io.Writer, r *diff.Result, limit uint) error {
	var text strings.Builder
	printLines(&text, strings.Join(diffHeadlines(r), "\n")+"\n")
	changed := slices.DeleteFunc(slices.Clone(r.Functions), func(f diff.Function) bool { return !f.HasChanged() })
	listed := changed
	if limit > 0 {
		listed = changed[:min(limit, uint(len(changed)))]
	}

	amount := amountIn(r.Event.Unit)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	if len(changed) == 0 {
		fmt.Fprintln(table, nothingChanged)
	} else {
		fmt.Fprint(table, "old\tnew\ttotal\tinterval\tself\tinterval\tverdict\t  function\n")
	}
	for _, f := range listed {
		name := printable(f.Name)
		if f.Cause != "" {
			name += "  (through " + printable(f.Cause) + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t  %s\n", amount(rounded(f.Total.Old)), amount(rounded(f.Total.New)),
			relative(f.Total), interval(f.Total, amount), relative(f.Self), interval(f.Self, amount), verdict(&f), name)
	}
	if more := len(changed) - len(listed); more > 0 {
		fmt.Fprintf(table, "and %d more, which -n 0 lists\n", more)
	}
	_ = table.Flush() // into memory
	_, err := io.WriteString(w, text.String())
	return err
}

func verdict(f *diff.Function) string {
	switch {
	case !f.HasChanged():
		return "noise"
	case f.Total.Old == 0:
		return "new"
	case f.Total.New == 0:
		return "gone"
	case f.Clearest().Difference() > 0:
		return "slower"
	}
	return "faster"
}

func relative(c diff.Change) string {
	switch {
	case c.Old == 0 && c.New == 0:
		return ""
	case c.Old == 0:
		return "new"
	}
	return signedPercent(c.Difference() / c.Old)
}

// interval is in percent or, for what is new, in the event's unit.
func interval(c diff.Change, amount func(int64) string) string {
	low, high := c.Interval()
	switch {
	case c.Old == 0 && c.New == 0:
		return ""
	case c.Old == 0:
		return amount(rounded(low)) + " to " + amount(rounded(high))
	}
	return signedPercent(low/c.Old) + " to " + signedPercent(high/c.Old)
}

func signedPercent(fraction float64) string {
	if math.Abs(fraction) < 0.1 {
		return fmt.Sprintf("%+.1f%%", 100*fraction)
	}
	return fmt.Sprintf("%+.0f%%", 100*fraction)
}

func rounded(weight float64) int64 { return int64(math.Round(weight)) }

func writeDiffCSV(w io.Writer, r *diff.Result) error {
	heading := []string{"function", "verdict", "through"}
	for _, kind := range []string{"total", "self"} {
		heading = append(heading, "old_"+kind, "new_"+kind, kind+"_change_percent", kind+"_low_percent", kind+"_high_percent")
	}
	records := [][]string{append(heading, "event", "unit")}
	for _, f := range r.Functions {
		if f.Total.Old == 0 && f.Total.New == 0 {
			continue // it has only samples of another event
		}
		records = append(records, slices.Concat(
			[]string{textCell(f.Name), verdict(&f), textCell(f.Cause)}, changeCells(f.Total), changeCells(f.Self),
			[]string{textCell(r.Event.Name), textCell(r.Event.Unit)}))
	}
	return csv.NewWriter(w).WriteAll(records)
}

func changeCells(c diff.Change) []string {
	cells := []string{strconv.FormatInt(rounded(c.Old), 10), strconv.FormatInt(rounded(c.New), 10)}
	if c.Old == 0 {
		return append(cells, "", "", "")
	}
	low, high := c.Interval()
	for _, difference := range []float64{c.Difference(), low, high} {
		cells = append(cells, fmt.Sprintf("%.2f", 100*difference/c.Old))
	}
	return cells
}
