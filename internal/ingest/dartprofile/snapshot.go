package dartprofile

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/ingest/perfetto"
)

// A snapshot's code has two parts, one after the other: the VM's stubs, and the program. A trace
// has a mapping for each, with the isolate group's number in place of a build id. The program's
// path is as it was typed, with a slash put in front.
const (
	groupPrefix = "ig/"
	vmStubsPath = "/vm-isolate"
	// mostPadding bounds the alignment and the header between the two parts.
	mostPadding = 256
)

func isInSnapshot(f *perfetto.Frame) bool {
	m := f.Mapping
	return strings.HasPrefix(m.BuildID, groupPrefix) && m.Start < m.End && f.PC <= m.End-m.Start
}

// snapshotCode gathers the AOT code that a trace's frames lie in.
type snapshotCode struct {
	names map[perfetto.Location][]string
	// symbols holds the names that the trace gives to pcs, at run-time addresses.
	symbols map[codePart][]codeindex.EmbeddedSymbol
}

type codePart struct {
	pid        int64
	start, end uint64
	path       string
}

func newSnapshotCode(trace *perfetto.Trace) *snapshotCode {
	return &snapshotCode{trace.Symbols, map[codePart][]codeindex.EmbeddedSymbol{}}
}

func (c *snapshotCode) note(f *perfetto.Frame, pid int64) {
	if !isInSnapshot(f) {
		return
	}
	part := codePart{pid, f.Mapping.Start, f.Mapping.End, f.Mapping.Path}
	symbols := c.symbols[part]
	// The VM names the pcs when the trace is stopped, as far as the snapshot has names.
	location := perfetto.Location{Module: f.Mapping.Module, PC: f.PC}
	for _, name := range c.names[location] {
		symbols = append(symbols, codeindex.EmbeddedSymbol{Name: name, Start: part.start + f.PC, Size: 1})
	}
	delete(c.names, location)
	c.symbols[part] = symbols
}

// mappings returns a mapping for each snapshot, and the names that the trace has for its pcs.
func (c *snapshotCode) mappings(tracePath string) (mappings []codeindex.Mapping, files []codeindex.EmbeddedFile) {
	parts := slices.SortedFunc(maps.Keys(c.symbols), func(a, b codePart) int {
		return cmp.Or(cmp.Compare(a.pid, b.pid), cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end), cmp.Compare(a.path, b.path))
	})
	uses := map[string]int{}
	for len(parts) > 0 {
		first, last := parts[0], parts[0]
		symbols := c.symbols[first]
		parts = parts[1:]
		if first.path == vmStubsPath && len(parts) > 0 && parts[0].pid == first.pid && parts[0].start-first.end <= mostPadding {
			last, parts = parts[0], parts[1:]
			symbols = append(symbols, c.symbols[last]...)
		}
		for i := range symbols {
			symbols[i].Start -= first.start
		}
		path := findProgram(last.path, tracePath)
		uses[path]++
		files = append(files, codeindex.EmbeddedFile{Path: path, Symbols: symbols})
		mappings = append(mappings, codeindex.Mapping{
			Path: path, Start: first.start, Size: last.end - first.start, PID: first.pid, Life: codeindex.Always, Snapshot: true,
		})
	}
	// Names go with a path. Where joined traces have it several times, it may be several builds.
	return mappings, slices.DeleteFunc(files, func(f codeindex.EmbeddedFile) bool { return len(f.Symbols) == 0 || uses[f.Path] > 1 })
}

// findProgram undoes the slash that the VM puts in front of a relative path. The trace does not say
// what the path was relative to, so it tries the trace's directory and the current one.
func findProgram(recorded, tracePath string) string {
	relative := strings.TrimPrefix(strings.TrimPrefix(recorded, "/"), "file://")
	beside := filepath.Dir(tracePath)
	candidates := []string{filepath.Join(beside, relative), filepath.Join(beside, filepath.Base(relative)), relative}
	if !strings.HasPrefix(relative, ".") {
		candidates = slices.Insert(candidates, 0, recorded)
	}
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			absolute, _ := filepath.Abs(path)
			return absolute
		}
	}
	if strings.HasPrefix(relative, ".") {
		return relative
	}
	return recorded
}
