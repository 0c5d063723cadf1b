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
		frame.Lines = edit(f, slices.Clone(f.Shown()))
		switch {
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
			if frame == nil {
				passOver(in, kept, f)
			} else {
				kept = append(kept, frame)
			}
		}
		s.Frames = kept
		if changed {
			s.Count(outcome)
		}
	}}
}

// passOver is called for a frame that is taken out of a stack, with the frames inside it. The link
// that now leads past it is checked only if both of its parts were.
func passOver(in *Input, inner []*samples.Frame, removed *samples.Frame) {
	if last := len(inner) - 1; last >= 0 && inner[last].Checked && !removed.Checked {
		callee := *inner[last]
		callee.Checked, callee.Doubt = false, removed.Doubt
		inner[last] = in.Code.Table.Frame(callee)
	}
}
