package cli

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/stackmend/stackmend/internal/export/top"
	"github.com/stackmend/stackmend/internal/words"
)

func writeTopTable(w io.Writer, list *top.Top) error {
	amount := amountIn(list.Shown.Unit)
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s of %s in %s\n", amount(list.Weight), printable(list.Shown.Name), words.Count(list.Samples, "sample"))
	width := max(len("999.99ms"), len(amount(list.Weight)))
	line := func(self, selfShare, total, totalShare, name string) {
		fmt.Fprintf(out, "%*s %6s  %*s %6s  %s\n", width, self, selfShare, width, total, totalShare, printable(name))
	}
	heading := string(list.By)
	if list.CallersOf != "" {
		heading += " that calls " + list.CallersOf
	}
	line("self", "self%", "total", "total%", heading)
	for _, r := range list.Rows {
		line(amount(r.Self), words.Percent(r.Self, list.Weight), amount(r.Total), words.Percent(r.Total, list.Weight), rowName(r.Key))
	}
	return out.Flush()
}

func rowName(key top.Key) string {
	name := key.Name
	if key.Function != "" {
		name += "  " + key.Function
	}
	if key.TID != "" {
		name += "  tid " + key.TID
	}
	if key.Process != "" {
		name += "  in " + key.Process
	}
	if key.PID != "" {
		name += "  pid " + key.PID
	}
	return name
}

// amountIn returns the function that words weights of a unit. The page's format.js does the same.
func amountIn(unit string) func(weight int64) string {
	if unit == "nanoseconds" {
		return shortDuration
	}
	return words.Grouped
}

func shortDuration(nanoseconds int64) string {
	switch n := float64(nanoseconds); {
	case n >= float64(time.Second):
		return fmt.Sprintf("%.2fs", n/float64(time.Second))
	case n >= float64(time.Millisecond):
		return fmt.Sprintf("%.2fms", n/float64(time.Millisecond))
	case n >= float64(time.Microsecond):
		return fmt.Sprintf("%.2fµs", n/float64(time.Microsecond))
	}
	return time.Duration(nanoseconds).String()
}

// furtherColumns follow the columns that every kind of row has.
var furtherColumns = map[top.By][]string{
	top.ByLine:    {"function"},
	top.ByProcess: {"pid"},
	top.ByThread:  {"tid", "process", "pid"},
}

func writeTopCSV(w io.Writer, list *top.Top) error {
	share := func(weight int64) string {
		return fmt.Sprintf("%.2f", 100*float64(weight)/float64(max(list.Weight, 1)))
	}
	heading := []string{string(list.By), "self", "self_percent", "total", "total_percent", "event", "unit"}
	records := [][]string{append(heading, furtherColumns[list.By]...)}
	for _, r := range list.Rows {
		record := []string{
			textCell(r.Name), strconv.FormatInt(r.Self, 10), share(r.Self), strconv.FormatInt(r.Total, 10), share(r.Total),
			textCell(list.Shown.Name), textCell(list.Shown.Unit),
		}
		further := map[string]string{"function": textCell(r.Function), "process": textCell(r.Process), "pid": r.PID, "tid": r.TID}
		for _, column := range furtherColumns[list.By] {
			record = append(record, further[column])
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

// formulaStart finds where a spreadsheet would see a formula: at the start of a cell, or after a
// semicolon, at which many locales split cells.
var formulaStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|;)([\s\p{Z}"]*[-=+@－＝＋＠])`) })

// textCell keeps a name from being run as a formula, by an apostrophe in front of it.
func textCell(name string) string { return formulaStart().ReplaceAllString(printable(name), "$1'$2") }
