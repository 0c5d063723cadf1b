package fixups

import (
	"errors"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/samples"
)

// Mender applies the rules that rest on machine code to the stacks of one input. It only
// remembers facts about that code, and is safe for concurrent use.
type Mender struct {
	code               *codeindex.Index
	missing, truncated *samples.Frame

	roles       samples.PerFrame[role]
	lookalikes  samples.PerFrame[bool]
	calls       samples.PerFrame[callBefore]
	lacksRecord *samples.Predicate
}

// NewMender returns the mender for the input that code indexes.
func NewMender(code *codeindex.Index) *Mender {
	m := &Mender{code: code, missing: code.Table.Gap(samples.MissingCaller), truncated: code.Table.Gap(samples.Truncated)}
	m.lacksRecord = samples.NewPredicate(func(f *samples.Frame) bool { return !m.hasRecord(f) })
	return m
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
		if f.Address.Kind == samples.Planted || m.code.Site(f).State.Signal || m.role(f) == plantedStart {
			return callBefore{}
		}
		call, found, known := m.code.CallBefore(f)
		return callBefore{call, found, known && !found}
	})
}

// firstUserFrame returns the index of the frame that a sample's registers belong to, or -1.
func firstUserFrame(frames []*samples.Frame) int {
	return slices.IndexFunc(frames, isUserCode)
}

func isUserCode(f *samples.Frame) bool { return f.HasAddress() && f.Address.Mode == samples.User }

// liesInNoCode reports whether the input shows that nothing was ever at a frame's address.
func liesInNoCode(f *samples.Frame, view *codeindex.View) bool {
	return f.HasAddress() && f.Region == nil && view.HasMappings()
}

// withoutMark takes [samples.Truncated] off the end of a stack.
func (m *Mender) withoutMark(frames []*samples.Frame) (rest []*samples.Frame, marked bool) {
	if n := len(frames); n > 0 && frames[n-1] == m.truncated {
		return frames[:n-1], true
	}
	return frames, false
}

// endShort marks a stack that lacks its outer frames, unless those only start the thread.
func (m *Mender) endShort(frames []*samples.Frame) (ended []*samples.Frame, marked bool) {
	if frames, _ = m.withoutMark(frames); m.isWhole(frames) {
		return frames, false
	}
	return append(frames, m.truncated), true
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
func whyUnknown(site *codeindex.Site) string {
	switch {
	case errors.Is(site.Err, codeindex.ErrNoCode):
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
