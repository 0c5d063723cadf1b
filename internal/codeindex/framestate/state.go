package framestate

import (
	"fmt"
	"strings"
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

// Caller returns the rule for the value that r, which is [Preserved][i], had in the caller. Only
// call frame information knows any: the callee-saved registers, and lr under a signal frame.
func (s *State) Caller(i int, r Register) Rule {
	switch saved := &s.saved; {
	case saved.intact>>i&1 != 0:
		return Rule{Kind: Value, Base: r}
	case saved.inSlot>>i&1 != 0:
		return Rule{Kind: Saved, Base: saved.base, Offset: 8 * int32(saved.words[i])}
	}
	return Rule{}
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
	// Addend is added to a [Saved] value after it is loaded.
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

// newRule returns a rule, which is Unknown if the offset is out of all proportion.
func newRule(kind RuleKind, base Register, offset int64) Rule {
	if offset != int64(int32(offset)) {
		return Rule{}
	}
	return Rule{Kind: kind, Base: base, Offset: int32(offset)}
}

// load returns the rule for the memory that r's value points at.
func (r Rule) load() Rule {
	if r.Kind != Value {
		return Rule{}
	}
	r.Kind = Saved
	return r
}

func (r Rule) plus(n int64) Rule {
	if r.Kind == Value {
		return newRule(Value, r.Base, int64(r.Offset)+n)
	}
	if sum := int64(r.Addend) + n; r.Kind == Saved && sum == int64(int16(sum)) {
		r.Addend = int16(sum)
		return r
	}
	return Rule{}
}
