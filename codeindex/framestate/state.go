package framestate

import (
	"fmt"
	"strings"

	"github.com/stackmend/stackmend/samples"
)

// State describes a function's frame before one instruction runs. States are comparable, and the
// zero State knows nothing.
type State struct {
	// CFA, the canonical frame address, is the value of sp in the caller at its call.
	CFA Rule
	// Return yields the raw return address. It is [Undefined] in a thread's outermost frame.
	Return Rule
	// CallerFP yields the value that fp had in the caller.
	CallerFP Rule
	// FP says what fp holds here, and so what a frame-pointer walk makes of this frame.
	FP FPUse
	// Signed marks an arm64 return address that may carry an authentication code in its top bits.
	Signed bool
	// Signal marks the frame of a signal trampoline: Return yields an exact pc.
	Signal bool

	saved savedRegisters
}

// Known reports whether the state leads to the caller, or says that there is none.
func (s State) Known() bool {
	return s.Return.Kind == Undefined || s.CFA.Kind != Unknown && s.Return.Kind != Unknown
}

// Caller returns the rule for the value that a register had in the caller. Beyond sp and fp, only
// call frame information knows any: the callee-saved registers, and lr under a signal frame.
func (s State) Caller(arch samples.Arch, r Register) Rule {
	switch r {
	case SP:
		return Rule{Kind: Value, Base: CFA}
	case FP:
		return s.CallerFP
	}
	return s.saved.rule(arch, r)
}

// String returns a form such as "cfa=sp+16 ra=[cfa-8] fp=[cfa-16] callers".
func (s State) String() string {
	if !s.Known() {
		return "unknown"
	}
	text := fmt.Sprintf("cfa=%v ra=%v fp=%v %v", s.CFA, s.Return, s.CallerFP, s.FP)
	if s.Signed {
		text += " signed"
	}
	if s.Signal {
		text += " signal"
	}
	return text
}

// FPUse is what the frame pointer register holds.
type FPUse uint8

// The uses of fp.
const (
	// FPAnything means that fp may be in use as a general register: a chain from it may be junk.
	FPAnything FPUse = iota
	// FPOwn means that fp points at this function's frame record, the caller's fp and then the
	// return address. A chain from it goes on with the caller.
	FPOwn
	// FPCallers means that fp is as the caller left it. A chain from it skips the caller.
	FPCallers
)

func (u FPUse) String() string {
	return [...]string{"anything", "own", "callers"}[u]
}

// Rule says how to get a value from a frame's registers and the stack.
type Rule struct {
	Kind RuleKind
	Base Register
	// Addend is added to a [Saved] value after it is loaded. Only a CFA ever has one.
	Addend int16
	Offset int32
}

// RuleKind is the form of a [Rule].
type RuleKind uint8

// The forms of a rule.
const (
	// Unknown means that the value is lost, or that we cannot tell where it is.
	Unknown RuleKind = iota
	// Value is Base+Offset. A register that still holds the caller's value is its own Base.
	Value
	// Saved is the 8 bytes at address Base+Offset, plus Addend.
	Saved
	// Undefined means that there is no such value.
	Undefined
)

// String returns a form such as "sp+8", "[cfa-16]" or "lr".
func (r Rule) String() string {
	sum := strings.TrimSuffix(fmt.Sprintf("%v%+d", r.Base, r.Offset), "+0")
	switch r.Kind {
	case Value:
		return sum
	case Saved:
		return strings.TrimSuffix(fmt.Sprintf("[%s]%+d", sum, r.Addend), "+0")
	case Undefined:
		return "undefined"
	}
	return "unknown"
}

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
	offsets        [len(preservedARM64)]int16
}

func (s *savedRegisters) rule(arch samples.Arch, r Register) Rule {
	for i, preserved := range Preserved(arch) {
		switch {
		case preserved != r:
		case s.intact>>i&1 != 0:
			return Rule{Kind: Value, Base: r}
		case s.inSlot>>i&1 != 0:
			return Rule{Kind: Saved, Base: s.base, Offset: int32(s.offsets[i])}
		}
	}
	return Rule{}
}
