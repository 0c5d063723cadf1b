package visitors

import (
	"fmt"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// Definition describes a visitor to chain files and to help texts.
type Definition struct {
	Name string
	// Doc says in one line what the visitor does.
	Doc string
	// New returns a pointer to a struct with the default options. Each option is a field with a
	// `yaml` tag for its key, a `doc` tag and, for a string from a fixed set, a `choices` tag
	// that lists them with commas. A `Validate() error` method may refuse them as a whole.
	New func() Visitor
	// Needs names visitors that must come earlier in the chain. Where that depends on the options,
	// give them a `Needs() []string` method in its place.
	Needs []string
	// Before names visitors that must come later, if the chain has them at all.
	Before []string
}

// Visitor is a configured visitor.
type Visitor interface {
	// Steps is called once for each input, and returns the work to do on its samples, in order.
	Steps(*Input) []Step
}

// Step is one piece of a visitor's work. Exactly one of Stack and Sample is set.
type Step struct {
	// Stack's result may depend on nothing but its argument and what Steps knew.
	Stack func(*Stack)
	// Sample runs for every sample of the batches that Wants, if set, asks for.
	Sample func(*Sample)
	Wants  func(*samples.Batch) bool
}

// Visit is what both kinds of step are given. It is valid until the step returns.
type Visit struct {
	// Code shows the sample's process at the sample's time.
	Code *codeindex.View

	worker *worker
}

// Count records something that the visitor did. Each text counts once per sample, and should come
// from a small set.
func (v *Visit) Count(what string) { v.worker.record(Did, what) }

// Decline records why the visitor left something as it was.
func (v *Visit) Decline(why string) { v.worker.record(Declined, why) }

// Drop takes the sample out of the results.
func (v *Visit) Drop(why string) { v.worker.record(Dropped, why) }

// Explaining reports whether a user wants the evidence for this sample. Check it before Explain
// on a hot path.
func (v *Visit) Explaining() bool { return v.worker.trace != nil }

// Explain gives a piece of evidence to `stackmend explain`.
func (v *Visit) Explain(format string, args ...any) {
	if v.Explaining() {
		v.worker.trace.Evidence = append(v.worker.trace.Evidence, fmt.Sprintf(format, args...))
	}
}

// Stack is the argument of a stack step.
type Stack struct {
	Visit
	// Frames may be changed in place or replaced, with frames of the input's table.
	Frames []*samples.Frame
}

// Sample is the argument of a sample step: one row of a batch, whose labels it may set.
type Sample struct {
	Visit
	Batch *samples.Batch
	Row   int
}

// Frames returns a copy of the sample's stack, which is valid until the next call.
func (s *Sample) Frames() []*samples.Frame {
	w := s.worker
	w.stack.Frames = s.Batch.AppendFrames(w.stack.Frames[:0], s.Row)
	return w.stack.Frames
}

// SetFrames replaces the sample's stack with frames of the input's table.
func (s *Sample) SetFrames(frames []*samples.Frame) {
	s.Batch.Stack[s.Row] = s.worker.stacks.Intern(s.worker.orPlaceholder(frames))
}

// Item is a visitor in a chain.
type Item struct {
	Definition
	Visitor Visitor
}

// Chain is a list of visitors, in the order in which they run.
type Chain []Item

// repairs is the default chain.
var repairs = []Definition{
	unwindDefinition,
	missingCallerDefinition,
	symbolizeDefinition,
	rootTruncationDefinition,
	codeTimestampDefinition,
}

// Builtin returns the definitions of all built-in visitors.
func Builtin() []Definition {
	return append(slices.Clone(repairs),
		selectDefinition,
		dropFramesDefinition,
		renameDefinition,
		collapseRecursionDefinition,
		labelFramesDefinition,
	)
}

// Default returns the chain that runs when none is configured.
func Default() Chain {
	var chain Chain
	for _, d := range repairs {
		chain = append(chain, Item{d, d.New()})
	}
	return chain
}

// Has reports whether the chain has a visitor of the given name.
func (c Chain) Has(name string) bool {
	return slices.ContainsFunc(c, func(item Item) bool { return item.Name == name })
}

// LeftOut names the visitors of the default chain that c lacks.
func (c Chain) LeftOut() (names []string) {
	for _, d := range repairs {
		if !c.Has(d.Name) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Check reports whether item i has valid options and can work where it stands.
func (c Chain) Check(i int) error {
	item := c[i]
	if v, ok := item.Visitor.(interface{ Validate() error }); ok {
		if err := v.Validate(); err != nil {
			return fmt.Errorf("%s: %w", item.Name, err)
		}
	}
	needs := item.Needs
	if v, ok := item.Visitor.(interface{ Needs() []string }); ok {
		needs = v.Needs()
	}
	for _, name := range needs {
		if !c[:i].Has(name) {
			return fmt.Errorf("%s must come after %s", item.Name, name)
		}
	}
	for _, name := range item.Before {
		if c.Has(name) && !c[i+1:].Has(name) {
			return fmt.Errorf("%s must come before %s", item.Name, name)
		}
	}
	return nil
}
