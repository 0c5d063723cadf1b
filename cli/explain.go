package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/engine"
	"github.com/stackmend/stackmend/internal/words"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// sampleFilter holds the flags that choose samples. A sample must meet all that are given.
type sampleFilter struct {
	numbers, times, tids []int64
	function             string
}

func explainCommand() *cobra.Command {
	var filter sampleFilter
	var limit uint
	cmd := &cobra.Command{
		Use:   "explain INPUT",
		Short: "Show what each visitor did to a sample, and on what evidence",
		Long: `Shows a sample's stack as it was taken, what each visitor did to it with its evidence or its
reason for declining, and the result. With no flag that chooses samples, it shows one for each of
the most common repairs.`,
		Example: `  stackmend explain perf.data
  stackmend explain perf.data --function '^parse$' -n 1
  stackmend explain perf.data --time 8051234567890 --tid 4242`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			inputs, cfg, err := loadInputs(cmd, args)
			if err != nil {
				return err
			}
			choice, err := filter.choice(int(min(limit, 1<<20)))
			if err != nil {
				return usage(err)
			}
			if len(inputs) != 1 {
				return usage(errors.New("explain takes one recording, not a directory of them"))
			}
			explanations, report, err := engine.Explain(cmd.Context(), inputs[0], cfg, choice)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			printExplanations(out, explanations, choice, cfg.Visitors)
			if err := out.Flush(); err != nil {
				return err
			}
			return warn(cmd.ErrOrStderr(), report, cfg)
		},
	}
	flags := cmd.Flags()
	config.AddFlags(flags, append([]string{"event", "quiet", "source-names"}, outputSettings...)...)
	flags.Int64SliceVar(&filter.numbers, "sample", nil, "the sample at this position in the input, from 0")
	flags.Int64SliceVar(&filter.times, "time", nil, "samples with this time_ns")
	flags.Int64SliceVar(&filter.tids, "tid", nil, "samples of this thread")
	flags.StringVar(&filter.function, "function", "", "samples whose mended stack has a function that matches this regular expression")
	flags.UintVarP(&limit, "limit", "n", 3, "the most samples to show")
	return cmd
}

func (f sampleFilter) choice(limit int) (engine.Choice, error) {
	choice := engine.Choice{Limit: limit}
	function, err := regexp.Compile(f.function)
	if err != nil || len(f.numbers)+len(f.times)+len(f.tids)+len(f.function) == 0 {
		return choice, err
	}
	allows := func(list []int64, value int64) bool { return len(list) == 0 || slices.Contains(list, value) }
	matches := samples.NewPredicate(func(frame *samples.Frame) bool {
		return slices.ContainsFunc(frame.Shown(), func(l samples.Line) bool { return function.MatchString(l.Function) })
	})
	choice.Match = func(number int64, s *samples.Sample, mended []*samples.Frame) bool {
		return allows(f.numbers, number) && allows(f.times, s.Time) && allows(f.tids, s.TID) &&
			(f.function == "" || matches.Index(mended) >= 0)
	}
	return choice, nil
}

func printExplanations(w io.Writer, explanations []visitors.Explanation, choice engine.Choice, chain visitors.Chain) {
	switch {
	case len(explanations) == 0 && choice.Match == nil:
		fmt.Fprintln(w, "No frame was added or renamed. To see any sample, choose it with --sample, --time or --function.")
	case len(explanations) == 0:
		fmt.Fprintln(w, "No sample matches.")
	}
	for i, e := range explanations {
		if i > 0 {
			fmt.Fprintln(w)
		}
		explanationPrinter{w, e}.print(chain)
	}
}

type explanationPrinter struct {
	w io.Writer
	visitors.Explanation
}

func (p explanationPrinter) linef(format string, args ...any) {
	fmt.Fprintln(p.w, printable(fmt.Sprintf(format, args...)))
}

func (p explanationPrinter) print(chain visitors.Chain) {
	heading := fmt.Sprintf("sample %d, time %d", p.Number, p.Sample.Time)
	if p.Sample.Has&samples.HasTID != 0 {
		heading += fmt.Sprintf(", tid %d", p.Sample.TID)
	}
	if p.Alike > 0 {
		heading += ": this repair was made in " + words.Count(p.Alike, "sample")
	}
	p.linef("%s", heading)
	p.stack("as sampled", p.Sampled)
	result := p.Sampled
	for _, t := range p.Traces {
		p.trace(chain[t.Item].Name, t)
		result = t.After
	}
	if result != nil {
		p.stack("result", result)
	}
}

func (p explanationPrinter) trace(visitor string, t visitors.Trace) {
	if len(t.Evidence)+len(t.Outcomes) == 0 && slices.EqualFunc(t.Before, t.After, sameFrame) {
		p.linef("  %s: nothing to do", visitor)
		return
	}
	p.linef("  %s", visitor)
	for _, evidence := range t.Evidence {
		p.linef("    evidence: %s", evidence)
	}
	for _, o := range t.Outcomes {
		p.linef("    %s: %s", o.Verdict, o.Text)
	}
	if t.After != nil {
		p.difference("-", t.Before, t.After)
		p.difference("+", t.After, t.Before)
	}
}

// sameFrame does not count it as a change that a frame was checked.
func sameFrame(a, b *samples.Frame) bool {
	return a.Address == b.Address && a.Origin == b.Origin && slices.Equal(a.Lines, b.Lines)
}

// difference prints the frames of a stack that other lacks, not counting a change of names.
func (p explanationPrinter) difference(sign string, stack, other []*samples.Frame) {
	type identity struct {
		samples.Address
		samples.Origin
	}
	unmatched := map[identity]int{}
	for _, f := range other {
		unmatched[identity{f.Address, f.Origin}]++
	}
	for _, f := range stack {
		id := identity{f.Address, f.Origin}
		unmatched[id]--
		if unmatched[id] < 0 {
			p.frame(sign, f)
		}
	}
}

func (p explanationPrinter) stack(title string, stack []*samples.Frame) {
	p.linef("  %s", title)
	for _, f := range stack {
		p.frame(" ", f)
	}
}

func (p explanationPrinter) frame(sign string, f *samples.Frame) {
	address, lines := "", p.Names[f]
	if f.HasAddress() {
		address = fmt.Sprintf("%#x", f.Address.Raw)
	}
	for i, l := range lines {
		text := l.Function
		if l.Line > 0 {
			text += fmt.Sprintf("  %s:%d", path.Base(l.File), l.Line)
		}
		if i < len(lines)-1 {
			text += "  (inlined)"
		} else if f.Origin != samples.Sampled {
			text += fmt.Sprintf("  (%s)", f.Origin)
		}
		p.linef("    %s %18s  %s", sign, address, text)
	}
}
