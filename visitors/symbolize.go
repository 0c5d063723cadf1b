package visitors

import (
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/naming"
	"github.com/stackmend/stackmend/samples"
)

var symbolizeDefinition = Definition{
	Name: "symbolize",
	Doc:  "Names each frame by its attribution address and the code that was live at the time.",
	New:  func() Visitor { return &symbolize{Inlines: true} },
}

// needsNames is the Needs of a visitor that matches on names.
var needsNames = []string{"symbolize"}

type symbolize struct {
	Inlines bool `yaml:"inlines" doc:"show inlined functions as frames"`
}

func (v *symbolize) Steps(in *Input) []Step {
	namer := &naming.Namer{Code: in.Code, Inlines: v.Inlines}
	return []Step{{Stack: func(s *Stack) {
		s.Frames = namer.Name(s.Frames)
		switch {
		case !slices.ContainsFunc(s.Frames, func(f *samples.Frame) bool { return len(f.Lines) == 0 }):
			s.Count("named every frame")
		case len(s.Frames[0].Lines) > 0:
			s.Count("named the leaf but not every caller")
		default:
			s.Decline("the leaf has no symbol")
		}
	}}}
}
