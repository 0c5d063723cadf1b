package visitors

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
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
	var named samples.PerFrame[*samples.Frame]
	name := func(f *samples.Frame) *samples.Frame {
		if len(f.Lines) > 0 {
			return f
		}
		frame := *f
		if frame.Lines = Name(f, v.Inlines); len(frame.Lines) == 0 {
			return f
		}
		return in.Code.Table.AddFrame(frame)
	}
	return []Step{{Stack: func(s *Stack) {
		s.Frames = named.AppendAll(s.Frames[:0], s.Frames, name)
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

// Name returns the lines that symbolize gives a frame, if any.
func Name(f *samples.Frame, inlines bool) []samples.Line {
	region := codeindex.RegionOf(f)
	if region == nil {
		return nil
	}
	// A repair names a function, not a call in it.
	positionKnown := f.Origin != samples.Marker && f.Origin != samples.CallSite
	lines := region.Lines(f.Address, inlines && positionKnown)
	if positionKnown && !f.Stale {
		return lines
	}
	lines = slices.Clone(lines)
	for i := range lines {
		if !positionKnown {
			lines[i].Line = 0
		}
		if f.Stale {
			lines[i].Function, lines[i].SystemName = "[stale] "+lines[i].Function, ""
		}
	}
	return lines
}
