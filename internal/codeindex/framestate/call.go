package framestate

import (
	"bytes"
	"math"

	"github.com/stackmend/stackmend/samples"
)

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
	// InFrame marks a jump that is made with the frame still built, and so is no tail call.
	InFrame bool
	// FromTable marks an [Indirect] call whose callee is read from a fixed offset of some table or
	// object, as a virtual call's is. Entry is that offset in words.
	FromTable bool
	Entry     uint8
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
	} else {
		call.FromTable, call.Entry = in.fromTable, in.entry
	}
	return call
}

// readsCalleeAt notes that a call takes its callee from memory at a register plus an offset.
func (in *instruction) readsCalleeAt(frameRegisters registerSet, base register, offset int32) {
	const wordSize = 8
	// A slot of the frame may hold a pointer from anywhere.
	if base.set()&frameRegisters == 0 && offset >= 0 && offset%wordSize == 0 && offset/wordSize <= math.MaxUint8 {
		in.fromTable, in.entry = true, uint8(offset/wordSize)
	}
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
	in := new(instruction)
	for _, n := range lengths {
		if n > len(before) {
			continue
		}
		*in = instruction{address: returnAddress - uint64(n)}
		m.decode(in, before[len(before)-n:])
		if in.flow == flowCall && int(in.length) == n {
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

// FollowsPrologue reports whether code, which runs from a function's start up to some address in it,
// builds a frame record in the usual way near its start. It is for compilers that never call with
// their frame taken down again, and spares the analysis of all their functions.
func FollowsPrologue(arch samples.Arch, code []byte) bool {
	const nearStart = 128
	code = code[:min(len(code), nearStart)]
	switch arch {
	case samples.AMD64:
		return bytes.Contains(code, []byte("\x55\x48\x89\xe5")) // push %rbp; mov %rsp, %rbp
	case samples.ARM64:
		// Dart's stp x29, x30, [x15, -16]!; mov x29, x15
		return bytes.Contains(code, []byte("\xfd\x79\xbf\xa9\xfd\x03\x0f\xaa"))
	}
	return false
}
