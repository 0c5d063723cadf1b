package fixups

import (
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/samples"
)

// looksLikeStart recognizes the start of a thread by its code, as libraries mostly come without
// their local symbols. It can err, so it never decides that frames are dropped.
func (m *Mender) looksLikeStart(f *samples.Frame) bool {
	return *m.lookalikes.Get(f, func(f *samples.Frame) bool {
		if !m.isLiveNative(f) || f.Origin != samples.Sampled && f.Origin != samples.Unwound {
			return false
		}
		site := m.code.Site(f)
		switch {
		case site.State.Return.Kind == framestate.Undefined:
			return true // its unwind data says that it has no caller
		case site.Function == nil:
			return f.Address.Kind != samples.Exact && precedesStarter(m.code.RegionOf(f), f.Address.Attribution())
		case site.Function.IsEntryPoint():
			return true
		}
		return f.Address.Kind != samples.Exact && m.hasShapeOfStart(f, site.Function)
	})
}

// hasShapeOfStart judges the function that holds a return address.
func (m *Mender) hasShapeOfStart(f *samples.Frame, in *function) bool {
	region, name := m.code.RegionOf(f), in.Name()
	if isLibrary(region, "libstdc++") && name == "" {
		// The member of std::thread that calls pthread_create passes it the function.
		const startThread = "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE"
		return slices.ContainsFunc(in.Image.Exported(startThread), func(starter *function) bool { return starter.TakesAddressOf(in) })
	}
	// On musl, the dynamic linker is the C library.
	if !isLibrary(region, "libc", "libpthread", "ld") && !isStatic(region) {
		return false
	}
	call := m.callBefore(f)
	switch {
	case !call.found || call.Kind == framestate.Direct:
		return false // a C library gets main and a thread's function as pointers
	case name == "clone" || name == "__clone":
		return true
	case name != "" && name != "start" && name != "start_c11":
		return false
	case in.HasReturn():
		return in.ExitsThreadAt(call.End) // clone returns to the parent, but not to the child
	}
	// glibc's start_thread can be cancelled by a long jump, and ends with the exit system call.
	return passesResultToExit(in, call.End) || callsByName(in, "_setjmp") || isStatic(region) && in.MakesSystemCall()
}

// passesResultToExit recognizes exit(main(...)) and pthread_exit(function(argument)), given the
// return address of the inner call.
func passesResultToExit(f *function, returnAddress uint64) bool {
	const longestMove = 8
	for call := range f.Calls() {
		if call.Address-returnAddress <= longestMove {
			return slices.ContainsFunc(f.Image.Callees(call), func(callee *function) bool { return !callee.HasReturn() })
		}
	}
	return false
}

func callsByName(f *function, name string) bool {
	for call := range f.Calls() {
		for _, callee := range f.Image.Callees(call) {
			if strings.TrimSuffix(callee.Name(), "@plt") == name {
				return true
			}
		}
	}
	return false
}

// precedesStarter is for a glibc whose instructions we cannot read, such as a 32-bit one. The
// function that calls main, and the one that calls a thread's function, each lie just before the
// exported function that they serve.
func precedesStarter(region *codeindex.Region, address uint64) bool {
	const alignment = 16
	file, at, ok := region.Locate(address)
	if !ok || !isLibrary(region, "libc", "libpthread") {
		return false
	}
	routine, _ := file.Routine(at)
	if routine == nil {
		return false
	}
	next, _ := file.Function(routine.Start + uint64(len(routine.Bytes)) + alignment)
	return next.Name == "__libc_start_main" || next.Name == "pthread_create"
}
