package cli

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/visitors"
)

const summaryLines = 10

// summarize prints a run's warnings and, unless the user wants quiet, its summary. It returns an
// error if an input was left out.
func summarize(w io.Writer, report *stackmend.Report, cfg *config.Config) error {
	lines := warnings(report)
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

func warnings(report *stackmend.Report) (lines []string) {
	const most = 4
	for _, in := range report.Inputs {
		for _, warning := range in.Warnings {
			lines = append(lines, fmt.Sprintf("warning: %s: %s", in.Name, warning))
		}
	}
	if len(lines) > most {
		lines = append(lines[:most-1], fmt.Sprintf("warning: and %d more, which --report lists", len(lines)-most+1))
	}
	return lines
}

// summary words a report. Its counts are of samples, as those of several events can be added.
type summary struct {
	*stackmend.Report
	in, out, truncated, missing, unnamedLeaves int64
}

func newSummary(report *stackmend.Report) summary {
	s := summary{Report: report}
	for _, e := range report.Events {
		s.in += e.In.Samples
		s.out += e.Out.Samples
		s.truncated += e.Truncated.Samples
		s.missing += e.MissingCaller.Samples
		s.unnamedLeaves += e.UnnamedLeaf.Samples
	}
	return s
}

// lines returns at most room lines, joining the visitors' lines if they do not fit.
func (s summary) lines(room int) []string {
	tail := slices.DeleteFunc([]string{s.remaining(), s.unnamed(), strings.Join(s.Notes, "; "), "next: " + s.nextStep()},
		func(line string) bool { return line == "" })
	var work []string
	for _, v := range s.Visitors {
		if outcomes := s.outcomes(v); outcomes != "" {
			work = append(work, v.Name+": "+outcomes)
		}
	}
	if room = max(1, room-1-len(tail)); len(work) > room {
		work = append(work[:room-1], strings.Join(work[room-1:], "; "))
	}
	return slices.Concat([]string{s.headline()}, work, tail)
}

func (s summary) headline() string {
	line := count(s.in, "sample") + " from " + count(int64(len(s.Inputs)-len(s.Failed())), "input")
	var lostSamples, lostRecords int64
	for _, in := range s.Inputs {
		lostSamples, lostRecords = lostSamples+in.LostSamples, lostRecords+in.LostRecords
	}
	if lostSamples > 0 {
		line += ", " + count(lostSamples, "sample") + " lost in recording"
	}
	if lostRecords > 0 {
		line += ", " + count(lostRecords, "record") + " lost in recording"
	}
	if s.out != s.in {
		line += ", " + grouped(s.in-s.out) + " dropped"
	}
	if len(s.LeftOut) > 0 {
		line += "; left out of the chain: " + strings.Join(s.LeftOut, ", ")
	}
	return line
}

// outcomes words the most common thing that a visitor did, dropped and declined.
func (s summary) outcomes(v *stackmend.VisitorReport) string {
	var parts []string
	room := map[visitors.Verdict]int{visitors.Did: 2, visitors.Dropped: 2, visitors.Declined: 1}
	for _, verdict := range []visitors.Verdict{visitors.Did, visitors.Dropped, visitors.Declined} {
		for _, o := range v.Outcomes {
			if o.Verdict != verdict || room[verdict] == 0 {
				continue
			}
			room[verdict]--
			part := o.Text + " in " + percent(o.Samples, s.in)
			if verdict != visitors.Did {
				part = fmt.Sprintf("%s %s (%s)", verdict, percent(o.Samples, s.in), o.Text)
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}

func (s summary) remaining() string {
	if s.out == 0 {
		return ""
	}
	return fmt.Sprintf("result: %s truncated, %s with a missing caller, %s of leaves unnamed",
		percent(s.truncated, s.out), percent(s.missing, s.out), percent(s.unnamedLeaves, s.out))
}

func (s summary) unnamed() string {
	const most = 3
	var parts []string
	for _, m := range s.Unnamed[:min(most, len(s.Unnamed))] {
		share := percent(m.Samples, s.out)
		if e := s.Events[0]; len(s.Events) == 1 {
			share = percent(m.Weights[e.Name], e.Out.Weight)
		}
		parts = append(parts, fmt.Sprintf("%s in %s (%s)", path.Base(m.Module), share, m.Reason))
	}
	if len(s.Unnamed) > most {
		parts = append(parts, fmt.Sprintf("%d more", len(s.Unnamed)-most))
	}
	if len(parts) == 0 {
		return ""
	}
	return "unnamed frames: " + strings.Join(parts, ", ")
}

// nextStep names what would improve the profile most or, if little would, how to look at it.
func (s summary) nextStep() string {
	const noticeable = 0.05
	switch {
	case s.in == 0:
		return "there are no samples; record for longer, or at a higher frequency"
	case s.out == 0:
		return "the chain dropped every sample; loosen its conditions"
	}
	step, gain := s.howToLook(), noticeable
	if broken := float64(max(s.truncated, s.missing)) / float64(s.out); broken > gain {
		step, gain = "for whole stacks, build with frame pointers and record with `stackmend record`", broken
	}
	for _, m := range s.Unnamed {
		if m.Advice != "" && s.Fraction(m.Share) > gain {
			return "to name " + path.Base(m.Module) + ", " + m.Advice
		}
	}
	return step
}

func (s summary) howToLook() string {
	for _, output := range s.Outputs {
		switch format, _ := export.FormatOf(output, ""); format.Name {
		case "pprof":
			return "go tool pprof -http=localhost: " + output
		case "parquet":
			return fmt.Sprintf(`duckdb -c "SELECT leaf, sum(weight) FROM '%s' GROUP BY 1 ORDER BY 2 DESC LIMIT 10"`, output)
		}
	}
	return "`stackmend view` shows a flame graph, and `stackmend explain` the evidence for each repair"
}

func percent(part, whole int64) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	switch {
	case part == 0 || part == whole:
		return fmt.Sprintf("%.0f%%", share)
	case share < 0.1:
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", min(share, 99.9))
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

// grouped writes a count with commas between its thousands.
func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
