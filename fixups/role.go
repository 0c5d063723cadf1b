package fixups

import (
	"path"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/samples"
)

// role is the part that a frame's function has in starting a thread.
type role uint8

const (
	noRole role = iota
	// start has nothing beyond it that is of interest.
	start
	// plantedStart is a start that is returned to, but made no call.
	plantedStart
	// root has nothing beyond it that is kept.
	root
)

func (m *Mender) role(f *samples.Frame) role {
	return *m.roles.Get(f, func(f *samples.Frame) role {
		if !isLiveNative(f) {
			return noRole
		}
		return roleByName(codeindex.RegionOf(f), f.Address.Attribution())
	})
}

func isLiveNative(f *samples.Frame) bool {
	region := codeindex.RegionOf(f)
	return region != nil && !f.Stale && f.Address.Mode == samples.User && (region.Code == nil || region.Code.Kind == codeindex.Native)
}

func roleByName(region *codeindex.Region, address uint64) role {
	switch program.SymbolName(region, address) {
	case "_start":
		if region.Code != nil || holdsEntry(region, address) {
			return root
		}
	case "start_thread", "_thread_start", "thread_start", "_ZL19thread_native_entryP6Thread":
		if region.Code != nil || isLibrary(region, "libc", "libpthread", "libjvm") || isStatic(region) {
			return root
		}
	case "main", "__libc_start_call_main", "__libc_start_main", "_dl_start_user", "__start_context",
		"execute_native_thread_routine", "runtime.mstart", "runtime.rt0_go", "runtime.mcall":
		return start
	case "runtime.goexit":
		return plantedStart
	}
	return noRole
}

// looksLikeStart recognizes the start of a thread by its code, as libraries mostly come without
// their local symbols. It can err, so it never decides that frames are dropped.
func (m *Mender) looksLikeStart(f *samples.Frame) bool {
	return *m.lookalikes.Get(f, func(f *samples.Frame) bool {
		if !isLiveNative(f) || f.Origin == samples.Marker || f.Origin == samples.CallSite {
			return false
		}
		site := m.code.Site(f)
		return site.State.Return.Kind == framestate.Undefined ||
			site.Function != nil && f.Address.Kind != samples.Exact && m.hasShapeOfStart(site.Function)
	})
}

func (m *Mender) hasShapeOfStart(f *function) bool {
	switch region := f.Region; {
	case program.SymbolName(region, f.Start()) != "":
	case isLibrary(region, "libstdc++"):
		// The member of std::thread that calls pthread_create passes it the function.
		const startThread = "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE"
		return slices.ContainsFunc(m.code.Exported(region, startThread), func(starter *function) bool { return starter.TakesAddressOf(f) })
	case isLibrary(region, "libc", "libpthread"):
		// The functions that call main and a thread's function can be cancelled, and never return.
		return !f.HasReturn() && m.callsByName(f, "_setjmp")
	case isStatic(region):
		return !f.HasReturn()
	}
	return false
}

func (m *Mender) callsByName(f *function, name string) bool {
	for call := range f.Calls() {
		for _, callee := range m.code.Callees(f.Region, call) {
			if strings.TrimSuffix(program.SymbolName(callee.Region, callee.Start()), "@plt") == name {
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
