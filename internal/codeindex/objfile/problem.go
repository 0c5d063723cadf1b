package objfile

import (
	"cmp"
	"errors"
	"io/fs"
	"syscall"
)

// Problem says why code has no names, and what the user can do about it.
type Problem struct{ Reason, Advice string }

func (p *Problem) Error() string { return p.Reason }

const (
	findBinary = "pass a copy of the recorded file with --debug-dir or --sysroot"
	vouch      = "pass the recorded file with --debug-dir; if it is this one, that vouches for it"
	findKernel = "pass the recorded machine's /proc/kallsyms with --kallsyms, or its kernel with --vmlinux"
)

var (
	errNotFound      = &Problem{"file not found", findBinary}
	errOtherBuild    = &Problem{"the file's build id is not the recorded one", findBinary}
	errMisfit        = &Problem{"the file is not the recorded one: its segments differ", findBinary}
	errChanged       = &Problem{"the file has changed since it was recorded", vouch}
	errNewerCopy     = &Problem{"the file in the sysroot is newer than the recording, which has no build id for it", vouch}
	errOtherMachine  = &Problem{"the file was recorded on another machine, with no build id", vouch}
	errSuperseded    = &Problem{"the file was replaced during the recording", "use stackmend record, which keeps such files"}
	errOnlyDebugFile = &Problem{"a debug file alone does not name PLT stubs", findBinary}
	errOtherVDSO     = &Problem{"the vDSO is of another kernel", "process or pack the recording on the recorded machine"}

	errStripped     = &Problem{"stripped", "install its debug package, or pass its debug file with --debug-dir"}
	errStrippedLibc = &Problem{"stripped", "install libc6-dbg or glibc-debuginfo, or pass --debug-dir"}
	errStrippedDart = &Problem{"stripped", "compile with -S FILE, and pass that file with --debug-dir"}
	errDartRuntime  = &Problem{"the Dart SDK has no symbols for its runtime", ""}
	errStrippedVDSO = &Problem{"the vDSO names only its entry points", "install the kernel's debug package"}
	errNoSymbol     = &Problem{"no symbol covers the addresses", ""}

	errOtherKernel    = &Problem{"the running kernel is not the recorded one", findKernel}
	errUnplacedKernel = &Problem{"the recording does not say where the kernel lay", "record as root, or pass --kallsyms"}
	errRebooted       = &Problem{"the kernel has moved since it was recorded", findKernel}
	errHiddenKernel   = &Problem{"/proc/kallsyms hides its addresses", "run as root, set kernel.kptr_restrict to 0, or pass --kallsyms"}
	errOtherList      = &Problem{"the --kallsyms file does not list this code", "copy /proc/kallsyms as root, in the boot that was recorded"}
)

// unreadable describes why a file could not be opened.
func unreadable(err error, advice string) *Problem {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return &Problem{errNotFound.Reason, advice}
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return &Problem{err.Error(), advice}
}

// WhyUnnamed says why some of the file's code may have no names.
func (f *File) WhyUnnamed() *Problem {
	problem := f.best().whyUnnamed()
	if problem == errStripped || problem == errStrippedLibc {
		return problem.withServers(f.buildID, f.canFetch, f.fetched().err)
	}
	return problem
}

func (f *File) whyUnnamed() *Problem {
	_, isLibc := f.Export("gnu_get_libc_version", "")
	_, isLoader := f.Export("_rtld_global", "")
	_, isDartRuntime := f.Export("Dart_Initialize", "")
	switch {
	case f.kernel != nil:
		return cmp.Or(f.kernel().problem, errNoSymbol)
	case f.dart && f.segments == nil:
		return errNoSnapshot
	case f.binary == nil && f.segments != nil:
		return errOnlyDebugFile
	case f.binary == nil || f.binary.hasSymbols() || f.debugFile() != nil:
		return errNoSymbol
	case f.dart:
		return errStrippedDart
	case isDartRuntime:
		return errDartRuntime
	case f.isVDSO():
		return errStrippedVDSO
	case isLibc || isLoader:
		return errStrippedLibc
	}
	return errStripped
}
