package page

import (
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/internal/export/calltree"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/words"
	"github.com/stackmend/stackmend/samples"
)

// tables are the small part of a profile, which the page gets as JSON. web/profile.js describes
// the fields.
type tables struct {
	Summary    summary     `json:"summary"`
	Comparison *Comparison `json:"comparison"`
	Events     []event     `json:"events"`
	FirstEvent int         `json:"firstEvent"`
	Threads    []thread    `json:"threads"`
	Groups     []group     `json:"groups"`
	frameTables
	WithSource  bool      `json:"withSource"`
	Excerpts    []excerpt `json:"excerpts"`
	Duration    int64     `json:"duration"`
	NodeCount   int       `json:"nodeCount"`
	Counts      []int64   `json:"counts,omitempty"`
	SampleCount int       `json:"sampleCount"`
}

type summary struct {
	Name     string   `json:"name"`
	Shares   []string `json:"shares,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Advice   []string `json:"advice,omitempty"`
}

func worded(s Summary) summary {
	own := summary{Name: cmp.Or(s.Name, "profile"), Warnings: s.Warnings, Advice: s.Advice}
	if s.Whole+s.Marked+s.Unchecked > 0 {
		own.Shares = words.Shares(s.Whole, s.Marked, s.Unchecked)
	}
	return own
}

type event struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
}

// thread has its ids as text, which is empty where the input has none.
type thread struct {
	Source  string `json:"source"`
	Process string `json:"process"`
	PID     string `json:"pid"`
	Thread  string `json:"thread"`
	TID     string `json:"tid"`
}

type group struct {
	Event  int         `json:"event"`
	Thread uint32      `json:"thread"`
	Labels [][2]string `json:"labels"`
	Side   int         `json:"side"`
	// IsWait is set on samples that each stand for a stretch of time off the CPU, from their own time on.
	IsWait bool `json:"isWait"`
}

func (p *Page) tablesOf(profile *calltree.Profile) (*tables, error) {
	shown, err := profile.Events.Choose(p.Event)
	if err != nil {
		return nil, err
	}
	events := profile.Events.Sampled()
	if !shown.HasSamples {
		events = append(events, shown)
	}
	if p.comparison != nil && p.comparison.StableName != nil {
		for i, f := range profile.Frames {
			profile.Frames[i].Function = p.comparison.StableName(f.Function)
		}
	}
	t := &tables{
		Summary: worded(p.Summary), Comparison: p.comparison,
		Events:      tally.Map(events, func(e *tally.Event) event { return event{profile.Events.NameOf(e), e.Unit} }),
		FirstEvent:  slices.Index(events, shown),
		frameTables: frameTablesOf(profile.Frames),
		WithSource:  p.options.WithSource, Excerpts: []excerpt{},
		NodeCount: len(profile.Nodes), SampleCount: len(profile.Samples),
	}
	t.Groups, t.Threads = p.groupsOf(profile.Groups, events)
	if p.comparison != nil {
		addSecondSide(t, profile.Samples[p.secondSide:])
	}
	if t.WithSource {
		t.Excerpts = excerptsOf(&t.frameTables, p.options.Sysroot, profile.WallStart)
	}
	if profile.HasTimes {
		t.Duration = durationOf(t, profile.Samples)
	}
	if slices.ContainsFunc(profile.Samples, func(s calltree.Sample) bool { return s.Count != 1 }) {
		t.Counts = tally.Map(profile.Samples, func(s calltree.Sample) int64 { return s.Count })
	}
	return t, nil
}

// durationOf returns the time of the last sample, or the end of the last wait.
func durationOf(t *tables, all []calltree.Sample) (end int64) {
	for _, s := range all {
		end = max(end, s.Time)
		if t.Groups[s.Group].IsWait {
			end = max(end, s.Time+s.Weight)
		}
	}
	return end
}

func (p *Page) groupsOf(all []tally.Group, events tally.Events) ([]group, []thread) {
	threads := tally.Numbering[thread]{Values: []thread{}}
	groups := tally.Map(all, func(g tally.Group) group {
		own := group{Event: slices.Index(events, g.Event), Labels: [][2]string{}}
		state, hasState := g.Labels.Get("state")
		own.IsWait = g.Event.Name == "wall" && hasState && state != "running"
		own.Thread, _ = threads.Number(p.threadOf(g))
		for key, value := range g.Labels.All() {
			own.Labels = append(own.Labels, [2]string{key, value})
		}
		return own
	})
	return groups, threads.Values
}

func (p *Page) threadOf(g tally.Group) thread {
	if p.comparison != nil && !p.comparison.SameSamples {
		return thread{Process: g.Process, Thread: g.Thread}
	}
	return thread{g.Source, g.Process, g.IDText(samples.HasPID), g.Thread, g.IDText(samples.HasTID)}
}

// addSecondSide gives every group a twin on the second side, and moves that side's samples there.
func addSecondSide(t *tables, second []calltree.Sample) {
	count := len(t.Groups)
	for _, twin := range t.Groups[:count] {
		twin.Side = 1
		t.Groups = append(t.Groups, twin)
	}
	for i := range second {
		second[i].Group += uint32(count)
	}
}
