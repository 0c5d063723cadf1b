package visitors

import (
	"slices"
	"strings"

	"github.com/stackmend/stackmend/samples"
)

var collapseRecursionDefinition = Definition{
	Name:  "collapse-recursion",
	Doc:   "Shows a function that calls itself once, at its innermost position.",
	New:   func() Visitor { return &collapseRecursion{} },
	Needs: needsNames,
}

type collapseRecursion struct{}

func (*collapseRecursion) Steps(in *Input) []Step {
	const outcome = "collapsed a recursion"
	inlinedIntoItself := rewriteLines(in, outcome, func(_ *samples.Frame, lines []samples.Line) []samples.Line {
		return slices.CompactFunc(lines, sameFunction)
	})
	var shortened samples.PerFrame[*samples.Frame]
	withoutInnermost := func(f *samples.Frame) *samples.Frame {
		frame := *f
		frame.Lines = f.Lines[1:]
		return in.Code.Table.Frame(frame)
	}
	return []Step{{Stack: func(s *Stack) {
		inlinedIntoItself.Stack(s)
		kept := s.Frames[:1]
		for _, caller := range s.Frames[1:] {
			if !recurses(kept[len(kept)-1], caller) {
				kept = append(kept, caller)
				continue
			}
			s.Count(outcome)
			if len(caller.Lines) > 1 {
				kept = append(kept, *shortened.Get(caller, withoutInnermost))
			} else {
				passOver(in, kept, caller)
			}
		}
		s.Frames = kept
	}}}
}

// recurses reports whether a function made the call to itself, perhaps from an inlined copy.
// Unnamed frames are not known to be one function.
func recurses(callee, caller *samples.Frame) bool {
	if len(callee.Lines) == 0 || len(caller.Lines) == 0 || callee.Origin == samples.Gap || callee.Origin == samples.Label || callee.Stale {
		return false
	}
	return sameFunction(callee.Lines[len(callee.Lines)-1], caller.Lines[0])
}

func sameFunction(a, b samples.Line) bool {
	return a.Function == b.Function && (a.Tier != b.Tier || isCloneOf(a, b) || isCloneOf(b, a))
}

// isCloneOf reports whether a has the linker's name of b, but for a suffix such as ".part.0".
// Overloads do not.
func isCloneOf(a, b samples.Line) bool {
	suffix, ok := strings.CutPrefix(a.SystemName, b.SystemName)
	return ok && (suffix == "" || suffix[0] == '.')
}
