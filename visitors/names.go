package visitors

import (
	"regexp"
	"slices"

	"github.com/stackmend/stackmend/samples"
)

// patterns are regular expressions, any of which may match anywhere in a name.
type patterns []*regexp.Regexp

func (p patterns) match(name string) bool {
	return slices.ContainsFunc(p, func(r *regexp.Regexp) bool { return r.MatchString(name) })
}

// rewriteLines returns a step that replaces each frame's lines by what edit makes of a copy of
// them, once per distinct frame. A frame that is left with no lines goes. Placeholders stay as
// they are: they show where a stack is not right.
func rewriteLines(in *Input, outcome string, edit func(*samples.Frame, []samples.Line) []samples.Line) Step {
	var rewritten samples.PerFrame[*samples.Frame]
	rewrite := func(f *samples.Frame) *samples.Frame {
		if f.Origin == samples.Gap {
			return f
		}
		frame := *f
		switch frame.Lines = edit(f, slices.Clone(f.Shown())); {
		case len(frame.Lines) == 0:
			return nil
		case slices.Equal(frame.Lines, f.Shown()):
			return f
		}
		return in.Code.Table.Frame(frame)
	}
	return Step{Stack: func(s *Stack) {
		kept, changed := s.Frames[:0], false
		for _, f := range s.Frames {
			frame := *rewritten.Get(f, rewrite)
			changed = changed || frame != f
			if frame != nil {
				kept = append(kept, frame)
			}
		}
		if s.Frames = kept; changed {
			s.Count(outcome)
		}
	}}
}
