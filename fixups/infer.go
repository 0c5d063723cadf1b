package fixups

import (
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/samples"
)

// infer works out a frame's state from the stack copy, where the code gives none or a false one.
// The state is not known if the stack does not show it either.
func (w *walk) infer(f *samples.Frame, site *program.Site, rest *chain) (framestate.State, proof) {
	region := w.code.RegionOf(f)
	if len(w.sample.StackBytes) == 0 || !w.sp.known || region == nil || f.Stale || !w.code.CanWalk(region) {
		return framestate.State{}, proved
	}
	if w.arch == samples.AMD64 {
		if state, ok := w.byReturnAddress(f, site.Function, region); ok {
			return state, proved
		}
	}
	if site.State.Known() && !program.IsGenerated(region) {
		return framestate.State{}, proved // the code says that fp is of no use
	}
	return w.byFrameRecord(f, region, rest)
}

// byReturnAddress looks for the return address itself.
func (w *walk) byReturnAddress(f *samples.Frame, in *function, region *codeindex.Region) (framestate.State, bool) {
	code, isExact := region.Code, f.Address.Kind == samples.Exact
	switch {
	case in != nil:
		offset, found := w.findCallTo(in)
		return framestate.ReturnAt(offset, framestate.FPAnything), found
	case code == nil:
	case isExact && f.Address.Raw == code.Start && code.Kind != codeindex.Trampoline:
		// Nothing has run yet, unless it is code that takes over a frame.
		return framestate.ReturnAt(0, framestate.FPCallers), w.holdsCode(w.sp.value)
	case code.Size <= maxTrampolineSize && w.fp != w.sp:
		// CPython gives each function a trampoline that only aligns the stack and calls.
		offset := int32(^w.sp.value & wordSize)
		return framestate.ReturnAt(offset, framestate.FPCallers), w.followsCall(w.sp.value+uint64(offset)) != nil
	}
	return framestate.State{}, false
}

const maxTrampolineSize = 32

// maxSearch is how far above sp a frame's return address is looked for.
const maxSearch = 4096

// findCallTo returns the offset from sp of the word that follows a call to a function. Earlier calls
// leave such words behind in frames that have not overwritten them, so all must name the same call.
func (w *walk) findCallTo(callee *function) (offset int32, found bool) {
	var first *samples.Frame
	for at := int32(0); at < maxSearch && w.load(word{w.sp.value + uint64(at), true}).known; at += wordSize {
		caller := w.followsCall(w.sp.value + uint64(at))
		switch {
		case caller == nil || caller == first || !w.callLeadsTo(caller, callee):
		case first != nil:
			return 0, false
		default:
			first, offset = caller, at
		}
	}
	return offset, first != nil
}

// callLeadsTo reports whether the call before a return address names a function, or one that goes
// on to it with no frame of its own.
func (w *walk) callLeadsTo(caller *samples.Frame, callee *function) bool {
	const maxJumps = 3
	return program.Enters(w.calleesBefore(caller), callee, maxJumps)
}

// byFrameRecord takes fp to point at the frame's own record, as a frame-pointer walk does. The
// frame's return address lies somewhere above sp. If the record's is the first address of code
// there, it must be that one.
func (w *walk) byFrameRecord(f *samples.Frame, region *codeindex.Region, rest *chain) (framestate.State, proof) {
	record, isLeaf := framestate.InFrameRecord(w.arch), f.Address.Kind == samples.Exact
	if isLeaf && w.hasNoFrameYet(region) {
		return framestate.ReturnAt(0, framestate.FPCallers), assumed
	}
	if !w.fp.known || w.fp.value < w.sp.value || !w.holdsCode(w.fp.value+wordSize) {
		return framestate.State{}, proved
	}
	switch {
	case isLeaf && w.arch == samples.ARM64 && w.lrNamesOtherCaller(region):
		return record, doubted
	case !w.holdsCodeBelow(w.fp.value):
		return record, proved
	case !program.IsGenerated(region) && !rest.goesOnFrom(&w.cursor):
		return framestate.State{}, proved // a compiler's code may well have no records
	case isLeaf && w.arch == samples.AMD64 && program.IsGenerated(region) && w.mayLackRecord(f, region):
		return record, doubted
	}
	return record, assumed
}

// mayLackRecord reports whether an address of code near the top of the stack may be a leaf's return
// address. That is so in a prologue, an epilogue or a function with no frame. Anywhere else, an earlier
// call has left it there.
func (w *walk) mayLackRecord(leaf *samples.Frame, region *codeindex.Region) bool {
	const mostPushed = 4 * wordSize // before fp is set
	if !w.holdsCodeBelow(min(w.fp.value, w.sp.value+mostPushed)) {
		return false
	}
	if region.Code == nil || !w.code.KeepsStackAligned(region) {
		return true
	}
	// [walk.hasNoFrameYet] has dealt with all but the middle of a prologue. There, fp is the caller's,
	// and lies beyond the return address and the caller's own frame.
	const longestPrologue, smallestFrame = 80, 2 * wordSize
	return leaf.Address.Raw-region.Code.Start < longestPrologue && w.fp.value-w.sp.value > smallestFrame
}

