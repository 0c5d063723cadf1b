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
	if IsGenerated(r) {
		return true
	}
	image := x.sharedImage(r)
	if image == nil {
		image = x.placedImage(r)
	}
	return image.arch == x.Arch
}

// IsGenerated reports whether a region holds the code of a VM's compiler. That keeps frame records
// more often than not, as the VM walks its own stacks. .NET maps precompiled code from DLLs.
func IsGenerated(r *codeindex.Region) bool {
	if r.Code != nil {
		return r.Code.Kind != codeindex.Native
	}
	return !r.Mapping.HasFile() || strings.HasSuffix(r.Mapping.Path, ".dll")
}

// isManyFunctions reports whether some code, which may be nil, is one of HotSpot's that hold many routines.
// Those are entered by jumps and through tables. To follow it from its first byte would show nothing true.
func isManyFunctions(code *codeindex.Code) bool {
	return code != nil && (code.Name == "Interpreter" || strings.HasPrefix(code.Name, "StubRoutines") || code.Name == "I2C/C2I adapters")
}

// IsReplacement reports whether .NET has compiled some code for on-stack replacement. It may be nil.
func IsReplacement(code *codeindex.Code) bool {
	return code != nil && strings.HasSuffix(code.Tier, "OSR")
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

// Enters reports whether one of some callees is a function, or gets there by a few tail jumps. In
// assembly, a function may also run on into the next symbol.
func Enters(callees []*Function, goal *Function, maxJumps int) bool {
	return slices.ContainsFunc(callees, func(callee *Function) bool {
		precedesGoal := callee.Image.Origin()+callee.End() == goal.Image.Origin()+goal.Start()
		if callee == goal || precedesGoal && !callee.HasReturn() && len(callee.routine.Calls()) == 0 {
			return true
		}
		return maxJumps > 0 && Enters(callee.Jumps().Callees, goal, maxJumps-1)
	})
}

// StateBySP returns the state at an address for a walk that does not know fp. It may not be known.
func (f *Function) StateBySP(at samples.Address) framestate.State {
	at.Raw -= f.bias
	return f.Analysis().StateBySP(at)
}

// IsEntryPoint reports whether the function holds the address at which its binary starts to run.
// Some libraries give the start of their code for that, where a function lies that returns.
func (f *Function) IsEntryPoint() bool {
	_, ok := f.Image.locate(f.Start())
	return ok && f.Image.file.Entry()-f.routine.Start < uint64(len(f.routine.Bytes)) && !f.HasReturn()
}

// MakesSystemCall reports whether the function calls the kernel itself.
func (f *Function) MakesSystemCall() (makes bool) {
	_ = mapped.Guard(func() { makes = framestate.HasSystemCall(f.routine.Arch, f.routine.Bytes) })
	return makes
}

// ExitsThreadAt reports whether a system call comes straight after a return address, as in clone.
func (f *Function) ExitsThreadAt(returnAddress uint64) (exits bool) {
	const longest = 12 // two moves and the call
	_ = mapped.Guard(func() { exits = framestate.HasSystemCall(f.routine.Arch, f.Image.bytesAt(returnAddress, longest)) })
	return exits
}
