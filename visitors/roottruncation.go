package visitors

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
	truncate := in.mender().RootTruncation(in.Source, v.Roots)
	return []Step{{Stack: func(s *Stack) { s.Frames = truncate(s.Frames, s.Code, s) }}}
}
