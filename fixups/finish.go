package fixups

import (
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/samples"
)

// ending is how the sampler's chain ended.
type ending struct {
	// mark is the [samples.Truncated] that it came with, or nil.
	mark *samples.Frame
	// hadChain is false if the sampler found no caller at all, as in perf's DWARF mode.
	hadChain bool
}

// finish joins what is left of the sampler's chain to a walk that has stopped, and marks the stack
// if it is known to stop short.
func (w *walk) finish(frames []*samples.Frame, rest *chain, stop obstacle, sampled ending) []*samples.Frame {
	last := frames[len(frames)-1]
	state := &w.code.Site(last).State
	switch {
	case stop == outermost && (len(rest.frames) == 0 || w.pastStart):
		return frames

	case rest.goesOnFrom(&w.cursor):
		if !state.Known() {
			w.journal.Decline("left to the sampler's chain: " + w.describe(stop, last))
		}
		return withMark(append(frames, rest.frames...), sampled.mark)

	case w.isWhole(frames):
		return frames

	case w.isWorthKeeping(rest):
		w.journal.Count("kept the sampler's chain beyond a frame that could not be unwound")
		frames = append(frames, w.placeholder(samples.MissingCaller, w.doubt(stop, last)))
		return withMark(append(frames, rest.frames...), sampled.mark)

	case sampled.hadChain && len(rest.frames) == 0 && rest.meets(&w.cursor) && (!state.Known() || stop == endOfCopy && state.FP == framestate.FPOwn):
		// The sampler stopped at the same record, and saw there all that we could.
		return withMark(frames, sampled.mark)

	case len(w.sample.StackBytes) > 0, len(rest.frames) > 0, w.found && hidesCaller(state):
		w.journal.Decline("stopped short: " + w.describe(stop, last))
		return w.endMarked(frames, w.doubt(stop, last))
	}
	return withMark(frames, sampled.mark) // a link register gives one step, and promises no more
}

// isWorthKeeping reports whether the rest of a chain that the walk has not met may be real callers.
func (w *walk) isWorthKeeping(rest *chain) bool {
	if len(rest.frames) == 0 || w.isNoReturnAddress(rest.frames[0]) {
		return false
	}
	return !rest.suspect || w.isWhole(rest.frames)
}

func (w *walk) doubt(stop obstacle, last *samples.Frame) samples.Doubt {
	switch {
	case stop == noState:
		return w.whyUnreadable(last)
	case len(w.sample.StackBytes) == 0:
		return samples.NoFramePointer
	case stop == endOfCopy:
		return samples.EndOfStackCopy
	case stop == otherStack:
		return samples.NoFramePointer
	}
	return samples.UnreadableCode
}

// describe says in words what stopped a walk at a frame.
func (w *walk) describe(stop obstacle, last *samples.Frame) string {
	if stop == noState {
		return whyUnknown(w.code.Site(last))
	}
	return [...]string{
		outermost:    "the thread has no further frame",
		noRegister:   "a rule needs a register that is not known",
		badFP:        "fp is misaligned",
		otherStack:   "fp lies below sp",
		endOfCopy:    "the stack copy ends",
		noProgress:   "a step made no progress",
		returnToJunk: "a return address lies in no code, or follows no call",
	}[stop]
}
