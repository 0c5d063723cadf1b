package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/samples"
)

// Unwind reads a sample's callers from its stack copy and link register, as far as they go, and
// goes on with the sampler's chain from there. docs/unwinding.md shows it on an example.
func (m *Mender) Unwind(frames []*samples.Frame, s *samples.Sample, view *codeindex.View, j Journal) []*samples.Frame {
	leaf := firstUserFrame(frames)
	if leaf < 0 || len(s.StackBytes) == 0 && s.Has&samples.HasLR == 0 {
		return frames
	}
	frames, mark := splitMark(frames)
	callers := frames[leaf+1:]
	if slices.ContainsFunc(callers, func(f *samples.Frame) bool { return !isChained(f) }) {
		return withMark(frames, mark) // unwound already, or by a sampler that needs no frame pointers
	}
	var buffer [128]*samples.Frame // as the walk overwrites the callers
	w := walk{Mender: m, cursor: newCursor(m.code.Arch, s, frames[leaf].Address), view: view, journal: j}
	rest := chain{frames: append(buffer[:0], callers...), record: w.fp}
	frames, stop := w.run(frames[:leaf+1], &rest)
	if w.found {
		j.Count("found callers that the sampler had not")
	}
	if j.Explaining() {
		j.Explain("the walk ends at %#x: %s", w.pc.Raw, w.describe(stop, frames[len(frames)-1]))
	}
	return w.finish(frames, &rest, stop, ending{mark: mark, hadChain: len(callers) > 0})
}

func withMark(frames []*samples.Frame, mark *samples.Frame) []*samples.Frame {
	if mark == nil {
		return frames
	}
	return append(frames, mark)
}

// walk is the unwinding of one sample.
type walk struct {
	*Mender
	cursor
	view    *codeindex.View
	journal Journal
	// found is set once there is a caller that the sampler lacks. Those that are pastStart, in the
	// code that starts the thread, do not count.
	found, pastStart bool
}

// stepOut is a step from a frame to its caller, and how sure it is.
type stepOut struct {
	caller *samples.Frame
	proof  proof
}

type proof uint8

const (
	// proved by an unwind rule, or by what the stack holds.
	proved proof = iota
	// assumed that the frame has a record, as a frame-pointer walk does.
	assumed
	// doubted, as the stack shows a return address that the record does not.
	doubted
)

// run appends callers to frames, whose last is the cursor's, until something stops it.
func (w *walk) run(frames []*samples.Frame, rest *chain) ([]*samples.Frame, obstacle) {
	// Signal frames may move sp anywhere, but each frame takes a slot or a register.
	for range len(w.sample.StackBytes)/wordSize + 2 {
		last := len(frames) - 1
		callee := frames[last]
		next, stop := w.next(callee, rest)
		if stop != noObstacle {
			return frames, stop
		}
		if w.isReplacement(callee, next.caller) {
			next = w.passFirstVersion(next, rest)
		}
		switch next.proof {
		case proved:
			frames[last] = w.checked(callee)
		case assumed:
			if !isChained(next.caller) { // a link of the sampler's is left to the rules for chains
				frames[last] = w.unchecked(callee, w.whyUnreadable(callee))
			}
		case doubted:
			frames = append(frames, w.placeholder(samples.MissingCaller, w.whyDoubted(callee)))
		}
		frames = append(frames, next.caller)
	}
	return frames, noProgress
}

func (w *walk) whyDoubted(callee *samples.Frame) samples.Doubt {
	if w.code.Site(callee).State.Known() {
		return samples.HiddenCaller
	}
	return w.whyUnreadable(callee)
}

