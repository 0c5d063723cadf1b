package perfdata

import (
	"math/bits"

	"github.com/stackmend/stackmend/samples"
)

// registerNumbers gives perf's numbers for the registers of an architecture.
type registerNumbers struct {
	pc, sp, fp, lr uint8
	// general is indexed by DWARF number.
	general []uint8
}

// none is the number of a register that no sample has.
const none = 64

var (
	amd64Registers = registerNumbers{
		pc: 8, sp: 7, fp: 6, lr: none,
		general: []uint8{0, 3, 2, 1, 4, 5, none, none, 16, 17, 18, 19, 20, 21, 22, 23},
	}
	arm64Registers = registerNumbers{
		pc: 32, sp: 31, fp: 29, lr: 30,
		general: []uint8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28},
	}
)

func registersOf(arch samples.Arch) *registerNumbers {
	switch arch {
	case samples.AMD64:
		return &amd64Registers
	case samples.ARM64:
		return &arm64Registers
	}
	return nil
}

// RegisterMask returns the sample_regs_user that selects all registers which unwinding may need.
// It is 0 for an architecture whose stacks are not unwound.
func RegisterMask(arch samples.Arch) (mask uint64) {
	if r := registersOf(arch); r != nil {
		for _, n := range append([]uint8{r.pc, r.sp, r.fp, r.lr}, r.general...) {
			mask |= 1 << n
		}
	}
	return mask
}

// archOfRegisters tells the architecture by the set that perf asks for in DWARF mode.
func archOfRegisters(mask uint64) samples.Arch {
	const arm64VG = 1 << 46
	switch mask &^ arm64VG {
	case 0xff0fff:
		return samples.AMD64
	case 1<<33 - 1:
		return samples.ARM64
	}
	return ""
}

// register returns a user register by perf's number.
func (d *decoder) register(n uint8) (value uint64, ok bool) {
	mask := d.raw.attr.userRegisters
	if mask>>n&1 == 0 {
		return 0, false
	}
	return d.order.U64(d.raw.registers[8*bits.OnesCount64(mask&(1<<n-1)):]), true
}

func (d *decoder) userPC() (pc uint64, ok bool) {
	if d.raw.abi == abiNone || d.registers == nil {
		return 0, false
	}
	return d.register(d.registers.pc)
}

// readUserState fills in the registers and the stack copy, if they are of a kind that can be
// unwound.
func (d *decoder) readUserState() {
	s, numbers := &d.sample, d.registers
	s.SP, s.FP, s.LR, s.StackBytes = 0, 0, 0, nil
	s.Registers = samples.Registers{Values: s.Registers.Values[:0]}
	if d.raw.abi != abi64 || numbers == nil {
		return
	}
	if sp, ok := d.register(numbers.sp); ok {
		s.SP, s.StackBytes = sp, d.raw.stack
		s.Has |= samples.HasSP
	}
	if fp, ok := d.register(numbers.fp); ok {
		s.FP = fp
		s.Has |= samples.HasFP
	}
	if lr, ok := d.register(numbers.lr); ok {
		s.LR = lr
		s.Has |= samples.HasLR
	}
	for dwarf, n := range numbers.general {
		if value, ok := d.register(n); ok {
			s.Registers.Mask |= 1 << dwarf
			s.Registers.Values = append(s.Registers.Values, value)
		}
	}
}
