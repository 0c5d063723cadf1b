package fixups

import (
	"path"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/codeindex/framestate"
	"github.com/stackmend/stackmend/samples"
)

// role is the part that a frame's function has in starting a thread.
type role uint8

const (
	noRole role = iota
	// lookalikeStart has no name, and the shape of the C library's code that starts a thread.
	lookalikeStart
	// start has nothing beyond it that is of interest.
	start
	// plantedStart is a start that is returned to, but made no call.
	plantedStart
	// root has nothing beyond it that is kept.
	root
)

func (m *Mender) role(f *samples.Frame) role {
	return *m.roles.Get(f, func(f *samples.Frame) role {
		region := codeindex.RegionOf(f)
		if region == nil || f.Stale || f.Address.Mode != samples.User || region.Code != nil && region.Code.Kind != codeindex.Native {
			return noRole
		}
		name := region.SymbolName(f.Address.Attribution())
		if role := roleByName(name, region, f.Address.Attribution()); role != noRole {
			return role
		}
		switch site := m.code.Site(f); {
		case f.Origin == samples.Marker || f.Origin == samples.CallSite:
		case site.State.Return.Kind == framestate.Undefined:
			return start
		case name == "" && site.Function != nil && f.Address.Kind != samples.Exact:
			return roleByShape(site.Function)
		}
		return noRole
	})
}

func roleByName(name string, region *codeindex.Region, address uint64) role {
	switch name {
	case "_start":
		if region.Code != nil || holdsEntry(region, address) {
			return root
		}
	case "start_thread", "_thread_start", "thread_start", "_ZL19thread_native_entryP6Thread":
		if region.Code != nil || isLibrary(region, "libc", "libpthread", "libjvm") || isStatic(region) {
			return root
		}
	case "main", "__libc_start_call_main", "__libc_start_main", "_dl_start_user", "__start_context",
		"execute_native_thread_routine", "runtime.mstart", "runtime.mstart.abi0", "runtime.rt0_go.abi0":
		return start
	case "runtime.goexit", "runtime.goexit.abi0":
		return plantedStart
	}
	return noRole
}

// roleByShape recognizes the start code of libraries that come without their local symbols.
func roleByShape(f *function) role {
	switch region := f.Region; {
	case isLibrary(region, "libstdc++"):
		// The members of std::thread that call pthread_create pass it the function.
		const startThread = "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE"
		for _, starter := range region.Exported(startThread) {
			if slices.Contains(starter.Mentions(), f) {
				return start
			}
		}
	case isLibrary(region, "libc", "libpthread"):
		// The functions that call main and a thread's function can be cancelled, and never return.
		if !f.HasReturn() && calls(f, "_setjmp") {
			return lookalikeStart
		}
	case isStatic(region) && !f.HasReturn():
		return lookalikeStart
	}
	return noRole
}

func calls(f *function, name string) bool {
	for call := range f.Calls() {
		for _, callee := range f.Region.Callees(call) {
			if strings.TrimSuffix(callee.Region.SymbolName(callee.Start()), "@plt") == name {
				return true
			}
		}
	}
	return false
}

func holdsEntry(region *codeindex.Region, address uint64) bool {
	file, at, ok := region.Locate(address)
	if !ok {
		return false
	}
	symbol, _ := file.Function(at)
	return file.Entry()-symbol.Start < symbol.Size
}

// isLibrary reports whether a region maps one of the libraries, as "libc.so.6" or "libc-2.31.so".
func isLibrary(region *codeindex.Region, names ...string) bool {
	if region.Mapping == nil {
		return false
	}
	base := path.Base(region.Mapping.Path)
	end := strings.IndexAny(base, ".-")
	return end > 0 && slices.Contains(names, base[:end]) && strings.Contains(base, ".so")
}

func isStatic(region *codeindex.Region) bool {
	file, err := region.File()
	return err == nil && file.IsStatic()
}