// next makes one step. Where it cannot, the cursor stays where it was.
func (w *walk) next(callee *samples.Frame, rest *chain) (stepOut, obstacle) {
	site := w.code.Site(callee)
	state := &site.State
	w.pastStart = w.pastStart || w.role(callee) != noRole || state.FP != framestate.FPOwn && w.looksLikeStart(callee)
	stop := noState
	if state.Known() {
		if state.CFA.Base == framestate.FP && !w.fp.known && len(w.sample.StackBytes) > 0 && !rest.goesOnFrom(&w.cursor) {
			state = w.withoutFP(callee, site)
		}
		var caller *samples.Frame
		caller, stop = w.follow(state, rest)
		switch {
		case stop == noObstacle && isChained(caller) && w.isNoReturnAddress(caller):
			return stepOut{caller, assumed}, stop // an odd record, beyond which the chain may go on
		case stop == noObstacle:
			if w.samplerHasAdded(site.Function, caller, rest) {
				rest.frames = rest.frames[1:]
			}
			return stepOut{caller, proved}, stop
		case !stop.blamesRule():
			return stepOut{}, stop
		}
	}
	if w.pastStart && !w.hasRecord(callee) && w.looksLikeStart(callee) {
		return stepOut{}, outermost
	}
	if inferred, how := w.infer(callee, site, rest); inferred.Known() {
		if caller, obstacle := w.follow(&inferred, rest); obstacle == noObstacle {
			return stepOut{caller, how}, noObstacle
		}
	}
	return stepOut{}, stop
}

// follow applies a frame state, and returns the caller. That is the sampler's own frame if it came
// by the same record.
func (w *walk) follow(state *framestate.State, rest *chain) (*samples.Frame, obstacle) {
	before := w.cursor
	chained := state.FP == framestate.FPOwn && rest.goesOnFrom(&before)
	slot, stop := w.step(state)
	switch {
	case stop != noObstacle:
		return nil, stop
	case chained:
		caller := rest.frames[0]
		rest.frames, rest.record, rest.suspect = rest.frames[1:], w.fp, false
		return caller, noObstacle
	}
	caller := w.view.Frame(w.pc, samples.Unwound)
	if w.isNoReturnAddress(caller) {
		w.cursor = before
		return nil, returnToJunk
	}
	if w.journal.Explaining() {
		w.explain(before.pc, state, slot)
	}
	w.found = w.found || !w.pastStart
	if state.FP != framestate.FPCallers && !state.Signal {
		rest.suspect = rest.suspect || state.FP == framestate.FPAnything && rest.meets(&before)
		rest.lost = rest.lost || !rest.record.known
	}
	rest.follow(&w.cursor)
	return caller, noObstacle
}

// isNoReturnAddress reports whether a caller is shown to be junk. VMs push return addresses without
// a call, so theirs need only lie in code.
func (w *walk) isNoReturnAddress(caller *samples.Frame) bool {
	if liesInNoCode(caller, w.view) {
		return true
	}
	return w.code.Site(caller).FollowsNoCall && w.isLiveNative(caller) && w.role(caller) != plantedStart
}

// samplerHasAdded reports whether the sampler has itself added the caller of a function with no frame
// record. A return address can really come twice only if its call may lead back to the caller.
func (w *walk) samplerHasAdded(callee *function, caller *samples.Frame, rest *chain) bool {
	if isChained(caller) || !rest.goesOnFrom(&w.cursor) || rest.frames[0].Address != caller.Address {
		return false
	}
	before := w.callBefore(caller)
	if callee == nil || !before.found || before.Kind != framestate.Direct || before.Target != callee.Start() {
		return false
	}
	if !slices.Contains(w.calleesBefore(caller), callee) || !callee.Jumps().IsEmpty() {
		return false
	}
	return w.hasRecord(caller) && w.code.Site(caller).Function != callee
}

func (w *walk) explain(callee samples.Address, state *framestate.State, slot word) {
	if slot.known {
		w.journal.Explain("at %#x (%v), the slot at sp+%d holds %#x", callee.Raw, *state, slot.value-w.sample.SP, w.pc.Raw)
	} else {
		w.journal.Explain("at %#x (%v), %v holds %#x", callee.Raw, *state, state.Return, w.pc.Raw)
	}
}
