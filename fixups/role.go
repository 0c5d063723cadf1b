package fixups

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/samples"
)

// role is the part that a frame's function has in starting a thread.
type role uint8

const (
	noRole role = iota
	// start shows that a stack is whole. What lies beyond it is kept, but of no interest.
	start
	// plantedStart is a start that is returned to, but made no call.
	plantedStart
	// root shows that a stack is whole, and that all beyond it can be dropped.
	root
)

func (m *Mender) role(f *samples.Frame) role {
	return *m.roles.Get(f, func(f *samples.Frame) role {
		if !m.isLiveNative(f) {
			return noRole
		}
		return roleByName(m.code.RegionOf(f), f.Address.Attribution())
	})
}

func (m *Mender) isLiveNative(f *samples.Frame) bool {
	region := m.code.RegionOf(f)
	return region != nil && !f.Stale && f.Address.Mode == samples.User && (region.Code == nil || region.Code.Kind == codeindex.Native)
}

func roleByName(region *codeindex.Region, address uint64) role {
	name := program.SymbolName(region, address)
	index := startIndex()
	libraries, isRoot := index.roots[name]
	switch {
	case name == "_start" && (region.Code != nil || holdsEntry(region, address)):
		return root
	case isRoot && (region.Code != nil || isLibrary(region, libraries...) || isStatic(region)):
		return root
	case name == plantedStartName:
		return plantedStart
	case index.starts[name] || slices.ContainsFunc(index.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
		return start
	}
	return noRole
}

// startNames is [threadStarts], arranged for look-up.
type startNames struct {
	// roots gives the libraries in which each root may lie.
	roots    map[string][]string
	starts   map[string]bool
	prefixes []string
}

var startIndex = sync.OnceValue(func() *startNames {
	index := &startNames{roots: map[string][]string{}, starts: map[string]bool{}}
	for _, runtime := range threadStarts {
		for name := range strings.FieldsSeq(runtime.roots) {
			index.roots[name] = runtime.libraries
		}
		for name := range strings.FieldsSeq(runtime.starts) {
			if prefix, isPrefix := strings.CutSuffix(name, "*"); isPrefix {
				index.prefixes = append(index.prefixes, prefix)
			} else {
				index.starts[name] = true
			}
		}
	}
	return index
})

// holdsEntry reports whether an address is in the function at which its binary starts.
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
