package program

import (
	"path"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/dartname"
	"github.com/stackmend/stackmend/internal/mapped"
)

// Name returns the linker's or the runtime's name for the function, or "".
func (f *Function) Name() string {
	return *f.name.Get(func() string { return f.Image.SymbolName(f.Start()) })
}

// End returns the address after the function's last byte.
func (f *Function) End() uint64 { return f.Start() + uint64(len(f.routine.Bytes)) }

// Analysis returns what the function's instructions show. Its addresses are not the image's.
func (f *Function) Analysis() *framestate.Function { return f.routine.Analysis() }

// IsThunk reports whether a linker or a compiler made the function only to pass calls on: a PLT
// stub, a veneer, a retpoline, what adjusts C++'s this, or a VM's dispatcher.
func (f *Function) IsThunk() bool {
	if f.isDispatcher() {
		return true
	}
	name := f.Name()
	for _, prefix := range [...]string{"_ZTh", "_ZTv", "_ZTc", "__x86_indirect_thunk", "__llvm_retpoline", "__AArch64"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	for _, suffix := range [...]string{"@plt", "$plt", "$pltgot", "$thunk", "_veneer", ".abi0"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	var isStub bool
	_ = mapped.Guard(func() { _, isStub = framestate.StubJump(f.routine.Arch, f.routine.Bytes, f.Start()) })
	// With no name to go by, a lone jump is taken for one.
	return isStub && name == ""
}

// isDispatcher reports whether the function is one of the stubs through which V8 makes every call of
// a function value. They jump to the value's code, so to call one is to call through a pointer.
func (f *Function) isDispatcher() bool {
	name := f.Name()
	if code := f.Image.Code; code != nil {
		name = code.Name
	}
	return strings.HasPrefix(name, "Builtins_Call_") || strings.HasPrefix(name, "Builtins_CallFunction_")
}

// SameSource reports whether two functions are one to the programmer: a JIT's versions of it, or
// parts and clones such as "parse.cold" and "parse.isra.0".
func (f *Function) SameSource(g *Function) bool {
	a, b := f.Image.Code, g.Image.Code
	switch {
	case f == g:
		return true
	case a != nil && b != nil:
		return a.Name == b.Name && a.File == b.File && a.Line == b.Line
	case f.Image != g.Image:
		return false
	case f.Image.Compiler != Native: // Go has wrappers of the same name
		return f.Name() == g.Name()
	}
	stem, _, _ := strings.Cut(f.Name(), ".")
	other, _, _ := strings.Cut(g.Name(), ".")
	return stem != "" && stem == other
}

// Method returns the name of a method without its class, or "" for any other function. All that
// one virtual call can enter have the same, in the languages whose names show it: "Disk.put" in Dart,
// "main.(*Disk).put" and "main.Disk.put" in Go.
func (f *Function) Method() string {
	name := f.Name()
	if code := f.Image.Code; code != nil {
		name = code.Name
	} else if !f.Image.file.IsDart() {
		_, name, _ = strings.Cut(path.Base(name), ".") // Go's package
	}
	dot := strings.LastIndex(name, ".")
	if dot < 0 || strings.HasPrefix(name[dot:], ".func") { // Go's closures
		return ""
	}
	return name[dot+1:]
}

// IsDartStub reports whether the function is one of the Dart VM's own.
func (f *Function) IsDartStub() bool {
	if code := f.Image.Code; code != nil {
		return dartname.IsStub(code.Name)
	}
	return *f.isDartStub.Get(func() bool {
		return f.Image.Compiler == Managed && dartname.IsStub(dartname.Symbol(f.Name()))
	})
}

// IsWriteBarrier reports whether the function is the Dart VM's stub that notes a stored pointer.
func (f *Function) IsWriteBarrier() bool {
	return f.IsDartStub() && strings.Contains(f.Name(), "WriteBarrier")
}

// Suspends reports whether the function is the body of a Dart async function or generator, which
// the VM can resume.
func (f *Function) Suspends() bool {
	for call := range f.Calls() {
		for _, callee := range f.Image.Callees(call) {
			name := callee.Name()
			if callee.IsDartStub() && (strings.Contains(name, "Async") || strings.Contains(name, "SyncStar")) {
				return true
			}
		}
	}
	return false
}
