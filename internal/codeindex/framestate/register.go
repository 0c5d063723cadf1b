package framestate

import (
	"fmt"

	"github.com/stackmend/stackmend/samples"
)

// Register is one of the constants below or, for any other register, its DWARF number as in
// [samples.Registers].
type Register uint8

// The registers that have a role, under the same name on both architectures.
const (
	SP Register = 0x80 + iota
	FP
	LR
	// CFA stands for the result of [State.CFA] in the state's other rules.
	CFA
)

func (r Register) String() string {
	if r >= SP && r <= CFA {
		return [...]string{"sp", "fp", "lr", "cfa"}[r-SP]
	}
	return fmt.Sprintf("r%d", uint8(r))
}

// DWARF's numbers for the registers that have a role.
const (
	amd64FPColumn = 6
	amd64SPColumn = 7
	amd64PCColumn = 16
	arm64FP       = 29
	arm64LR       = 30
	arm64SP       = 31
	arm64PCColumn = 32
)

func dwarfNumber(arch samples.Arch, r Register) uint64 {
	switch {
	case r < SP:
		return uint64(r)
	case arch == samples.ARM64:
		return [...]uint64{arm64SP, arm64FP, arm64LR}[r-SP]
	}
	return [...]uint64{amd64SPColumn, amd64FPColumn}[r-SP]
}

// registerRule returns the rule for a general register, given by DWARF number, plus an offset.
func registerRule(arch samples.Arch, n uint64, offset int64) Rule {
	switch {
	case n == dwarfNumber(arch, SP):
		return newRule(Value, SP, offset)
	case n == dwarfNumber(arch, FP):
		return newRule(Value, FP, offset)
	case arch == samples.ARM64 && n == arm64LR:
		return newRule(Value, LR, offset)
	case arch == samples.ARM64 && n < arm64FP, n < amd64PCColumn:
		return newRule(Value, Register(n), offset)
	}
	return Rule{}
}

// Preserved lists the registers other than sp and fp that [State.Caller] may know. Do not change
// the result.
func Preserved(arch samples.Arch) []Register {
	if arch == samples.ARM64 {
		return preservedARM64[:]
	}
	return preservedAMD64[:]
}

var (
	preservedAMD64 = [...]Register{3, 12, 13, 14, 15}
	preservedARM64 = [...]Register{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, LR}
)

// savedRegisters packs the rules of the [Preserved] registers. A function saves them all relative
// to one base.
type savedRegisters struct {
	base Register
	// Bit i of intact and inSlot is about Preserved[i]. With neither, the register is lost.
	intact, inSlot uint16
	// words are the slots' distances from base, in units of 8 bytes.
	words [len(preservedARM64)]int16
}

// set records the rule of r, which is Preserved[i]. A rule that does not fit loses the register.
func (s *savedRegisters) set(i int, r Register, rule Rule) {
	words := int16(rule.Offset / 8)
	switch {
	case rule == Rule{Kind: Value, Base: r}:
		s.intact |= 1 << i
	case rule == Rule{Kind: Saved, Base: rule.Base, Offset: 8 * int32(words)} && (s.inSlot == 0 || s.base == rule.Base):
		s.inSlot |= 1 << i
		s.base, s.words[i] = rule.Base, words
	}
}
