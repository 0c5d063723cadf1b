package wall

import (
	"fmt"
	"time"

	"github.com/stackmend/stackmend/samples"
)

// Event describes the event. It has no period, as each sample has its own weight.
var Event = samples.Event{Name: "wall", Unit: "nanoseconds"}

// State is what a thread does.
type State uint8

// The states.
const (
	Running State = iota
	// Blocked lasts from when a thread gives up the CPU until it has one again.
	Blocked
	// Runnable is a thread that the CPU was taken from, or that is yet to get it.
	Runnable
)

var stateLabels = [...]samples.Labels{
	Running:  samples.NewLabels(map[string]string{"state": "running"}),
	Blocked:  samples.NewLabels(map[string]string{"state": "blocked"}),
	Runnable: samples.NewLabels(map[string]string{"state": "runnable"}),
}

// Labels returns the labels of a sample in the state.
func (s State) Labels() samples.Labels { return stateLabels[s] }

// Placeholders returns the frames that stand for time without a stack. They must be the first of
// the recording's named frames.
func Placeholders() []samples.Frame {
	named := func(name string) samples.Frame {
		return samples.Frame{Address: samples.Address{Kind: samples.Named}, Lines: []samples.Line{{Function: name, SystemName: name}}}
	}
	return []samples.Frame{named("[not sampled]"), named("[unknown]")}
}

// WithoutStack returns a sample whose chain is the placeholder for a state.
func WithoutStack(state State) samples.Sample {
	placeholder := samples.Address{Kind: samples.Named}
	if state != Running {
		placeholder.Raw = 1
	}
	return samples.Sample{Chain: []samples.Address{placeholder}, ChainIsCut: true}
}

// Entry is time that the ledger books to a stack.
type Entry[S comparable] struct {
	Thread
	State        State
	Time, Weight int64
	// Stack is zero if it is not known.
	Stack S
}

// Fill makes a sample that holds the entry's stack into the entry, as the source's first event.
func (e *Entry[S]) Fill(s *samples.Sample) {
	s.Event, s.Time, s.Weight, s.Labels = 0, e.Time, e.Weight, e.State.Labels()
	s.PID, s.TID = e.PID, e.TID
	s.Has |= samples.HasPID | samples.HasTID
}

// Hint returns advice for a CPU recording in which the program hardly ran, or else "". Both times
// are in nanoseconds.
func Hint(ran, elapsed int64) string {
	if elapsed < int64(time.Second/2) || ran >= elapsed/10 {
		return ""
	}
	return fmt.Sprintf("the program hardly ran: it was on the CPU for %v of %v; `stackmend record --wall` shows where it waits",
		time.Duration(ran).Round(time.Millisecond), time.Duration(elapsed).Round(100*time.Millisecond))
}
