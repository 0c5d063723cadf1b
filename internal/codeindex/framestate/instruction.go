package framestate

import (
	"encoding/binary"
	"slices"

	"github.com/stackmend/stackmend/samples"
)

// instruction is what the analysis needs of a machine instruction, on either architecture.
type instruction struct {
	address uint64
	// operand is the address or constant that the instruction names: the target of a direct
	// transfer, the slot of an indirect one, or what a step's base of [absolute] stands for.
	operand uint64
	steps   [3]step
	// clobbers are the registers that get values of no interest.
	clobbers registerSet
	length   uint8
	flow     flow
	// kind says how a call or jump finds its target, and through names the register that holds
	// it, if one does.
	kind    CallKind
	through register
	// fromTable and entry are those of a [Call].
	fromTable bool
	entry     uint8
	// addressesByFP is set if fp is the base of a memory operand.
	addressesByFP bool
}

// flow is where control goes after an instruction.
type flow uint8

const (
	flowNext flow = iota
	flowPadding
	flowCall
	flowBranch
	flowJump
	// flowSwitch is an indirect jump that is known to stay in the function.
	flowSwitch
	flowReturn
	flowTrap
	// flowInvalid is data, such as the tables that V8 puts after its code.
	flowInvalid
)

func (f flow) fallsThrough() bool {
	return f <= flowBranch
}

// register is the number of a general register in the machine's encoding.
type register uint8

const (
	noRegister register = 0xff
	// absolute, as a base, stands for the instruction's operand.
	absolute register = 0xfe
)

type registerSet uint32

// set returns the set of r alone, which is empty unless r is a real register.
func (r register) set() registerSet {
	return 1 << r
}

// step is one of an instruction's effects on registers and the stack.
type step struct {
	action    action
	reg, base register
	// index is the second operand of a sum or difference.
	index  register
	offset int32
}

type action uint8

const (
	_            action = iota
	move                // reg = base + offset
	load                // reg = [base + offset]
	store               // [base + offset] = reg
	sum                 // reg = base + index, which may be scaled
	difference          // reg = base - index
	sign                // the return address gets an authentication code
	authenticate        // and loses it
)

func (in *instruction) add(s step) {
	for i := range in.steps {
		if in.steps[i].action == 0 {
			in.steps[i] = s
			return
		}
	}
}

func (in *instruction) do(a action, reg, base register, offset int32) {
	in.add(step{action: a, reg: reg, base: base, offset: offset})
}

func (in *instruction) transfer(f flow, kind CallKind, operand uint64) {
	in.flow, in.kind, in.operand = f, kind, operand
}

func (in *instruction) end() uint64 {
	return in.address + uint64(in.length)
}

// jumpsDirectly reports whether the instruction may jump to its operand.
func (in *instruction) jumpsDirectly() bool {
	return in.kind == Direct && (in.flow == flowJump || in.flow == flowBranch)
}

// machine describes an architecture, and the convention by which some code uses it.
type machine struct {
	// decode fills in the instruction that code, which is not empty, starts with.
	decode func(in *instruction, code []byte)
	sp, fp register
	// lr is noRegister where a call pushes the return address.
	lr register
	// name gives a register's name in a [Rule].
	name func(register) Register
}

// machineOf returns nil for an architecture that is not understood.
func machineOf(arch samples.Arch) *machine {
	switch arch {
	case samples.AMD64:
		return &amd64
	case samples.ARM64:
		return &arm64
	}
	return nil
}

// listing is a run of adjacent instructions.
type listing []instruction

// sweep appends all instructions in code.
func (m *machine) sweep(l listing, code []byte, start uint64) listing {
	const shortAverage = 3 // bytes in an instruction
	size := uint64(len(code))
	l = slices.Grow(l, len(code)/shortAverage)
	for address := start; len(code) > 0; {
		l = append(l, instruction{})
		in := &l[len(l)-1]
		in.address, in.through = address, noRegister
		if address%8 == 0 && len(code) >= 8 && binary.LittleEndian.Uint64(code)-start < size {
			// V8 has jump tables amid its code. Read as instructions, they would blur where it resumes.
			in.length, in.flow = 8, flowInvalid
		} else {
			m.decode(in, code)
		}
		code, address = code[in.length:], in.end()
	}
	return l
}

// lookBehind is how far apart a register's definition and its use may be.
const lookBehind = 8

// definition returns the step that last set r before the listing's end, and the index of its
// instruction. The step is zero if straight-line code does not show it.
func (l listing) definition(r register) (step, int) {
	for i := len(l) - 1; i >= max(0, len(l)-lookBehind); i-- {
		in := &l[i]
		if in.flow > flowPadding || in.clobbers&r.set() != 0 {
			break
		}
		for j := len(in.steps) - 1; j >= 0; j-- {
			if s := in.steps[j]; s.action != 0 && s.action != store && s.reg == r {
				return s, i
			}
		}
	}
	return step{}, 0
}

// constant returns the value of base+offset in a step of the listing's last instruction.
func (l listing) constant(s step) (uint64, bool) {
	last := len(l) - 1
	if s.base == absolute {
		return l[last].operand, true
	}
	before, i := l[:last].definition(s.base)
	if before.action != move {
		return 0, false
	}
	value, ok := l[:i+1].constant(before)
	return value + uint64(s.offset), ok
}

// resolve rewrites the listing's last instruction with what those before it put in its
// registers. No jump may lead into the listing after its first instruction.
func (l listing) resolve(m *machine) {
	last := len(l) - 1
	in := &l[last]
	if s := &in.steps[0]; s.reg == m.sp && (s.action == sum || s.action == difference) {
		if value, ok := l.constant(step{base: s.index}); ok && value < maxFrameSize {
			s.offset = int32(value)
			if s.action == difference {
				s.offset = -s.offset
			}
			s.action = move
		}
	}
	if in.through == noRegister || in.flow == flowReturn {
		return
	}
	s, i := l[:last].definition(in.through)
	switch s.action {
	case move, load:
		if value, ok := l[:i+1].constant(s); ok {
			in.kind, in.operand = Direct, value
			if s.action == load {
				in.kind = ThroughSlot
			}
		} else if s.action == load {
			in.readsCalleeAt(m.sp.set()|m.fp.set(), s.base, s.offset)
		}
	case sum:
		// A table's entry is added to its base. Pointers to functions come whole.
		if in.flow == flowJump {
			in.flow = flowSwitch
		}
	}
}

// signExtend takes the low bits of an operand for a signed number.
func signExtend(value uint64, bits uint) int64 {
	return int64(value<<(64-bits)) >> (64 - bits)
}
