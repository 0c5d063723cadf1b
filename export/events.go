package export

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stackmend/stackmend/samples"
)

// event is what all inputs have sampled under one name and unit.
type event struct {
	samples.Event
	sampled bool
	// magnitude sums the weights' absolute values. While it fits an int64, so does any sum of them.
	magnitude uint64
}

// weigh accounts for more samples.
func (e *event) weigh(magnitude uint64) error {
	e.sampled = true
	if e.magnitude = addMagnitude(e.magnitude, magnitude); e.magnitude > math.MaxInt64 {
		return fmt.Errorf("the weights of event %q add up to more than 64 bits hold", e.Name)
	}
	return nil
}

// addMagnitude adds two magnitudes, and stays at the largest value once that is reached.
func addMagnitude(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

func magnitude(weight int64) uint64 {
	if weight < 0 {
		return -uint64(weight)
	}
	return uint64(weight)
}

// events are in the order in which the inputs declare them.
type events []*event

// intern returns the event with e's name and unit.
func (all *events) intern(e samples.Event) *event {
	for _, known := range *all {
		if known.Name == e.Name && known.Unit == e.Unit {
			return known
		}
	}
	added := &event{Event: e}
	*all = append(*all, added)
	return added
}

func (all *events) internAll(declared []samples.Event) []*event { return mapped(declared, all.intern) }

// sampled returns the events that have samples.
func (all events) sampled() events {
	return slices.DeleteFunc(slices.Clone(all), func(e *event) bool { return !e.sampled })
}

// choose returns the event that the user named, or the first that has samples.
func (all events) choose(name string) (*event, error) {
	for _, e := range slices.Concat(all.sampled(), all) {
		if name == "" || name == e.Name || name == all.nameOf(e) {
			return e, nil
		}
	}
	if name == "" {
		return &event{Event: samples.Event{Name: "cpu", Unit: "nanoseconds"}}, nil
	}
	return nil, fmt.Errorf("no event is called %q; the events are %s", name, all.list(all))
}

// nameOf returns the event's name, with its unit if another event has the same name.
func (all events) nameOf(e *event) string {
	if slices.ContainsFunc(all, func(other *event) bool { return other != e && other.Name == e.Name }) {
		return e.Name + "/" + e.Unit
	}
	return e.Name
}

func (all events) list(some events) string {
	var names []string
	for _, e := range some {
		names = append(names, strconv.Quote(all.nameOf(e)))
	}
	return strings.Join(names, ", ")
}

// notesOn tells the user what an output with room for one event has left out.
func (all events) notesOn(chosen *event) []string {
	others := slices.DeleteFunc(all.sampled(), func(e *event) bool { return e == chosen })
	if len(others) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("took the event %q; --event picks another: %s", all.nameOf(chosen), all.list(others))}
}