// hasNoFrameYet reports whether the return address of a leaf in generated code is on top of the stack.
// C, HotSpot and .NET make their calls with sp at a multiple of 16, and keep it so within a frame.
func (w *walk) hasNoFrameYet(region *codeindex.Region) bool {
	if w.arch != samples.AMD64 || !program.IsGenerated(region) || w.sp.value%(2*wordSize) != wordSize || !w.holdsCode(w.sp.value) {
		return false
	}
	return region.Code == nil && w.isLiveNative(w.frameIn(w.sp.value)) || w.code.KeepsStackAligned(region)
}

// passFirstVersion makes one more step after one from .NET's on-stack replacement to the version that
// it replaced. The replacement's record repeats the saved fp of that version's record, so a walk by fp
// would skip the function that called them. That record is found on the stack by the same saved fp.
func (w *walk) passFirstVersion(first stepOut, rest *chain) stepOut {
	before, how := w.cursor, doubted
	for slot := w.sp.value; slot < w.fp.value && how == doubted && w.load(word{slot, true}).known; slot += wordSize {
		if w.load(word{slot, true}) == w.fp && w.holdsCode(slot+wordSize) {
			w.fp.value, how = slot, first.proof
		}
	}
	record := framestate.InFrameRecord(w.arch)
	caller, stop := w.follow(&record, rest)
	if stop != noObstacle {
		w.cursor = before
		return first
	}
	return stepOut{caller, how}
}

// lrNamesOtherCaller reports whether lr is neither the return address in the record, nor left over
// from a call that the leaf made itself.
func (w *walk) lrNamesOtherCaller(leaf *codeindex.Region) bool {
	if !w.lr.known || w.lr == w.load(word{w.fp.value + wordSize, true}) {
		return false
	}
	region := w.code.RegionOf(w.view.Frame(samples.Address{Raw: w.lr.value}, samples.Unwound))
	return region != nil && region != leaf
}

// withoutFP returns the state to go by where a frame's own needs fp, which is not known.
func (w *walk) withoutFP(f *samples.Frame, site *program.Site) *framestate.State {
	if site.Function != nil {
		if bySP := site.Function.StateBySP(w.code.PointOf(f).Address); bySP.Known() {
			return &bySP
		}
	}
	w.recoverFP(site.Function)
	return &site.State
}

// recoverFP finds the fp of a function that needs it, after a callee whose frame was not understood.
// That callee has saved it or left it alone, and it points at a record whose call may lead here.
func (w *walk) recoverFP(in *function) {
	if w.arch != samples.AMD64 || !w.sp.known {
		return
	}
	consider := func(fp word) {
		if !fp.known || fp.value < w.sp.value || w.fp.known && fp.value >= w.fp.value {
			return
		}
		caller := w.followsCall(fp.value + wordSize)
		if caller != nil && (w.callBefore(caller).Kind == framestate.Indirect || in != nil && w.callLeadsTo(caller, in)) {
			w.fp = fp
		}
	}
	consider(w.lastKnownFP)
	for at := w.sp.value - wordSize; at >= w.sample.SP && w.sp.value-at <= maxSearch; at -= wordSize {
		consider(w.load(word{at, true}))
	}
}

// holdsCode reports whether a slot of the copy holds an address in code that may be a return address.
func (w *walk) holdsCode(slot uint64) bool {
	// Most words are small numbers or point into the stack, and need no look-up.
	const lowestCode, stackReach = 4096, 1 << 12
	value := w.load(word{slot, true}).value
	return value >= lowestCode && value-w.sp.value > stackReach && w.view.HasCodeAt(value) && !w.isNoReturnAddress(w.frameIn(slot))
}

func (w *walk) frameIn(slot uint64) *samples.Frame {
	return w.view.Frame(samples.Address{Raw: w.load(word{slot, true}).value}, samples.Unwound)
}

// holdsCodeBelow reports whether any slot from sp up to an address does.
func (w *walk) holdsCodeBelow(end uint64) bool {
	for slot := w.sp.value; slot < end; slot += wordSize {
		if w.holdsCode(slot) {
			return true
		}
	}
	return false
}

// followsCall returns the frame for the word in a slot, if the code shows a call before it.
func (w *walk) followsCall(slot uint64) *samples.Frame {
	if !w.holdsCode(slot) {
		return nil
	}
	caller := w.frameIn(slot)
	if !w.callBefore(caller).found {
		return nil
	}
	return caller
}
