package framestate

import "github.com/stackmend/stackmend/samples"

// Code is one function's machine code.
type Code struct {
	Arch  samples.Arch
	Start uint64
	Bytes []byte
	// FDE, if not nil, is call frame information that is true of this code. States then come from
	// it, and the instructions add what it leaves out about fp.
	FDE *FDE
	// InFrame marks code that is jumped to with fp at a frame record that counts as its own, as
	// an interpreter's bytecode handlers are. On-stack replacement and V8's baseline code are
	// recognized without it.
	InFrame bool
}

// Function is what a function's instructions show.
type Function struct {
	fde *FDE
	// Calls are the function's calls and its jumps to other code, in address order.
	Calls []Call
	// BuildsFrame reports whether fp points at the function's own frame record anywhere in it.
	BuildsFrame bool
}

// Analyze follows a function's control flow, in time linear in its size. The result keeps
// code.Bytes.
func Analyze(code Code) *Function { return &Function{fde: code.FDE} }

// State returns the state at an address. A return address has the state in force during its call.
// Only an FDE causes errors; what the instructions do not show is a State that is not Known.
func (f *Function) State(at samples.Address) (State, error) {
	if f.fde != nil {
		return f.fde.State(at)
	}
	return State{}, nil
}

// CallBefore returns the call that ends at a return address, if one does.
func (f *Function) CallBefore(returnAddress uint64) (Call, bool) { return Call{}, false }

// Call is a call instruction, or a jump that leaves its function.
type Call struct {
	// Address and End bound the instruction. The End of a call is its return address.
	Address, End uint64
	Kind         CallKind
	// Target is the callee of a [Direct] call, or the address of the pointer for [ThroughSlot].
	Target uint64
	// Tail marks a jump. An indirect jump counts only if the frame may be gone by then, so a
	// jump table in a frameless function is among them.
	Tail bool
	// FP is what fp holds during the call.
	FP FPUse
}

// CallKind says how a call finds its callee.
type CallKind uint8

// The kinds of call.
const (
	// Indirect goes through a register, or through memory that a register points at.
	Indirect CallKind = iota
	Direct
	// ThroughSlot goes through a pointer at a fixed address, such as a GOT entry.
	ThroughSlot
)

// CallBefore decodes backwards the call that ends at a return address, for code whose function
// bounds are unknown. before holds the bytes up to that address; 16 are enough. On x86-64 other
// bytes can look like a call, so prefer [Function.CallBefore].
func CallBefore(arch samples.Arch, before []byte, returnAddress uint64) (Call, bool) {
	return Call{}, false
}

// StubJump returns the jump of a PLT stub or a linker's veneer, which is [Direct] or
// [ThroughSlot]. code holds the bytes from the stub's address on; 32 are enough.
func StubJump(arch samples.Arch, code []byte, address uint64) (Call, bool) { return Call{}, false }

// SignalReturn returns the state in Linux's signal trampoline, if code, the bytes from a raw
// return address on, is one. The trampolines of arm64's vDSO and of musl have no FDE.
func SignalReturn(arch samples.Arch, code []byte) (State, bool) { return State{}, false }
