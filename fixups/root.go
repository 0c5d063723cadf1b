package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/samples"
)

// RootTruncation returns the rule that ends each stack of an input: at a built-in root, at a function
// of one of the given names, or in [samples.Truncated]. docs/unwinding.md states it.
func (m *Mender) RootTruncation(source *samples.Source, roots []string) func([]*samples.Frame, *codeindex.View, Journal) []*samples.Frame {
	if !source.Finished {
		isRoot := samples.NewPredicate(func(f *samples.Frame) bool { return m.isRoot(f, roots) })
		return func(frames []*samples.Frame, view *codeindex.View, j Journal) []*samples.Frame {
			return m.truncateAtRoot(frames, isRoot, view, j)
		}
	}
	// A finished profile has names but no code to look at, and its marks are its own.
	isRoot := samples.NewPredicate(func(f *samples.Frame) bool {
		return isOneOf(f.Lines, roots) || isOneOf(f.Lines, unmistakableRoots)
	})
	return func(frames []*samples.Frame, _ *codeindex.View, j Journal) []*samples.Frame {
		if root := isRoot.Index(frames); root >= 0 {
			return cutBeyond(frames, root, j)
		}
		return frames
	}
}

// isRoot reports whether a frame lies in a function where threads begin, or in one of the given
// names.
func (m *Mender) isRoot(f *samples.Frame, names []string) bool {
	region := m.code.RegionOf(f)
	switch {
	case f.Address.Kind == samples.Named:
		return isOneOf(f.Lines, names)
	case region == nil || f.Stale:
		return false
	}
	return m.role(f) == root || len(names) > 0 && (isOneOf(f.Lines, names) || isOneOf(region.Lines(f.Address, false), names))
}

func isOneOf(lines []samples.Line, names []string) bool {
	n := len(lines)
	return n > 0 && (slices.Contains(names, lines[n-1].Function) || slices.Contains(names, lines[n-1].SystemName))
}

func cutBeyond(frames []*samples.Frame, root int, j Journal) []*samples.Frame {
	if root+1 < len(frames) {
		j.Count("cut frames beyond the root")
	}
	return frames[:root+1]
}

// truncateAtRoot keeps the innermost root frame and drops all beyond it. With no root, it drops the
// outermost callers that lie in no code. A chain that the kernel walked then ends in
// [samples.Truncated] unless it reaches its thread's start; any other only if it is known to stop short.
func (m *Mender) truncateAtRoot(frames []*samples.Frame, isRoot *samples.Predicate, view *codeindex.View, j Journal) []*samples.Frame {
	frames, mark := splitMark(frames)
	if root := isRoot.Index(frames); root >= 0 {
		return m.endWhole(cutBeyond(frames, root, j))
	}
	frames = withoutJunkAtEnd(frames, view, j)
	switch {
	case len(frames) == 0 && mark == nil:
		return frames
	case m.isWhole(frames), mark == nil && m.isKernelThread(frames, view):
		return m.endWhole(frames)
	case mark != nil:
		return append(frames, mark)
	}

	last := frames[len(frames)-1]
	switch {
	case m.breaksChain(last):
		j.Count("marked a chain that ends in a function with no frame record")
		return m.endMarked(frames, samples.NoFramePointer)
	case m.kernelWalked && last.HasAddress():
		j.Count("marked a chain that does not reach its thread's start")
		return m.endMarked(frames, m.whyChainEnds(last))
	case !m.kernelWalked && (last.Address.Kind == samples.Named || m.isInSnapshot(last)):
		// Such a VM walks its stacks to their ends, and says when it has not.
		frames[len(frames)-1] = m.checked(last)
		return frames
	}
	j.Decline("no root on the stack")
	return frames
}

// isInSnapshot reports whether a frame comes from the Dart VM's own walk of compiled code.
func (m *Mender) isInSnapshot(f *samples.Frame) bool {
	region := m.code.RegionOf(f)
	return region != nil && region.Mapping != nil && region.Mapping.Snapshot
}

// splitMark takes [samples.Truncated] off the end of a stack. The mark is nil if there was none.
func splitMark(frames []*samples.Frame) (rest []*samples.Frame, mark *samples.Frame) {
	if n := len(frames); n > 0 && frames[n-1].IsGap(samples.Truncated) {
		return frames[:n-1], frames[n-1]
	}
	return frames, nil
}

// withoutJunkAtEnd drops the outermost callers that lie in no code.
func withoutJunkAtEnd(frames []*samples.Frame, view *codeindex.View, j Journal) []*samples.Frame {
	end := len(frames)
	for end > 1 && isUserCode(frames[end-1]) && isUserCode(frames[end-2]) && liesInNoCode(frames[end-1], view) {
		end--
	}
	if end < len(frames) {
		j.Count("cut callers that lie in no code")
	}
	return frames[:end]
}

// endWhole vouches for the end of a stack.
func (m *Mender) endWhole(frames []*samples.Frame) []*samples.Frame {
	if last := len(frames) - 1; frames[last].HasAddress() {
		frames[last] = m.checked(frames[last])
	}
	return frames
}

// endMarked ends a stack in [samples.Truncated].
func (m *Mender) endMarked(frames []*samples.Frame, why samples.Doubt) []*samples.Frame {
	if last := len(frames) - 1; frames[last].Checked {
		frames[last] = m.unchecked(frames[last], samples.NoDoubt)
	}
	return append(frames, m.placeholder(samples.Truncated, why))
}

// breaksChain reports whether a frame has a caller that a frame-pointer walk cannot have found.
func (m *Mender) breaksChain(f *samples.Frame) bool {
	return f.Origin == samples.Sampled && f.Address.Kind != samples.InCall && hidesCaller(&m.code.Site(f).State)
}

// whyChainEnds says what keeps us from telling why a chain stops at a frame.
func (m *Mender) whyChainEnds(last *samples.Frame) samples.Doubt {
	if isUserCode(last) && !m.code.Site(last).State.Known() {
		return m.whyUnreadable(last)
	}
	return samples.NoThreadStart
}

// isWhole reports whether a stack reaches the code that starts its thread.
func (m *Mender) isWhole(frames []*samples.Frame) bool {
	// A start that only its shape shows has a few frames beyond it at most, which may be junk.
	const maxBeyondStart = 3
	for i, f := range slices.Backward(frames) {
		if m.role(f) != noRole || len(frames)-i <= maxBeyondStart && m.looksLikeStart(f) {
			return true
		}
	}
	return false
}

// isKernelThread reports whether a stack is the whole of a thread that has no user code. Where the
// kernel hides its names, that is a thread whose process has mapped nothing.
func (m *Mender) isKernelThread(frames []*samples.Frame, view *codeindex.View) bool {
	last := frames[len(frames)-1]
	if last.Address.Mode != samples.Kernel {
		return false
	}
	if region := m.code.RegionOf(last); region != nil {
		if name := program.SymbolName(region, last.Address.Attribution()); name != "" {
			return slices.Contains(kernelStarts, name)
		}
	}
	return !view.HasMappings()
}
