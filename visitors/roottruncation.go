package visitors

import (
	"github.com/stackmend/stackmend/samples"
)

var rootTruncationDefinition = Definition{
	Name:   "root-truncation",
	Doc:    "Cuts each stack at its thread's root, and marks those that stop short.",
	New:    func() Visitor { return &rootTruncation{} },
	Before: []string{"label-frames"},
}

type rootTruncation struct {
	Roots []string `yaml:"roots" doc:"function names, added to the built-in ones"`
}

func (v *rootTruncation) Steps(in *Input) []Step {
	mender := in.mender()
	isRoot := samples.NewPredicate(func(f *samples.Frame) bool { return mender.IsRoot(f, v.Roots) })
	return []Step{{Stack: func(s *Stack) { s.Frames = mender.TruncateAtRoot(s.Frames, isRoot, s.Code, s) }}}
}
