package visitors

import (
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/stackmend/stackmend/samples"
)

var selectDefinition = Definition{
	Name: "select",
	Doc:  "Keeps only the samples that meet all of the given conditions.",
	New:  func() Visitor { return &selection{} },
}

type selection struct {
	From      *time.Duration    `yaml:"from" doc:"from this long after the input's first sample, such as 1.5s"`
	To        *time.Duration    `yaml:"to" doc:"up to, not including, this long after it"`
	FromNS    *int64            `yaml:"from-ns" doc:"from this time_ns on"`
	ToNS      *int64            `yaml:"to-ns" doc:"up to, not including, this time_ns"`
	PIDs      []int64           `yaml:"pids" doc:"in one of these processes"`
	TIDs      []int64           `yaml:"tids" doc:"in one of these threads"`
	Processes []string          `yaml:"processes" doc:"in a process with one of these names"`
	Threads   []string          `yaml:"threads" doc:"in a thread with one of these names"`
	Events    []string          `yaml:"events" doc:"of one of these events"`
	Labels    map[string]string `yaml:"labels" doc:"with all of these labels"`
	Functions patterns          `yaml:"functions" doc:"with a function on the stack that matches one of these regular expressions"`
}

func (v *selection) Validate() error {
	if v.From != nil && v.To != nil && *v.From >= *v.To || v.FromNS != nil && v.ToNS != nil && *v.FromNS >= *v.ToNS {
		return errors.New("the time range is empty")
	}
	return nil
}

func (v *selection) Needs() []string {
	if len(v.Functions) > 0 {
		return needsNames
	}
	return nil
}

func (v *selection) Steps(*Input) []Step {
	start := firstTime{time: math.MaxInt64}
	steps := []Step{{Sample: func(s *Sample) {
		if why := v.refusal(s, start.time); why != "" {
			s.Drop(why)
		}
	}}}
	if v.From != nil || v.To != nil {
		steps = append(steps, Step{Evidence: start.see})
	}
	if len(v.Functions) == 0 {
		return steps
	}
	matches := samples.NewPredicate(func(f *samples.Frame) bool {
		return slices.ContainsFunc(f.Shown(), func(l samples.Line) bool { return v.Functions.match(l.Function) })
	})
	return append(steps, Step{Stack: func(s *Stack) {
		if matches.Index(s.Frames) < 0 {
			s.Drop("none of the functions is on the stack")
		}
	}})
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

// refusal says why a sample is not selected, or returns "".
func (v *selection) refusal(s *Sample, start int64) string {
	b, row := s.Batch, s.Row
	now := b.Time[row]
	switch {
	case v.FromNS != nil && now < *v.FromNS, v.ToNS != nil && now >= *v.ToNS,
		v.From != nil && now-start < int64(*v.From), v.To != nil && now-start >= int64(*v.To):
		return "outside the time range"
	case !allows(v.PIDs, b.PID[row]), !allows(v.Processes, b.Names[row].Process):
		return "in another process"
	case !allows(v.TIDs, b.TID[row]), !allows(v.Threads, b.Names[row].Thread):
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

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}
