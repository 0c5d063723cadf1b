package program

import (
	"path"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/samples"
)

// This file has what an unwinder asks where a frame has no state, and at a thread's start.

// CanWalk reports whether a region's frames are laid out for one of the two known processors. In a
// recording of a 64-bit machine, those of a 32-bit program are not.
func (x *Program) CanWalk(r *codeindex.Region) bool {
	if x.Arch != samples.AMD64 && x.Arch != samples.ARM64 {
		return false
	}
	return IsGenerated(r) || x.archOf(r) == x.Arch
}

// IsGenerated reports whether a region holds the code of a VM's compiler. That keeps frame records
// more often than not, as the VM walks its own stacks. .NET maps precompiled code from DLLs.
func IsGenerated(r *codeindex.Region) bool {
	if r.Code != nil {
		return r.Code.Kind != codeindex.Native
	}
	return !r.Mapping.HasFile() || strings.HasSuffix(r.Mapping.Path, ".dll")
}

// isManyFunctions reports whether a code object is one of HotSpot's that hold many routines, which are
// entered by jumps and through tables. To follow it from its first byte would show nothing true.
func isManyFunctions(r *codeindex.Region) bool {
	return r.Code != nil && (r.Code.Name == "Interpreter" || strings.HasPrefix(r.Code.Name, "StubRoutines") || r.Code.Name == "I2C/C2I adapters")
}

// IsReplacement reports whether a region holds code that .NET has compiled for on-stack replacement.
func IsReplacement(r *codeindex.Region) bool {
	return r.Code != nil && strings.HasSuffix(r.Code.Tier, "OSR")
}

// alignedRuntimes are HotSpot and .NET, whose generated code calls with sp at a multiple of 16 as C
// does. V8's and Dart's does not.
var alignedRuntimes = []string{"libjvm.so", "libcoreclr.so"}

// KeepsStackAligned reports whether a region's process runs one of the [alignedRuntimes].
func (x *Program) KeepsStackAligned(r *codeindex.Region) bool {
	process, _ := r.Home()
	return slices.ContainsFunc(x.Binaries(process), func(binary *codeindex.Region) bool {
		return slices.Contains(alignedRuntimes, path.Base(binary.Mapping.Path))
	})
}

// Enters reports whether a call names a function, or one that gets there by a few tail jumps. In
// assembly, a function may also run on into the next symbol.
func (x *Program) Enters(from *codeindex.Region, call framestate.Call, goal *Function, maxJumps int) bool {
	for _, callee := range x.Callees(from, call) {
		if callee == goal || callee.end() == goal.Start() && !callee.HasReturn() && !callee.callsOrJumps() {
			return true
		}
		for jump := range callee.Calls() {
			if jump.Tail && maxJumps > 0 && x.Enters(callee.Region, jump, goal, maxJumps-1) {
				return true
			}
		}
	}
	return false
}

func (f *Function) end() uint64 { return f.Start() + uint64(len(f.routine.Bytes)) }

func (f *Function) callsOrJumps() bool {
	for range f.Calls() {
		return true
	}
	return false
}

// StateBySP returns the state at an address for a walk that does not know fp. It may not be known.
func (f *Function) StateBySP(at samples.Address) (state framestate.State) {
	at.Raw -= f.bias
	_ = mapped.Guard(func() { state = f.routine.Analysis().StateBySP(at) })
	return state
}

// IsEntryPoint reports whether the function holds the address at which its binary starts to run.
// Some libraries give the start of their code for that, where a function lies that returns.
func (f *Function) IsEntryPoint() bool {
	file, _, ok := f.Region.Locate(f.Start())
	return ok && file.Entry()-f.routine.Start < uint64(len(f.routine.Bytes)) && !f.HasReturn()
}

// MakesSystemCall reports whether the function calls the kernel itself.
func (f *Function) MakesSystemCall() (makes bool) {
	_ = mapped.Guard(func() { makes = framestate.HasSystemCall(f.routine.Arch, f.routine.Bytes) })
	return makes
}

// ExitsThreadAt reports whether a system call comes straight after a return address, as in clone.
func (f *Function) ExitsThreadAt(returnAddress uint64) (exits bool) {
	const longest = 12 // two moves and the call
	_ = mapped.Guard(func() { exits = framestate.HasSystemCall(f.routine.Arch, bytesAt(f.Region, returnAddress, longest)) })
	return exits
}
