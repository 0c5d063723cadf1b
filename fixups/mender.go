package fixups

import (
	"errors"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Mender applies the rules that rest on machine code to the stacks of one input. It only
// remembers facts about that code, and is safe for concurrent use.
type Mender struct {
	code         *program.Program
	kernelWalked bool

	// These hold what the samples show, and what the code does.
	evidence evidence
	seen     sightings
	graph    callGraph

	// These remember the answers for gaps, for links that the stack shows, and for those in code that
	// cannot be read.
	routes   memo.Flat[*route]
	links    memo.Flat[*route]
	verdicts memo.Flat[verdict]

	roles        samples.PerFrame[role]
	lookalikes   samples.PerFrame[bool]
	calls        samples.PerFrame[callBefore]
	facts        samples.PerFrame[frameFacts]
	outlines     samples.PerFrame[program.Outline]
	unreadTwins  samples.PerFrame[*samples.Frame]
	unwinders    *samples.Predicate
	checkedTwins samples.PerFrame[*samples.Frame]
	placeholders memo.Map[placeholderKey, *samples.Frame]
}

// NewMender returns the mender for the input of an index.
func NewMender(index *codeindex.Index, source *samples.Source) *Mender {
	code := program.New(index, source.Arch)
	m := &Mender{code: code, kernelWalked: source.KernelWalked}
	m.unwinders = samples.NewPredicate(m.isExceptionUnwinder)
	m.seen.m = m
	m.graph.seen = &m.seen
	return m
}

type placeholderKey struct {
	name string
	why  samples.Doubt
}

// placeholder returns [samples.MissingCaller] or [samples.Truncated], with the reason for it.
func (m *Mender) placeholder(name string, why samples.Doubt) *samples.Frame {
	return m.placeholders.Intern(placeholderKey{name, why}, func() *samples.Frame {
		return m.code.Table.Frame(samples.Frame{Origin: samples.Gap, Doubt: why, Lines: []samples.Line{{Function: name}}})
	})
}

// checked returns a frame like f that is [samples.Frame.Checked].
func (m *Mender) checked(f *samples.Frame) *samples.Frame {
	return *m.checkedTwins.Get(f, func(f *samples.Frame) *samples.Frame {
		if f.Checked {
			return f
		}
		twin := *f
		twin.Checked, twin.Doubt = true, samples.NoDoubt
		return m.code.Table.AddFrame(twin)
	})
}

// unchecked returns a frame like f that is not checked, and says why.
func (m *Mender) unchecked(f *samples.Frame, why samples.Doubt) *samples.Frame {
	if !f.Checked && f.Doubt == why {
		return f
	}
	twin := *f
	twin.Checked, twin.Doubt = false, why
	return m.code.Table.Frame(twin)
}

// whyUnreadable says why the code at a frame gives no frame state.
func (m *Mender) whyUnreadable(f *samples.Frame) samples.Doubt {
	region := m.code.RegionOf(f)
	switch {
	case !errors.Is(m.code.Site(f).Err, program.ErrNoCode):
		return samples.UnreadableCode
	case region == nil || region.Mapping == nil || !region.Mapping.HasFile():
		return samples.NoCodeBytes
	}
	if program.IsForeign(region) {
		return samples.UnreadableCode
	}
	return samples.NoBinary
}

// hasRecord reports whether fp points at the frame's own record.
func (m *Mender) hasRecord(f *samples.Frame) bool { return m.code.Site(f).State.FP == framestate.FPOwn }

// callBefore is what the code shows before a return address.
type callBefore struct {
	framestate.Call
	// found and absent are both false where the code is not at hand.
	found, absent bool
}

func (m *Mender) callBefore(f *samples.Frame) *callBefore {
	return m.calls.Get(f, func(f *samples.Frame) callBefore {
		if m.factsOf(f).Callee != nil {
			return callBefore{Call: m.code.PointOf(f).CallAtGlance(), found: true}
		}
		if f.Address.Kind == samples.Planted || m.code.Site(f).State.Signal || m.role(f) == plantedStart {
			return callBefore{}
		}
		call, found, known := m.code.CallBefore(f)
		return callBefore{call, found, known && !found}
	})
}

// calleesBefore returns the functions that the call before a return address names.
func (m *Mender) calleesBefore(f *samples.Frame) []*function {
	return m.code.PointOf(f).Image.Callees(m.callBefore(f).Call)
}

// firstUserFrame returns the index of the frame that a sample's registers belong to, or -1.
func firstUserFrame(frames []*samples.Frame) int {
	return slices.IndexFunc(frames, isUserCode)
}

func isUserCode(f *samples.Frame) bool { return f.HasAddress() && f.Address.Mode == samples.User }

// liesInNoCode reports whether the input shows that nothing was ever at a frame's address.
func liesInNoCode(f *samples.Frame, view *codeindex.View) bool {
	return f.HasAddress() && f.Region == 0 && view.HasMappings()
}

// hidesCaller reports whether a frame is known to have a caller that no frame record names.
func hidesCaller(state *framestate.State) bool {
	switch {
	case state.FP == framestate.FPOwn || state.Return.Kind == framestate.Undefined:
		return false
	case state.FP == framestate.FPCallers:
		return true
	}
	return state.Return.Kind != framestate.Unknown
}

// whyUnknown says why a site has no state.
func whyUnknown(site *program.Site) string {
	switch {
	case errors.Is(site.Err, program.ErrNoCode):
		return "the code is not at hand"
	case errors.Is(site.Err, framestate.ErrDamaged):
		return "the unwind data is damaged"
	case errors.Is(site.Err, framestate.ErrNoEntry):
		return "the code has no unwind data and no symbol"
	case site.Err != nil:
		return "an unwind rule cannot be evaluated"
	}
	return "the instructions do not show the frame"
}
