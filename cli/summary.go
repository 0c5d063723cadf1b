package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/words"
	"github.com/stackmend/stackmend/visitors"
)

const summaryLines = 10

// summarize prints a run's warnings and, unless the user wants quiet, its summary. It returns an
// error if an input was left out.
func summarize(w io.Writer, report *stackmend.Report, cfg *config.Config) error {
	var lines []string
	for _, warning := range report.Summary.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	if !cfg.Quiet {
		lines = append(lines, newSummary(report).lines(summaryLines-len(lines))...)
	}
	for _, in := range report.Failed() {
		fmt.Fprintln(w, printable("left out: "+in.Error))
	}
	for _, line := range lines {
		fmt.Fprintln(w, printable(line))
	}
	if len(report.Failed()) > 0 {
		return failed
	}
	return nil
}

// warn is summarize for a command whose own output is the summary.
func warn(w io.Writer, report *stackmend.Report, cfg *config.Config) error {
	if !cfg.Quiet {
		for _, note := range report.Notes {
			printLines(w, note)
		}
	}
	return summarize(w, report, &config.Config{Quiet: true})
}

// summary words a report. Its counts are of samples, as those of several events can be added.
type summary struct {
	*stackmend.Report
	in, out int64
}

func newSummary(report *stackmend.Report) summary {
	s := summary{Report: report}
	for _, e := range report.Events {
		s.in += e.In.Samples
		s.out += e.Out.Samples
	}
	return s
}

// lines returns at most room lines, joining the visitors' lines if they do not fit.
func (s summary) lines(room int) []string {
	var skipped []string
	if s.Skipped > 0 {
		skipped = []string{"skipped " + words.Count(int64(s.Skipped), "input") + " whose result is up to date"}
		if len(s.Inputs) == 0 {
			return skipped
		}
	}
	head := slices.Concat([]string{s.headline()}, s.Summary.Advice, skipped)
	tail := append(slices.Clone(s.Notes), "next: "+s.nextStep())
	var work []string
	for _, v := range s.Visitors {
		if outcomes := s.outcomes(v); outcomes != "" {
			work = append(work, v.Name+": "+outcomes)
		}
	}
	room = max(1, room-len(head)-len(tail))
	if len(work) > room {
		work = append(work[:room-1], strings.Join(work[room-1:], "; "))
	}
	return slices.Concat(head, work, tail)
}

func (s summary) headline() string {
	line := words.Count(s.in, "sample") + " from " + words.Count(int64(len(s.Inputs)-len(s.Failed())), "input")
	if s.out != s.in {
		line += ", " + words.Grouped(s.in-s.out) + " dropped"
	}
	if s.out > 0 {
		shares := words.Shares(s.Summary.Whole, s.Summary.Marked, s.Summary.Unchecked)
		line += fmt.Sprintf(": %s whole and checked, %s marked, %s unchecked", shares[0], shares[1], shares[2])
	}
	if len(s.LeftOut) > 0 {
		line += "; left out of the chain: " + strings.Join(s.LeftOut, ", ")
	}
	return line
}

// outcomes words the most common thing that a visitor did, dropped and declined.
func (s summary) outcomes(v *export.VisitorReport) string {
	var parts []string
	room := map[visitors.Verdict]int{visitors.Did: 2, visitors.Dropped: 2, visitors.Declined: 2}
	for _, verdict := range []visitors.Verdict{visitors.Did, visitors.Dropped, visitors.Declined} {
		for _, o := range v.Outcomes {
			if o.Verdict != string(verdict) || room[verdict] == 0 {
				continue
			}
			room[verdict]--
			part := o.Text + " in " + words.Percent(o.Samples, s.in)
			if verdict != visitors.Did {
				part = fmt.Sprintf("%s %s (%s)", verdict, words.Percent(o.Samples, s.in), o.Text)
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}

// nextStep says how to get samples, or how to look at them.
func (s summary) nextStep() string {
	switch {
	case s.in == 0:
		return "there are no samples; record for longer or at a higher frequency, or with `stackmend record --wall` if the program waits"
	case s.out == 0:
		return "loosen the selection's conditions"
	}
	if len(s.Outputs) > 1 && len(s.Outputs) == len(s.Inputs)-len(s.Failed()) || s.Skipped > 0 {
		return "`stackmend view` and `stackmend top` take the directory of results"
	}
	for _, output := range s.Outputs {
		switch format, _ := export.FormatOf(output, ""); format.Name {
		case "pprof":
			return "go tool pprof -http=localhost: " + output
		case "html":
			return "open " + output + " in a browser"
		case "firefox":
			return "load " + output + " at profiler.firefox.com or ui.perfetto.dev"
		case "parquet":
			return fmt.Sprintf(`duckdb -c "SELECT leaf, sum(weight) FROM '%s' GROUP BY 1 ORDER BY 2 DESC LIMIT 10"`, output)
		}
	}
	return "`stackmend view` shows a flame graph, and `stackmend explain` the evidence for each repair"
}
