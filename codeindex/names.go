package codeindex

import (
	"cmp"
	"errors"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/samples"
)

// Lines names an address of the region, or returns nothing. The result must not be changed.
func (r *Region) Lines(address samples.Address, inlines bool) []samples.Line {
	if r.Code != nil {
		return r.Code.lines(address.Attribution(), inlines)
	}
	if file, at, ok := r.Locate(address.Attribution()); ok {
		return file.Lines(at, inlines)
	}
	return nil
}

// ownLine names the code itself, at its beginning.
func (c *Code) ownLine() samples.Line {
	line := samples.Line{
		Function: c.Name, SystemName: cmp.Or(c.SystemName, c.Name),
		File: c.File, Line: c.Line, StartLine: c.Line, Tier: c.Tier,
	}
	if c.Kind == Native {
		line.Function = objfile.Demangle(c.Name)
	}
	return line
}

// WhyUnnamed says why addresses of the region have no name, and what the user can do about it.
func (r *Region) WhyUnnamed() (reason, advice string) {
	file, err := r.File()
	if err == nil {
		err = file.WhyUnnamed()
	}
	if problem, ok := errors.AsType[*objfile.Problem](err); ok {
		return problem.Reason, problem.Advice
	}
	return err.Error(), "if a runtime generated the code, have it write a jitdump or a perf map, as `stackmend record --runtimes` does for Node, CPython, the JVM, .NET and Dart"
}

// startsTrampoline reports whether an address is the first byte of code that is planted on stacks.
func (r *Region) startsTrampoline(address uint64) bool {
	if r.Code != nil {
		return r.Code.Start == address && (r.Code.Kind == Trampoline || isTrampolineName(r.Code.Name))
	}
	if r.Mapping.Kernel {
		return false
	}
	file, at, ok := r.Locate(address)
	if !ok {
		return false
	}
	const longestTrampoline = 16
	var returnsFromSignal bool
	_ = mapped.Guard(func() { _, returnsFromSignal = framestate.SignalReturn(file.Arch(), file.Bytes(at, longestTrampoline)) })
	if returnsFromSignal {
		return true
	}
	symbol, ok := file.Function(at)
	return ok && symbol.Start == at && isTrampolineName(symbol.Name)
}

func isTrampolineName(name string) bool {
	return name == "__restore_rt" || name == "__start_context" || name == "__kernel_rt_sigreturn"
}
