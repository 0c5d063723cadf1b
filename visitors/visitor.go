package visitors

import (
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/fixups"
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

// Input is one input, as visitors see it.
type Input struct {
	Source *samples.Source
	// Code is the input's code index, and Code.Table interns its frames.
	Code *codeindex.Index

	repairs *fixups.Mender
	// isObserved is set once a step shows the batches to the mender.
	isObserved bool
}

// mender returns what the built-in repairs share, so that each piece of code is read once.
func (in *Input) mender() *fixups.Mender {
	if in.repairs == nil {
		in.repairs = fixups.NewMender(in.Code, in.Source)
	}
	return in.repairs
}
