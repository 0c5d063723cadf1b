package visitors

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stackmend/stackmend/samples"
)

var selectDefinition = Definition{
	Name: "select",
	Doc:  "Keeps only the samples that meet all of the given conditions, or only the others.",
	New:  func() Visitor { return &selection{} },
}

// Selection holds the options of the visitor select. A condition that is not set holds for all samples.
type Selection struct {
	From          *time.Duration    `yaml:"from" doc:"from this long after the input's first sample, such as 1.5s"`
	To            *time.Duration    `yaml:"to" doc:"up to, not including, this long after it"`
	FromNS        *int64            `yaml:"from-ns" doc:"from this time_ns on"`
	ToNS          *int64            `yaml:"to-ns" doc:"up to, not including, this time_ns"`
	PIDs          []int64           `yaml:"pids" doc:"in one of these processes"`
	TIDs          []int64           `yaml:"tids" doc:"in one of these threads"`
	Processes     []string          `yaml:"processes" doc:"in a process with one of these names"`
	Threads       []string          `yaml:"threads" doc:"in a thread with one of these names"`
	ThreadsOrTIDs []string          `yaml:"threads-or-tids" doc:"in a thread with one of these as its name or its tid, as for --thread"`
	Events        []string          `yaml:"events" doc:"of one of these events"`
	Labels        map[string]string `yaml:"labels" doc:"with all of these labels"`
	Functions     patterns          `yaml:"functions" doc:"with a function on the stack that matches one of these regular expressions"`
	Exclude       bool              `yaml:"exclude" doc:"drop the samples that meet all conditions, and keep the others"`
}

// Item returns a select with these options, to put into a chain.
func (s Selection) Item() Item { return Item{selectDefinition, (*selection)(&s)} }

type selection Selection

func (v *selection) Validate() error {
	switch {
	case v.From != nil && v.To != nil && *v.From >= *v.To, v.FromNS != nil && v.ToNS != nil && *v.FromNS >= *v.ToNS:
		return errors.New("the time range is empty")
	case v.Exclude && len(v.Functions) == 0 && !v.readsColumns():
		return errors.New("exclude needs a condition, or it would drop every sample")
	}
	return nil
}

// readsColumns reports whether there is a condition on more than the stack.
func (v *selection) readsColumns() bool {
	return v.From != nil || v.To != nil || v.FromNS != nil || v.ToNS != nil ||
		len(v.PIDs)+len(v.TIDs)+len(v.Processes)+len(v.Threads)+len(v.ThreadsOrTIDs)+len(v.Events)+len(v.Labels) > 0
}

func (v *selection) Needs() []string {
	if len(v.Functions) > 0 {
		return needsNames
	}
	return nil
}

func (v *selection) Steps(*Input) (steps []Step) {
	start := firstTime{time: math.MaxInt64}
	if v.From != nil || v.To != nil {
		steps = append(steps, Step{Evidence: start.see})
	}
	matches := samples.NewPredicate(func(f *samples.Frame) bool {
		return slices.ContainsFunc(f.Shown(), func(l samples.Line) bool { return v.Functions.match(l.Function) })
	})
	unmetByStack := func(frames []*samples.Frame) string {
		if matches.Index(frames) < 0 {
			return "with none of the functions on the stack"
		}
		return ""
	}
	if v.readsColumns() {
		return append(steps, Step{Sample: func(s *Sample) {
			unmet := v.unmetByColumns(s, start.time)
			if unmet == "" && len(v.Functions) > 0 {
				unmet = unmetByStack(s.Frames())
			}
			v.decide(s.Journal, unmet)
		}})
	}
	if len(v.Functions) > 0 {
		steps = append(steps, Step{Stack: func(s *Stack) { v.decide(s.Journal, unmetByStack(s.Frames)) }})
	}
	return steps
}

// decide keeps or drops a sample, given the first condition that it does not meet, or "".
func (v *selection) decide(journal Journal, unmet string) {
	switch {
	case v.Exclude && unmet == "":
		journal.Drop("excluded")
	case !v.Exclude && unmet != "":
		journal.Drop(unmet)
	}
}

// firstTime finds the time of an input's earliest sample.
type firstTime struct {
	mu   sync.Mutex
	time int64
}

func (f *firstTime) see(b *samples.Batch) {
	if b.Len() > 0 {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.time = min(f.time, slices.Min(b.Time))
	}
}

// unmetByColumns words the first condition that a sample does not meet, or returns "".
func (v *selection) unmetByColumns(s *Sample, start int64) string {
	b, row := s.Batch, s.Row
	now := b.Time[row]
	switch {
	case v.FromNS != nil && now < *v.FromNS, v.ToNS != nil && now >= *v.ToNS,
		v.From != nil && now-start < int64(*v.From), v.To != nil && now-start >= int64(*v.To):
		return "outside the time range"
	case !allows(v.PIDs, b.PID[row]), !allows(v.Processes, b.Names[row].Process):
		return "in another process"
	case !allows(v.TIDs, b.TID[row]), !allows(v.Threads, b.Names[row].Thread), !v.allowsThread(b.Names[row].Thread, b.TID[row]):
		return "in another thread"
	case !allows(v.Events, b.Source.Events[b.Event[row]].Name):
		return "of another event"
	}
	for key, want := range v.Labels {
		if value, ok := b.Labels.At(row).Get(key); !ok || value != want {
			return "without the labels"
		}
	}
	return ""
}

func (v *selection) allowsThread(name string, tid int64) bool {
	return allows(v.ThreadsOrTIDs, name) || slices.Contains(v.ThreadsOrTIDs, strconv.FormatInt(tid, 10))
}

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}
