package framestate

import (
	"bytes"

	"github.com/stackmend/stackmend/samples"
)

// The code that invokes rt_sigreturn.
const (
	amd64SignalReturn      = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05" // mov rax, 15; syscall
	amd64SignalReturnShort = "\xb8\x0f\x00\x00\x00\x0f\x05"         // mov eax, 15; syscall
	arm64SignalReturn      = "\x68\x11\x80\xd2\x01\x00\x00\xd4"     // mov x8, 139; svc 0
)

// How far above the trampoline's sp the kernel has saved the registers.
const (
	amd64SavedRegisters = 40            // the head of ucontext
	arm64SavedRegisters = 128 + 176 + 8 // siginfo, the head of ucontext and the fault address
)

// SignalReturn returns the state in Linux's signal trampoline, if code, the bytes from a raw
// return address on, is one. The trampolines of arm64's vDSO and of musl have no FDE.
func SignalReturn(arch samples.Arch, code []byte) (State, bool) {
	var saved func(column uint64) Rule
	var pcColumn uint64
	starts := func(with string) bool { return bytes.HasPrefix(code, []byte(with)) }
	switch {
	case arch == samples.AMD64 && (starts(amd64SignalReturn) || starts(amd64SignalReturnShort)):
		// The place in struct sigcontext of each register, by DWARF number.
		order := [...]int64{13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16}
		saved = func(column uint64) Rule { return newRule(Saved, SP, amd64SavedRegisters+8*order[column]) }
		pcColumn = amd64PCColumn
	case arch == samples.ARM64 && starts(arm64SignalReturn):
		saved = func(column uint64) Rule { return newRule(Saved, SP, arm64SavedRegisters+8*int64(column)) }
		pcColumn = arm64PCColumn
	default:
		return State{}, false
	}
	s := State{CFA: saved(dwarfNumber(arch, SP)), Return: saved(pcColumn), CallerFP: saved(dwarfNumber(arch, FP)), Signal: true}
	for i, r := range Preserved(arch) {
		s.saved.set(i, r, saved(dwarfNumber(arch, r)))
	}
	return s, true
}
