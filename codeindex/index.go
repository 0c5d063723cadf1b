package codeindex

import (
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Index is the code of one input, by process, address and time. It is safe for concurrent use.
type Index struct {
	// Table holds the frames that the index resolves addresses to.
	Table *samples.Table

	log     *Log
	source  *samples.Source
	library *objfile.Library

	// hasUserCode is set if a runtime has announced any code.
	hasUserCode bool

	processes processes
	threads   threadNames
	// modules describes each of log.Mappings to the exports.
	modules []samples.Module
	// embedded holds log.Files by path and build id.
	embedded map[[2]string]*EmbeddedFile
	// lastAtPath holds the file that was mapped last from each path.
	lastAtPath map[pathOnDevice]*Mapping
	// hits holds the files that samples lie in, if [Index.Witness] had to find them.
	hits map[fileVersion]*hits

	frames          memo.Timed[Span, *samples.Frame]
	regions         memo.Map[regionKey, *Region]
	regionsByNumber memo.Array[*Region]
	regionCount     atomic.Uint32
	ambiguous       memo.Map[string, *Code]
	names           memo.Map[samples.Names, *samples.Names]
	// named has, for each of log.Frames, its frame in the table once it has been asked for.
	named []atomic.Pointer[samples.Frame]
	// moduleRegions serve the frames of log.Frames that have no names.
	moduleRegions memo.Map[*samples.Module, *Region]
	binaries      memo.Once[*addressSpace, []*Region]
	families      memo.Lazy[map[*addressSpace]*family]
}

// New indexes a log, which must not change afterwards. Binaries come from library.
func New(log *Log, source *samples.Source, library *objfile.Library) *Index {
	history := log.history()
	x := &Index{
		Table: new(samples.Table), log: log, source: source, library: library.ForInput(),
		lastAtPath: lastAtEachPath(log),
		processes:  history.processes, threads: history.threads,
		modules: make([]samples.Module, len(log.Mappings)), embedded: map[[2]string]*EmbeddedFile{},
		named: make([]atomic.Pointer[samples.Frame], len(log.Frames)),
	}
	for i, f := range log.Files {
		x.embedded[[2]string{f.Path, f.BuildID}] = &log.Files[i]
	}
	for i, m := range log.Mappings {
		x.modules[i] = samples.Module{Path: m.Path, BuildID: m.BuildID, Start: m.Start, Size: m.Size, Offset: m.Offset}
	}
	x.markExecutable(x.processes.shared)
	for _, p := range x.processes.all {
		if p.parent == nil {
			x.markExecutable(p)
		}
	}
	x.hasUserCode = slices.ContainsFunc(log.Code, func(c Code) bool { return c.Kind != Kernel })
	x.restoreCopiedCode()
	return x
}

// markExecutable finds a process's main binary: the first file that it mapped and is no library.
func (x *Index) markExecutable(p *addressSpace) {
	var first *Mapping
	for _, t := range p.mappings.tenants {
		m := &x.log.Mappings[t.index]
		isProgram := m.HasFile() && !m.Kernel && m.Path[0] != '[' && !strings.Contains(path.Base(m.Path), ".so")
		if isProgram && (first == nil || m.Life.From < first.Life.From) {
			first = m
		}
	}
	for _, t := range p.mappings.tenants {
		if module := &x.modules[t.index]; first != nil && module.Path == first.Path {
			module.Main = true
		}
	}
}

const memfdPrefix = "/memfd:"

// HasFile reports whether the mapping shows a file or an image, unlike the memory that runtimes
// generate code in.
func (m *Mapping) HasFile() bool {
	if strings.HasPrefix(m.Path, memfdPrefix) { // a library that was never on a disk, or a JIT's memory
		return m.BuildID != ""
	}
	for _, prefix := range [...]string{
		"//anon", "[heap]", "[stack", "[anon", "/dev/zero", "/anon_hugepage", "/SYSV",
	} {
		if strings.HasPrefix(m.Path, prefix) {
			return false
		}
	}
	return m.Path != ""
}
