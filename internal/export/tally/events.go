package tally

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stackmend/stackmend/internal/validtext"
	"github.com/stackmend/stackmend/samples"
)

// wallEvent is the event of elapsed time. Whoever records it wants to see it first.
const wallEvent = "wall"

// Event is what all inputs have sampled under one name and unit.
type Event struct {
	samples.Event
	HasSamples bool
	// magnitude sums the weights' absolute values. While it fits an int64, so does any sum of them.
	magnitude uint64
}

// Weigh accounts for a sample, and fails if a sum of the event's weights could now overflow.
func (e *Event) Weigh(weight int64) error { return e.add(magnitude(weight)) }

func (e *Event) add(magnitude uint64) error {
	e.HasSamples = true
	e.magnitude = saturatingAdd(e.magnitude, magnitude)
	if e.magnitude > math.MaxInt64 {
		return fmt.Errorf("the weights of event %q add up to more than 64 bits hold", e.Name)
	}
	return nil
}

func saturatingAdd(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

func magnitude(weight int64) uint64 {
	if weight < 0 {
		return -uint64(weight)
	}
	return uint64(weight)
}

// Events are in the order in which the inputs declare them.
type Events []*Event

// Intern returns the event with e's name and unit, which it makes valid UTF-8.
func (all *Events) Intern(e samples.Event) *Event {
	e.Name, e.Unit = validtext.String(e.Name), validtext.String(e.Unit)
	for _, known := range *all {
		if known.Name == e.Name && known.Unit == e.Unit {
			return known
		}
	}
	added := &Event{Event: e}
	*all = append(*all, added)
	return added
}

// InternAll interns the events of an input.
func (all *Events) InternAll(declared []samples.Event) []*Event { return Map(declared, all.Intern) }

// Sampled returns the events that have samples.
func (all Events) Sampled() Events {
	return slices.DeleteFunc(slices.Clone(all), func(e *Event) bool { return !e.HasSamples })
}

// Choose returns the event that the user named. With no name, that is elapsed time if it was sampled,
// or else the first event that has samples.
func (all Events) Choose(name string) (*Event, error) {
	if name == "" && slices.ContainsFunc(all.Sampled(), func(e *Event) bool { return e.Name == wallEvent }) {
		name = wallEvent
	}
	for _, e := range slices.Concat(all.Sampled(), all) {
		if name == "" || name == e.Name || name == all.NameOf(e) {
			return e, nil
		}
	}
	if name == "" {
		return &Event{Event: samples.Event{Name: "cpu", Unit: "nanoseconds"}}, nil
	}
	return nil, fmt.Errorf("no event is called %q; the events are %s", name, all.list(all))
}

// NameOf returns the event's name, with its unit if another event has the same name.
func (all Events) NameOf(e *Event) string {
	if slices.ContainsFunc(all, func(other *Event) bool { return other != e && other.Name == e.Name }) {
		return e.Name + "/" + e.Unit
	}
	return e.Name
}

func (all Events) list(some Events) string {
	return strings.Join(Map(some, func(e *Event) string { return strconv.Quote(all.NameOf(e)) }), ", ")
}

// NotesOn tells the user what an output with room for one event has left out.
func (all Events) NotesOn(chosen *Event) []string {
	others := slices.DeleteFunc(all.Sampled(), func(e *Event) bool { return e == chosen })
	if len(others) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("took the event %q; --event picks another: %s", all.NameOf(chosen), all.list(others))}
}
