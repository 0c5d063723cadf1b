package stackmend

import (
	"strconv"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// inspector is a visitor that ends every chain, and counts what is still wrong with the stacks.
// Its outcomes are the names of the placeholders, the two below, and one for each unnamed module.
type inspector struct {
	// explains is set if the chain names frames, so that a frame with no name calls for a reason.
	explains bool
	regions  memo.Once[*codeindex.Region, string]
	// modules holds an [unnamedModule] for each of those outcomes.
	modules sync.Map
}

const unnamedLeaf, unnamedFrame = "unnamed leaf", "unnamed frame"

// unnamedModule is an [UnnamedModule] without its counts.
type unnamedModule struct{ module, buildID, reason, advice string }

func (v *inspector) Steps(*visitors.Input) []visitors.Step {
	return []visitors.Step{{Stack: v.inspect}}
}

func (v *inspector) inspect(s *visitors.Stack) {
	var counted *samples.Frame
	for i, f := range s.Frames {
		switch {
		case f.Origin == samples.Gap:
			s.Count(f.Lines[0].Function)
		case len(f.Lines) > 0, counted != nil && counted.Region == f.Region:
		default:
			counted = f
			s.Count(unnamedFrame)
			if i == 0 {
				s.Count(unnamedLeaf)
			}
			if v.explains {
				s.Count(v.outcomeOf(f))
			}
		}
	}
}

// outcomeOf returns the outcome that stands for an unnamed frame's module.
func (v *inspector) outcomeOf(f *samples.Frame) string {
	region := codeindex.RegionOf(f)
	return v.regions.Get(region, func() string {
		m := unnamedModule{module: "[unknown]", reason: "the input has no mapping or code at the addresses"}
		if region != nil && f.Module != nil {
			m.module, m.buildID = f.Module.Path, f.Module.BuildID
			m.reason, m.advice = region.WhyUnnamed()
		}
		outcome := strconv.Quote(m.module) + m.buildID + m.reason
		v.modules.Store(outcome, m)
		return outcome
	})
}
