package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/samples"
)

// Unwind reads a sample's callers from its stack copy and link register, as far as they go, and
// goes on with the sampler's chain if the two meet.
func (m *Mender) Unwind(frames []*samples.Frame, arch samples.Arch, s *samples.Sample, view *codeindex.View, j Journal) []*samples.Frame {
	leaf := firstUserFrame(frames)
	if leaf < 0 || len(s.StackBytes) == 0 && s.Has&samples.HasLR == 0 {
		return frames
	}
	uncut, cut := m.withoutMark(frames)
	if slices.ContainsFunc(uncut[leaf+1:], func(f *samples.Frame) bool { return !isChained(f) }) {
		return frames // unwound already, or by a sampler that needs no frame pointers
	}
	var buffer [128]*samples.Frame
	w := walk{Mender: m, cursor: newCursor(arch, s, frames[leaf].Address), view: view, journal: j}
	rest := chain{frames: append(buffer[:0], uncut[leaf+1:]...), record: w.fp}
	onlyWalk := len(rest.frames) == 0
	frames, stop := w.run(frames[:leaf+1], &rest)
	if w.found {
		j.Count("found callers that the sampler had not")
	}
	if j.Explaining() {
		j.Explain("the walk ends at %#x: %s", w.pc.Raw, stop)
	}

	last := &m.code.Site(frames[len(frames)-1]).State
	// With no chain left, the walk stops short if it was all there is, or the last frame has a
	// caller. Where a frame record holds that, only a stack copy shows that the chain missed it.
	short := len(s.StackBytes) > 0 && (onlyWalk || last.Known()) || w.found && hidesCaller(last)
	// The sampler came to the same record, and could read it where we cannot.
	endsTogether := stop == endOfCopy && !onlyWalk && len(rest.frames) == 0 && last.FP == framestate.FPOwn && rest.meets(&w.cursor)
	switch {
	case stop == outermost, endsTogether && !cut:
		return frames
	case len(rest.frames) > 0 && rest.meets(&w.cursor):
		if !last.Known() {
			j.Decline("left to the sampler's chain: " + string(stop))
		}
		if frames = append(frames, rest.frames...); cut {
			frames = append(frames, m.truncated)
		}
	case cut || len(rest.frames) > 0 || short:
		var marked bool
		if frames, marked = m.endShort(frames); marked {
			j.Decline("stopped short: " + string(stop))
		}
	}
	return frames
}

// isChained reports whether a frame is a return address that a frame-pointer walk has found.
func isChained(f *samples.Frame) bool {
	return f.Origin == samples.Sampled && f.Address.Mode == samples.User &&
		(f.Address.Kind == samples.Return || f.Address.Kind == samples.Planted)
}

// chain is what the walk has not passed yet of the sampler's chain.
type chain struct {
	frames []*samples.Frame
	// record is the frame record in which the sampler found frames[0].
	record word
	// lost is set once that record cannot be told.
	lost bool
}

// meets reports whether a frame-pointer walk from the cursor would yield the chain. In a sample
// with no fp, that is so for as long as no frame changes fp.
func (ch *chain) meets(c *cursor) bool { return !ch.lost && ch.record == c.fp }

// follow drops the frames whose records the cursor has left behind.
func (ch *chain) follow(c *cursor) {
	for !ch.lost && !ch.meets(c) && len(ch.frames) > 0 && ch.record.value < c.sp.value {
		ch.frames, ch.record = ch.frames[1:], c.load(ch.record)
		ch.lost = !ch.record.known
	}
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

// run appends callers to frames, whose last is the cursor's, until something stops it.
func (w *walk) run(frames []*samples.Frame, rest *chain) ([]*samples.Frame, obstacle) {
	// Signal frames may move sp anywhere, but each frame takes a slot or a register.
	for range len(w.sample.StackBytes)/wordSize + 2 {
		f := frames[len(frames)-1]
		site := w.code.Site(f)
		if !site.State.Known() {
			return frames, obstacle(whyUnknown(site))
		}
		w.pastStart = w.pastStart || w.role(f) != noRole || site.State.FP != framestate.FPOwn && w.looksLikeStart(f)
		caller, stop := w.caller(&site.State, rest)
		if stop != "" {
			return frames, stop
		}
		if w.isInChain(site.Function, caller, rest) {
			rest.frames = rest.frames[1:]
		}
		frames = append(frames, caller)
	}
	return frames, noProgress
}

// isInChain reports whether the sampler has itself added the caller of a function with no frame
// record. A return address can really come twice only if its call may lead back to the caller.
func (w *walk) isInChain(callee *function, caller *samples.Frame, rest *chain) bool {
	if len(rest.frames) == 0 || rest.frames[0].Address != caller.Address || isChained(caller) || !rest.meets(&w.cursor) {
		return false
	}
	before := w.callBefore(caller)
	if callee == nil || !before.found || before.Kind != framestate.Direct || before.Target != callee.Start() {
		return false
	}
	for call := range callee.Calls() {
		if call.Tail {
			return false
		}
	}
	return w.hasRecord(caller) && w.code.Site(caller).Function != callee
}

// caller makes one step. Where it cannot, the cursor stays where it was.
func (w *walk) caller(state *framestate.State, rest *chain) (*samples.Frame, obstacle) {
	before := w.cursor
	chained := state.FP == framestate.FPOwn && rest.meets(&before) && len(rest.frames) > 0
	slot, stop := w.step(state)
	switch {
	case stop != "":
		return nil, stop
	case chained:
		caller := rest.frames[0]
		rest.frames, rest.record = rest.frames[1:], w.fp
		return caller, ""
	}
	caller := w.view.Frame(w.pc, samples.Unwound)
	if liesInNoCode(caller, w.view) {
		w.cursor = before
		return nil, returnToJunk
	}
	if w.journal.Explaining() {
		w.explain(before.pc, state, slot)
	}
	w.found = w.found || !w.pastStart
	rest.lost = rest.lost || state.FP != framestate.FPCallers && !w.fp.known
	rest.follow(&w.cursor)
	return caller, ""
}

func (w *walk) explain(callee samples.Address, state *framestate.State, slot word) {
	if slot.known {
		w.journal.Explain("at %#x (%v), the slot at sp+%d holds %#x", callee.Raw, *state, slot.value-w.sample.SP, w.pc.Raw)
	} else {
		w.journal.Explain("at %#x (%v), %v holds %#x", callee.Raw, *state, state.Return, w.pc.Raw)
	}
}
