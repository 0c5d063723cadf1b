package fixups

import (
	"errors"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/samples"
)

// Filling says what may go into a gap.
type Filling struct {
	// CallSites, if not nil, names the functions that were skipped.
	CallSites *CallSites
	// Placeholder lets [samples.MissingCaller] stand for those that it cannot name.
	Placeholder bool
}

// gap is a place where a frame-pointer walk went through a function with no frame record, and so
// skipped its caller at least.
type gap struct {
	// inner is that function's frame, and outer the return address that the walk found next.
	inner, outer *samples.Frame
	site         *program.Site
}

// doubtful reports whether fp may have held anything, so that outer may be junk.
func (g gap) doubtful() bool { return g.site.State.FP == framestate.FPAnything && !g.site.State.Signal }

// MendGaps fills the gaps in a frame-pointer chain, at any depth, and cuts it where it turns to
// junk.
func (m *Mender) MendGaps(frames []*samples.Frame, with Filling, view *codeindex.View, j Journal) []*samples.Frame {
	doubted := false
	for i := 0; i+1 < len(frames); i++ {
		if !doubted {
			sound := m.lacksRecord.Index(frames[i : len(frames)-1])
			if sound < 0 {
				break
			}
			i += sound
		}
		if !isChained(frames[i+1]) || !isUserCode(frames[i]) {
			continue
		}
		g := gap{frames[i], frames[i+1], m.code.Site(frames[i])}
		isGap := g.isOpen(i == 0 || !isUserCode(frames[i-1]), j)
		// Unless fp is known to have had another use, a chain that gets to its thread's start is sound.
		if (isGap || doubted) && m.isJunk(g, view) && (doubted || g.doubtful() || !m.isWhole(frames[i+1:])) {
			if j.Explaining() {
				j.Explain("%#x, found behind %#x (%v), follows no call", g.outer.Address.Raw, g.inner.Address.Raw, g.site.State)
			}
			return m.endBroken(frames[:i+1], j)
		}
		if isGap {
			filling, bornOut := m.fill(make([]*samples.Frame, 0, 8), g, with, view, j)
			doubted = doubted || g.doubtful() && !bornOut
			frames, i = slices.Insert(frames, i+1, filling...), i+len(filling)
		}
	}
	if doubted {
		return m.endBroken(frames, j)
	}
	return frames
}

// isOpen reports whether a caller is known to be missing.
func (g gap) isOpen(innermost bool, j Journal) bool {
	switch state := &g.site.State; {
	case g.inner.Origin == samples.Marker || g.inner.Origin == samples.CallSite:
		// Its address only names the function.
	case hidesCaller(state):
		return true
	case !state.Known() && state.FP != framestate.FPOwn && (innermost || errors.Is(g.site.Err, framestate.ErrDamaged)):
		j.Decline("frame state unknown: " + whyUnknown(g.site))
	}
	return false
}

// isJunk reports whether the outer frame can be shown to be no return address. VMs rewrite return
// addresses, so in their code that takes a reason to doubt fp.
func (m *Mender) isJunk(g gap, view *codeindex.View) bool {
	region := codeindex.RegionOf(g.outer)
	if region == nil {
		return view.HasMappings()
	}
	return m.callBefore(g.outer).absent && (g.doubtful() || region.Code == nil || region.Code.Kind != codeindex.VM)
}

func (m *Mender) endBroken(frames []*samples.Frame, j Journal) []*samples.Frame {
	frames, marked := m.endShort(frames)
	if marked {
		j.Count("cut the chain where fp was no frame pointer")
	}
	return frames
}

// fill appends the frames that go into a gap, and reports whether the code links its two sides.
func (m *Mender) fill(dst []*samples.Frame, g gap, with Filling, view *codeindex.View, j Journal) (filling []*samples.Frame, bornOut bool) {
	if j.Explaining() {
		j.Explain("%#x has no frame record (%v), so the chain skips its caller", g.inner.Address.Raw, g.site.State)
	}
	if with.CallSites != nil {
		r := with.CallSites.route(g, m.callBefore(g.outer), j)
		skipped, live := r.appendFrames(dst, view, m.missing)
		switch {
		case r == direct:
			j.Decline(r.refusal)
			return dst, true
		case r.refusal != "":
			j.Decline(r.refusal)
		case !live:
			j.Decline("call-site: the function was not live at the time")
		case !r.partial:
			j.Count("inserted the caller that the call site names")
			return skipped, true
		case with.Placeholder:
			j.Count("inserted " + samples.MissingCaller + " beside what the call site names")
			return skipped, true
		}
	}
	if !with.Placeholder {
		return dst, false
	}
	j.Count("inserted " + samples.MissingCaller)
	return append(dst, m.missing), false
}
