package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// IsRoot reports whether a frame lies in a function where threads begin, or in one of the given
// names.
func (m *Mender) IsRoot(f *samples.Frame, names []string) bool {
	region := codeindex.RegionOf(f)
	if region == nil || f.Stale {
		return false
	}
	named := func(lines []samples.Line) bool {
		n := len(lines)
		return n > 0 && (slices.Contains(names, lines[n-1].Function) || slices.Contains(names, lines[n-1].SystemName))
	}
	return m.role(f) == root || len(names) > 0 && (named(f.Lines) || named(region.Lines(f.Address, false)))
}

// TruncateAtRoot keeps the innermost root frame and drops all beyond it. With no root, it drops
// the outermost run of callers that lie in no code, and sees to it that the stack ends in
// [samples.Truncated] if, and only if, it is known to stop short.
func (m *Mender) TruncateAtRoot(frames []*samples.Frame, isRoot *samples.Predicate, view *codeindex.View, j Journal) []*samples.Frame {
	frames, cut := m.withoutMark(frames)
	if root := isRoot.Index(frames); root >= 0 {
		if root+1 < len(frames) {
			j.Count("cut frames beyond the root")
		}
		return frames[:root+1]
	}
	end := len(frames)
	for end > 1 && isUserCode(frames[end-1]) && isUserCode(frames[end-2]) && liesInNoCode(frames[end-1], view) {
		end--
	}
	if end < len(frames) {
		j.Count("cut callers that lie in no code")
	}
	frames = frames[:end]
	switch broken := end > 0 && m.breaksChain(frames[end-1]); {
	case m.isWhole(frames):
		return frames
	case !cut && !broken:
		j.Decline("no root on the stack")
		return frames
	case !cut:
		j.Count("marked a chain that ends in a function with no frame record")
	}
	return append(frames, m.truncated)
}

// breaksChain reports whether a frame has a caller that a frame-pointer walk cannot have found.
func (m *Mender) breaksChain(f *samples.Frame) bool {
	return f.Origin == samples.Sampled && f.Address.Kind != samples.InCall && hidesCaller(&m.code.Site(f).State)
}

// isWhole reports whether a stack reaches the code that starts its thread.
func (m *Mender) isWhole(frames []*samples.Frame) bool {
	for _, f := range slices.Backward(frames) {
		if m.role(f) != noRole {
			return true
		}
	}
	return len(frames) > 0 && m.looksLikeStart(frames[len(frames)-1])
}
