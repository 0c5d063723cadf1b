package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/samples"
)

func isPlaceholder(name string) bool {
	return name == samples.MissingCaller || name == samples.Truncated
}

// verdicts counts the callers that are true and false. The rest are not shown.
type verdicts struct{ right, wrong int }

// judge counts a stack's caller, and returns that one count.
func (v *verdicts) judge(s stack, allowed ...string) (this verdicts) {
	switch {
	case len(s) < 2 || isPlaceholder(s[1]):
	case slices.Contains(allowed, s[1]):
		this.right = 1
	default:
		this.wrong = 1
	}
	v.right, v.wrong = v.right+this.right, v.wrong+this.wrong
	return this
}

func (v verdicts) cells(of int) string {
	return workload.Percent(v.right, of) + "\t" + workload.Percent(v.wrong, of)
}

// compare adds a row of the table of callers, over the samples whose true caller is known.
func (t *tables) compare(name, input string, truth, perfs, ours stacks) {
	var perf, our verdicts
	var total, recovered, sound, whole int
	errors := map[string]int{}
	for id, want := range truth {
		if want = slices.DeleteFunc(slices.Clone(want), func(f string) bool { return f == samples.Truncated }); len(want) < 2 {
			continue
		}
		total++
		got := ours[id]
		theirs, mine := perf.judge(perfs[id], want[1]), our.judge(got, want[1])
		recovered += theirs.wrong * mine.right
		isSound := agrees(got, want)
		if isSound {
			sound++
		}
		isWhole := isSound && !slices.ContainsFunc(got[:min(len(got), len(want))], isPlaceholder)
		if isWhole {
			whole++
		}
		if !isSound || theirs.wrong > mine.right || !isWhole && slices.Equal(perfs[id], want) {
			errors[describe(isSound, got, want)]++
		}
	}
	t.callers = append(t.callers, strings.Join([]string{
		name, input, fmt.Sprint(total), perf.cells(total), our.cells(total),
		workload.Percent(recovered, perf.wrong), workload.Percent(sound, total), workload.Percent(whole, total),
	}, "\t"))
	t.list(name, input, errors)
}

const maxStartFrames = 3

// startsThread reports whether a function may be one that a whole stack leaves out.
func startsThread(name string) bool {
	return strings.HasPrefix(name, "__libc_start_") || strings.Contains(name, "+0x") || strings.HasPrefix(name, "[lib") ||
		slices.Contains([]string{"_start", "start_thread", "clone", "clone3", "__clone3", "runtime.clone"}, name)
}

// agrees reports whether got is the true stack, with a placeholder for any frames that it lacks.
// It may go on where the truth, which is bound by the stack copy, ends.
func agrees(got, want stack) bool {
	for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
		got, want = got[1:], want[1:]
	}
	switch {
	case len(got) == 0:
		return len(want) == 0 || len(want) <= maxStartFrames && startsThread(want[0])
	case len(want) == 0 || got[0] == samples.Truncated:
		return true
	case got[0] == samples.MissingCaller:
		for skipped := range want {
			if len(got) > 1 && want[skipped] == got[1] && agrees(got[1:], want[skipped:]) {
				return true
			}
		}
	}
	return false
}

// describe shows two stacks from where they part.
func describe(isSound bool, got, want stack) string {
	const shownFrames, shownWidth = 4, 44
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	show := func(s stack) (text string) {
		s = s[max(same-1, 0):]
		for _, f := range s[:min(len(s), shownFrames)] {
			text += fmt.Sprintf(" < %.*s", shownWidth, objfile.Demangle(f))
		}
		return text
	}
	kind := "WRONG"
	if isSound {
		kind = "open "
	}
	return fmt.Sprintf("%s at %d%s\n%15s%s", kind, same, show(got), "truth", show(want))
}

func (t *tables) list(name, input string, errors map[string]int) {
	texts := slices.SortedFunc(maps.Keys(errors), func(a, b string) int { return cmp.Or(errors[b]-errors[a], cmp.Compare(a, b)) })
	for i, text := range texts[:min(len(texts), *errs)] {
		if i == 0 {
			t.errors = append(t.errors, name+", "+input)
		}
		t.errors = append(t.errors, fmt.Sprintf("%4d %s", errors[text], text))
	}
}

// check adds a row of the table for the known call graph, over the samples in its functions.
func (t *tables) check(name, input string, perfs, ours stacks) {
	var perf, our verdicts
	var total, impossible int
	errors := map[string]int{}
	for id, got := range ours {
		if len(got) > 0 && workload.CallersOf()[got[0]] != nil {
			total++
			perf.judge(perfs[id], workload.CallersOf()[got[0]]...)
			our.judge(got, workload.CallersOf()[got[0]]...)
		}
		for i := range got {
			if allowed := workload.CallersOf()[got[i]]; allowed != nil && new(verdicts).judge(got[i:], allowed...).wrong > 0 {
				impossible++
				errors[got[i]+" < "+got[i+1]]++
				break
			}
		}
	}
	t.graph = append(t.graph, strings.Join([]string{
		name, input, fmt.Sprint(total), perf.cells(total), our.cells(total), workload.Percent(impossible, len(ours)),
	}, "\t"))
	t.list(name, input, errors)
}
