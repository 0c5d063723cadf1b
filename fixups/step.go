package fixups

import (
	"encoding/binary"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/samples"
)

const wordSize = 8

// word is a value that may not be known.
type word struct {
	value uint64
	known bool
}

// cursor is one frame's registers, and the stack copy that they point into.
type cursor struct {
	arch   samples.Arch
	sample *samples.Sample

	pc         samples.Address
	sp, fp, lr word
	// lastKnownFP is fp as it was before a frame lost track of it.
	lastKnownFP word
	// preserved goes with [framestate.Preserved].
	preserved [11]word
	// innermost is set while all the sample's registers still count.
	innermost bool
}

func newCursor(arch samples.Arch, s *samples.Sample, pc samples.Address) cursor {
	c := cursor{
		arch: arch, sample: s, pc: pc, innermost: true,
		sp: word{s.SP, s.Has&samples.HasSP != 0},
		fp: word{s.FP, s.Has&samples.HasFP != 0},
		lr: word{s.LR, s.Has&samples.HasLR != 0},
	}
	for i, r := range framestate.Preserved(arch) {
		c.preserved[i] = c.register(r)
	}
	return c
}

func (c *cursor) register(r framestate.Register) (w word) {
	switch {
	case r == framestate.SP:
		return c.sp
	case r == framestate.FP:
		return c.fp
	case r == framestate.LR:
		return c.lr
	case c.innermost:
		w.value, w.known = c.sample.Registers.Get(int(r))
		return w
	}
	for i, preserved := range framestate.Preserved(c.arch) {
		if preserved == r {
			return c.preserved[i]
		}
	}
	return w
}

// load reads a slot of the stack copy.
func (c *cursor) load(address word) word {
	stack, offset := c.sample.StackBytes, address.value-c.sample.SP
	if !address.known || c.sample.Has&samples.HasSP == 0 || offset >= uint64(len(stack)) || len(stack[offset:]) < wordSize {
		return word{}
	}
	return word{binary.LittleEndian.Uint64(stack[offset:]), true}
}

// operand returns the sum in a rule: the value itself, or the address of its slot.
func (c *cursor) operand(rule framestate.Rule, cfa word) word {
	base := cfa
	if rule.Base != framestate.CFA {
		base = c.register(rule.Base)
	}
	return word{base.value + uint64(rule.Offset), base.known}
}

func (c *cursor) evaluate(rule framestate.Rule, cfa word) word {
	switch rule.Kind {
	case framestate.Value:
		return c.operand(rule, cfa)
	case framestate.Saved:
		loaded := c.load(c.operand(rule, cfa))
		return word{loaded.value + uint64(rule.Addend), loaded.known}
	}
	return word{}
}

// obstacle is why a step could not be made.
type obstacle uint8

const (
	noObstacle obstacle = iota
	outermost
	noState
	noRegister
	badFP
	otherStack
	endOfCopy
	noProgress
	returnToJunk
)

// blamesRule reports whether the obstacle suggests that the frame is not as its state says.
func (o obstacle) blamesRule() bool { return o != outermost && o != endOfCopy }

// step moves the cursor to the caller, given the state at its pc. The new pc is a raw return
// address, or exact below a signal frame. Slot is where that was read, if it was on the stack.
func (c *cursor) step(state *framestate.State) (slot word, _ obstacle) {
	// Both ABIs end the chain of frame records with a saved fp of zero.
	if state.Return.Kind == framestate.Undefined || state.CFA.Base == framestate.FP && c.fp == (word{0, true}) && !c.innermost {
		return slot, outermost
	}
	if state.CFA.Base == framestate.FP && c.fp.known {
		switch {
		case c.fp.value%wordSize != 0:
			return slot, badFP
		case c.fp.value < c.sp.value:
			return slot, otherStack
		}
	}
	cfa := c.evaluate(state.CFA, word{})
	pc := c.evaluate(state.Return, cfa)
	if state.Return.Kind == framestate.Saved {
		slot = c.operand(state.Return, cfa)
	}
	if state.Signed {
		pc.value &= 1<<48 - 1
	}
	switch {
	case !cfa.known && state.CFA.Kind == framestate.Saved && c.operand(state.CFA, word{}).value < c.sp.value:
		return slot, noRegister // it is kept in the red zone, below the copy
	case !pc.known && (slot.known || state.CFA.Kind == framestate.Saved):
		return slot, endOfCopy
	case !pc.known:
		return slot, noRegister
	case pc.value == 0:
		return slot, outermost
	case cfa.known && !state.Signal && (cfa.value < c.sp.value || cfa.value == c.sp.value && pc.value == c.pc.Raw):
		return slot, noProgress
	}
	c.restore(state, cfa)
	c.pc = samples.Address{Raw: pc.value, Kind: samples.Return}
	if state.Signal {
		c.pc.Kind = samples.Exact
	}
	return slot, noObstacle
}

// restore gives the registers the values that they had in the caller.
func (c *cursor) restore(state *framestate.State, cfa word) {
	fp, lr, preserved := c.evaluate(state.CallerFP, cfa), word{}, c.preserved
	for i, r := range framestate.Preserved(c.arch) {
		switch rule := state.Caller(i, r); {
		case r == framestate.LR:
			if state.Signal { // any call overwrites it
				lr = c.evaluate(rule, cfa)
			}
		case rule.Kind == framestate.Value && rule.Base == r:
		case rule.Kind == framestate.Saved && c.operand(rule, cfa).value < c.sp.value:
			// An epilogue has popped it, which call frame information need not say.
		default:
			preserved[i] = c.evaluate(rule, cfa)
		}
	}
	if c.fp.known {
		c.lastKnownFP = c.fp
	}
	c.sp, c.fp, c.lr, c.preserved, c.innermost = cfa, fp, lr, preserved, false
}
