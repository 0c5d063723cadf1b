package pprof

import (
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/internal/export/tally"
)

// renamedEvent joins the name of a sample type and its event's own in a comment of the profile.
const renamedEvent = " is the event "

// heldWith returns the events of a profile that opens on shown.
func heldWith(all tally.Events, shown *tally.Event) tally.Events {
	if shown.HasSamples {
		return all.Sampled()
	}
	return append(all.Sampled(), shown)
}

// setSampleTypes gives a profile a count and a weight for each event, and opens it on shown.
func setSampleTypes(p *profile.Profile, all tally.Events, shown *tally.Event) {
	p.SampleType = nil
	for _, e := range all {
		weight := &profile.ValueType{Type: weightType(all, e), Unit: e.Unit}
		count := &profile.ValueType{Type: "samples", Unit: "count"}
		if len(all) > 1 {
			count.Type = weight.Type + "_samples"
		}
		p.SampleType = append(p.SampleType, count, weight)
		if weight.Type != e.Name {
			p.Comments = append(p.Comments, weight.Type+renamedEvent+e.Name)
		}
		if e == shown {
			p.DefaultSampleType, p.PeriodType, p.Period = weight.Type, weight, e.Period
		}
	}
}

// weightType names an event's weight as pprof's tools expect, unless that would be ambiguous.
func weightType(all tally.Events, e *tally.Event) string {
	rival := func(other *tally.Event) bool { return other != e && (isClock(other) || other.Name == "cpu") }
	switch {
	case isClock(e) && !slices.ContainsFunc(all, rival):
		return "cpu"
	case e.Name == "samples":
		return e.Name + "_" + e.Unit
	}
	return all.NameOf(e)
}

func isClock(e *tally.Event) bool {
	name := e.Name
	if end := strings.IndexAny(name, ":/"); end >= 0 {
		name = name[:end] // perf's modifiers, as in cpu-clock:u
	}
	return e.Unit == "nanoseconds" && (name == "cpu-clock" || name == "task-clock")
}
