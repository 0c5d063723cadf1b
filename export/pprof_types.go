package export

import (
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// renamedEvent joins the name of a sample type and its event's own in a comment of the profile.
const renamedEvent = " is the event "

// heldWith returns the events of a profile that opens on shown.
func (all events) heldWith(shown *event) events {
	if shown.sampled {
		return all.sampled()
	}
	return append(all.sampled(), shown)
}

// setSampleTypes gives a profile a count and a weight for each event, and opens it on shown.
func setSampleTypes(p *profile.Profile, all events, shown *event) {
	p.SampleType = nil
	for _, e := range all {
		weight := &profile.ValueType{Type: validText(weightType(all, e)), Unit: validText(e.Unit)}
		count := &profile.ValueType{Type: "samples", Unit: "count"}
		if len(all) > 1 {
			count.Type = weight.Type + "_samples"
		}
		p.SampleType = append(p.SampleType, count, weight)
		if name := validText(e.Name); weight.Type != name {
			p.Comments = append(p.Comments, weight.Type+renamedEvent+name)
		}
		if e == shown {
			p.DefaultSampleType, p.PeriodType, p.Period = weight.Type, weight, e.Period
		}
	}
}

// weightType names an event's weight as pprof's tools expect, unless that would be ambiguous.
func weightType(all events, e *event) string {
	rival := func(other *event) bool { return other != e && (isClock(other) || other.Name == "cpu") }
	switch {
	case isClock(e) && !slices.ContainsFunc(all, rival):
		return "cpu"
	case e.Name == "samples":
		return e.Name + "_" + e.Unit
	}
	return all.nameOf(e)
}

func isClock(e *event) bool {
	name := e.Name
	if end := strings.IndexAny(name, ":/"); end >= 0 {
		name = name[:end] // perf's modifiers, as in cpu-clock:u
	}
	return e.Unit == "nanoseconds" && (name == "cpu-clock" || name == "task-clock")
}
