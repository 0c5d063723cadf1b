package visitors

import (
	"slices"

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
	return []Step{{Stack: func(s *Stack) {
		inlinedIntoItself.Stack(s)
		kept := s.Frames[:1]
		for _, caller := range s.Frames[1:] {
			if recurses(kept[len(kept)-1], caller) {
				s.Count(outcome)
			} else {
				kept = append(kept, caller)
			}
		}
		s.Frames = kept
	}}}
}

// recurses reports whether two frames are in one function. Unnamed ones are not known to be.
func recurses(callee, caller *samples.Frame) bool {
	if len(callee.Lines) == 0 || len(caller.Lines) == 0 || !callee.HasAddress() || callee.Stale {
		return false
	}
	return sameFunction(callee.Lines[len(callee.Lines)-1], caller.Lines[len(caller.Lines)-1])
}

func sameFunction(a, b samples.Line) bool {
	overloads := a.SystemName != b.SystemName && a.Tier == b.Tier
	return a.Function == b.Function && !overloads
}
