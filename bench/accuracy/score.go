package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

// score is a row of the results.
type score struct {
	subject, input string

	samples, wrong, whole, namedLeaves int
	// faults and marks count the stacks that are wrong or marked, by a description.
	faults, marks map[string]int

	// These count the samples whose true caller is known.
	withCaller, recovered int
	perf, ours            verdicts
}

func newScore(subject, input string) *score {
	return &score{subject: subject, input: input, faults: map[string]int{}, marks: map[string]int{}}
}

func (s *score) countStacks(ours stacks, j judges) {
	for id, got := range ours {
		s.samples++
		if got.namedLeaf {
			s.namedLeaves++
		}
		fault, mark := j.fault(id, got.stack), slices.IndexFunc(got.stack, isPlaceholder)
		switch {
		case fault != "":
			s.wrong++
			s.faults[fault]++
		case mark >= 0:
			s.marks[fmt.Sprintf("marked at %d%s", min(mark, shownFrames), show(got.stack[max(0, mark-2):]))]++
		default:
			s.whole++
		}
	}
}

// countCallers judges the caller of each sampled function. With dartOnly, it leaves out the samples
// in the VM's own code and in the C library.
func (s *score) countCallers(truth, perfs, ours stacks, dartOnly bool) {
	for id, sample := range truth {
		want := sample.known()
		if len(want) < 2 || dartOnly && !sample.dartLeaf {
			continue
		}
		s.withCaller++
		theirs, mine := s.perf.judge(perfs[id].stack, want[1]), s.ours.judge(ours[id].stack, want[1])
		s.recovered += theirs.wrong * mine.right
	}
}

// verdicts counts the callers that are true and false. The rest are not shown.
type verdicts struct{ right, wrong int }

// judge counts a stack's caller, and returns that one count.
func (v *verdicts) judge(s stack, caller string) (this verdicts) {
	switch {
	case len(s) < 2 || isPlaceholder(s[1]):
	case s[1] == caller:
		this.right = 1
	default:
		this.wrong = 1
	}
	v.right += this.right
	v.wrong += this.wrong
	return this
}

const shownFrames = 4

func show(s stack) (text string) {
	const shownWidth = 44
	for _, f := range s[:min(len(s), shownFrames)] {
		text += fmt.Sprintf(" < %.*s", shownWidth, objfile.Demangle(f))
	}
	return text
}

// describe shows two stacks from where they part.
func describe(got, want stack) string {
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(same-1, 0)
	return fmt.Sprintf("differs at %d%s\n%18s%s", same, show(got[from:]), "truth", show(want[from:]))
}

func printTable(rows []*score) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "program\tinput\tsamples\twrong\twhole\tnamed\tperf: true\tfalse\tours: true\tfalse\trecovered")
	for _, s := range rows {
		percent := workload.Percent[int]
		fmt.Fprintln(w, strings.Join([]string{
			s.subject, s.input, fmt.Sprint(s.samples),
			percent(s.wrong, s.samples), percent(s.whole, s.samples), percent(s.namedLeaves, s.samples),
			percent(s.perf.right, s.withCaller), percent(s.perf.wrong, s.withCaller),
			percent(s.ours.right, s.withCaller), percent(s.ours.wrong, s.withCaller), percent(s.recovered, s.perf.wrong),
		}, "\t"))
	}
	fmt.Fprint(w, legend)
	for _, s := range rows {
		if lines := append(mostFrequent(s.faults), mostFrequent(s.marks)...); len(lines) > 0 {
			fmt.Fprintf(w, "\n%s, %s\n%s\n", s.subject, s.input, strings.Join(lines, "\n"))
		}
	}
	return w.Flush()
}

func mostFrequent(counts map[string]int) (lines []string) {
	texts := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for _, text := range texts[:min(len(texts), *errs)] {
		lines = append(lines, fmt.Sprintf("%5d %s", counts[text], text))
	}
	return lines
}

const legend = `
wrong: a judge finds a fault that no placeholder marks. whole: no fault and no placeholder.
named: the sampled function has a name or bounds. true, false: its caller; the rest have a
placeholder or none. recovered: true of those where perf is false.
`
