package framestate

import "github.com/stackmend/stackmend/samples"

// Call is a call instruction, or a jump that leaves its function.
type Call struct {
	// Address and End bound the instruction. The End of a call is its return address.
	Address, End uint64
	// Target is the callee of a [Direct] call, or the address of the pointer for [ThroughSlot].
	Target uint64
	Kind   CallKind
	// Tail marks a jump: a tail call, or a jump to the function's cold part. An indirect jump
	// counts if the frame may be gone by then and it does not look like a jump table's.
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

func (in *instruction) call() Call {
	call := Call{Address: in.address, End: in.end(), Kind: in.kind, Tail: in.flow != flowCall}
	if in.kind != Indirect {
		call.Target = in.operand
	}
	return call
}

// CallBefore decodes backwards the call that ends at a return address, for code whose function
// bounds are unknown. before holds the bytes up to that address; 16 are enough. On x86-64 other
// bytes can look like a call, so prefer [Function.CallBefore].
func CallBefore(arch samples.Arch, before []byte, returnAddress uint64) (Call, bool) {
	m := machineOf(arch)
	if m == nil {
		return Call{}, false
	}
	// The likeliest first: direct, through a slot, and then the forms with a register.
	lengths := []int{5, 6, 2, 3, 7, 4}
	if arch == samples.ARM64 {
		lengths = []int{4}
	}
	for _, n := range lengths {
		if n > len(before) {
			continue
		}
		in := instruction{address: returnAddress - uint64(n)}
		if m.decode(&in, before[len(before)-n:]); in.flow == flowCall && int(in.length) == n {
			return in.call(), true
		}
	}
	return Call{}, false
}

// maxStubSize covers the longest stub, arm64's with a landing pad and authentication.
const maxStubSize = 32

// StubJump returns the jump of a PLT stub or a linker's veneer, which is [Direct] or
// [ThroughSlot]. code holds the bytes from the stub's address on; 32 are enough.
func StubJump(arch samples.Arch, code []byte, address uint64) (Call, bool) {
	m := machineOf(arch)
	if m == nil {
		return Call{}, false
	}
	a := analyses.Get().(*analysis)
	defer analyses.Put(a)
	a.code = m.sweep(a.code[:0], code[:min(len(code), maxStubSize)], address)
	stub, e := a.code, m.execute(m.calledFrame())
	for i := range stub {
		stub[:i+1].resolve(m)
		in := &stub[i]
		if in.flow > flowPadding {
			if in.flow != flowJump || in.kind == Indirect || e.frame != m.calledFrame() {
				break
			}
			return in.call(), true
		}
		e.run(in)
	}
	return Call{}, false
}
