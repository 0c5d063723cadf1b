package visitors

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// Step is one piece of a visitor's work. Exactly one of Stack, Sample and Evidence is set. Each is
// called on many goroutines at once, in no order.
type Step struct {
	// Stack runs once for each distinct stack, so its result may depend on nothing but its argument
	// and what Steps knew. Most visitors need no other kind of step.
	Stack func(*Stack)
	// Sample runs for every sample of the batches that Wants, if set, asks for.
	Sample func(*Sample)
	Wants  func(*samples.Batch) bool
	// Evidence is shown every batch of the input as it was sampled, with no stacks yet, before any
	// step of another kind runs. It must not change or keep the batch.
	Evidence func(*samples.Batch)
}

// Stack is the argument of a stack step. It is valid until the step returns.
type Stack struct {
	// Frames is the stack, innermost first. The step may edit the list and the frames in it, and add
	// frames of its own. No other stack changes by that.
	Frames []*samples.Frame
	// Code shows the sample's process at the sample's time.
	Code *codeindex.View
	Journal
}

// Rename gives frame i another function name. Functions that were inlined into it keep theirs; to
// rename those, edit the frame's Lines.
func (s *Stack) Rename(i int, function string) { s.Frames[i] = s.Frames[i].Renamed(function) }

// Insert puts a new frame of the given name at position i: 0 makes it the leaf, and len(s.Frames)
// the root.
func (s *Stack) Insert(i int, function string) {
	s.Frames = slices.Insert(s.Frames, i, samples.NewFrame(function))
}

// Sample is the argument of a sample step: one row of a batch. It is valid until the step returns.
// The step reads a column as in s.Batch.TID[s.Row], and may add labels:
//
//	s.Batch.Labels.Set(s.Row, s.Batch.Labels.At(s.Row).With(more))
type Sample struct {
	Batch *samples.Batch
	Row   int
	// Code shows the sample's process at the sample's time.
	Code *codeindex.View
	// Frames returns a copy of the sample's stack, innermost first, which is valid until the next call.
	Frames func() []*samples.Frame
	// SetFrames replaces the stack. The frames may be edited or new ones, as in [Stack].
	SetFrames func([]*samples.Frame)
	Journal
}

// Journal hears what a step did, for the summary, the report and `stackmend explain`.
type Journal interface {
	// Count records something that the visitor did. Each text counts once for a sample, and should
	// come from a small set.
	Count(what string)
	// Decline records why the visitor left something as it was.
	Decline(why string)
	// Drop takes the sample out of the results.
	Drop(why string)
	// Explain gives a piece of evidence to `stackmend explain`.
	Explain(format string, args ...any)
	// Explaining reports whether a user wants the evidence for this sample. Check it before Explain
	// on a hot path.
	Explaining() bool
}
