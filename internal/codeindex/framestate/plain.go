package framestate

import (
	"bytes"

	"github.com/stackmend/stackmend/samples"
)

// InFrameRecord returns the state of a function whose fp points at its frame record.
func InFrameRecord(arch samples.Arch) State {
	m := machineOf(arch)
	if m == nil {
		return State{}
	}
	f := builtFrame()
	return f.state(m)
}

// ReturnAt returns the state of an x86-64 function whose return address lies at an offset from sp.
// The caller's fp is known only if fp is [FPCallers].
func ReturnAt(offset int32, fp FPUse) State {
	s := State{
		CFA:    Rule{Kind: Value, Base: SP, Offset: offset + 8},
		Return: Rule{Kind: Saved, Base: CFA, Offset: -8},
		FP:     fp,
	}
	if fp == FPCallers {
		s.CallerFP = Rule{Kind: Value, Base: FP}
	}
	return s
}

// HasSystemCall reports whether code holds the bytes of the instruction that calls the kernel.
func HasSystemCall(arch samples.Arch, code []byte) bool {
	const amd64Syscall, arm64SVC = "\x0f\x05", "\x01\x00\x00\xd4"
	if arch == samples.ARM64 {
		return bytes.Contains(code, []byte(arm64SVC))
	}
	return bytes.Contains(code, []byte(amd64Syscall))
}
