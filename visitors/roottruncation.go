package visitors

import (
	"github.com/stackmend/stackmend/fixups"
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
	if in.Source.Finished {
		isRoot := samples.NewPredicate(func(f *samples.Frame) bool { return fixups.IsNamedRoot(f, v.Roots) })
		return []Step{{Stack: func(s *Stack) { s.Frames = fixups.CutAtRoot(s.Frames, isRoot, s) }}}
	}
	mender := in.mender()
	isRoot := samples.NewPredicate(func(f *samples.Frame) bool { return mender.IsRoot(f, v.Roots) })
	ends := fixups.Ends{IsRoot: isRoot, KernelWalked: in.Source.KernelWalked}
	return []Step{{Stack: func(s *Stack) { s.Frames = mender.TruncateAtRoot(s.Frames, ends, s.Code, s) }}}
}
