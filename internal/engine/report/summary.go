package report

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/wall"
	"github.com/stackmend/stackmend/internal/words"
	"github.com/stackmend/stackmend/visitors"
)

// Below these shares of the weight, a flaw is not worth a line of advice, or a warning.
const worthAdvice, worthWarning = 0.01, 0.10

// Warnings returns what a user must know of an input that has the given number of samples.
func Warnings(rec *ingest.Recording, sampled int64) []string {
	const remedy = "; sample less often, or on a machine that is less busy"
	warnings := slices.Clip(rec.Warnings)
	// A lost record is nearly always a sample, and recorders count one loss in both ways.
	switch samples, records := rec.Source.LostSamples, rec.Source.LostRecords; {
	case samples > 0 && samples >= records:
		return append(warnings, fmt.Sprintf("%s of the samples were lost in recording (%s)%s",
			words.Percent(samples, samples+sampled), words.Grouped(samples), remedy))
	case records > 0:
		return append(warnings, fmt.Sprintf("up to %s of the samples were lost in recording (%s, which may include mappings)%s",
			words.Percent(records, records+sampled), words.Count(records, "record"), remedy))
	}
	return warnings
}

func (s *Sums) summary() export.Summary {
	r := s.report
	summary := export.Summary{
		Name:      words.Count(int64(len(r.Inputs)), "input"),
		Whole:     s.shareOf(func(e *export.EventReport) int64 { return e.Whole.Weight }),
		Marked:    s.shareOf(func(e *export.EventReport) int64 { return e.Marked.Weight }),
		Unchecked: s.shareOf(func(e *export.EventReport) int64 { return e.Unchecked.Weight }),
		Warnings:  s.inputWarnings(), Advice: []string{},
	}
	summary.Lasting = slices.Clip(summary.Warnings)
	if len(r.Inputs) == 1 {
		summary.Name = r.Inputs[0].Name
	}
	if s.droppedAll() {
		summary.Warnings = append(summary.Warnings, s.nothingSelected())
	}
	if hint := wall.Hint(s.activity.ran, s.activity.elapsed); hint != "" {
		summary.Advice = append(summary.Advice, hint)
	}
	if s.hasRaw && len(r.Doubts) > 0 && s.shareOfCause(r.Doubts[0]) >= worthAdvice {
		cause := r.Doubts[0]
		summary.Advice = append(summary.Advice, sentence("in "+percent(s.shareOfCause(cause))+" of the stacks, "+cause.Reason, cause.Advice))
	}
	leaves := s.heaviestFirst(s.unnamedLeaves)
	switch unnamed := s.shareOf(func(e *export.EventReport) int64 { return e.UnnamedLeaf.Weight }); {
	case !s.names && !s.hasRaw: // the run that made the results has said why
	case unnamed >= worthWarning && !s.names:
		summary.Warnings = append(summary.Warnings, sentence("the chain has no symbolize, so frames have no names", addToDefault))
	case unnamed >= worthWarning:
		summary.Warnings = append(summary.Warnings, unnamedSentence(percent(unnamed)+" of the samples are in code with no name, most", leaves[0]))
	case len(r.Unnamed) > 0 && s.shareOfCause(r.Unnamed[0]) >= worthAdvice:
		cause := r.Unnamed[0]
		summary.Advice = append(summary.Advice, unnamedSentence(percent(s.shareOfCause(cause))+" of the stacks have a frame with no name", cause))
	}
	return summary
}

const addToDefault = "begin its list with `default` to add to the default chain"

func percent(share float64) string {
	const whole = 1e12
	return words.Percent(int64(math.Round(share*whole)), whole)
}

func (s *Sums) droppedAll() bool {
	var in, out int64
	for _, e := range s.report.Events {
		in += e.In.Samples
		out += e.Out.Samples
	}
	return in > 0 && out == 0
}

// nothingSelected says why the chain dropped every sample.
func (s *Sums) nothingSelected() string {
	var reasons []string
	for _, v := range s.report.Visitors {
		for _, o := range v.Outcomes {
			if o.Verdict == string(visitors.Dropped) {
				reasons = append(reasons, words.Grouped(o.Samples)+" "+o.Text)
			}
		}
	}
	return "no sample matches the selection (" + strings.Join(reasons, ", ") + "); " +
		"times count from the first sample, and `stackmend top --by thread` lists the threads and processes"
}

func unnamedSentence(howMany string, cause *export.Cause) string {
	return sentence(fmt.Sprintf("%s in %s (%s)", howMany, path.Base(cause.Module), cause.Reason), cause.Advice)
}

func sentence(flaw, advice string) string {
	if advice == "" {
		return flaw
	}
	return flaw + "; " + advice
}

// inputWarnings lists the first few warnings of the inputs. The report has them all.
func (s *Sums) inputWarnings() []string {
	const most = 4
	warnings := []string{}
	for _, in := range s.report.Inputs {
		warnings = append(warnings, in.EarlierWarnings...)
		for _, warning := range in.Warnings {
			warnings = append(warnings, in.Name+": "+warning)
		}
	}
	if more := len(warnings) - (most - 1); more > 1 {
		warnings = append(warnings[:most-1], fmt.Sprintf("and %d more, which --report lists", more))
	}
	if failed := s.report.Failed(); len(failed) > 0 {
		warnings = append(warnings, words.Count(int64(len(failed)), "input")+" could not be read")
	}
	return warnings
}
