package objfile

import (
	"bytes"
	"debug/elf"
	"io"

	"github.com/ulikunitz/xz"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/debuginfo"
	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/pclntab"
	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
)

// finder is one source of symbols.
type finder func(address uint64) (Symbol, bool)

func lazily(read func() *symbolTable) finder {
	table := once(read)
	return func(address uint64) (Symbol, bool) { return table().lookup(address) }
}

func nothing[T any]() *T { return nil }

func (l *Library) newBareFile() *File {
	f := &File{
		library: l, headers: new(elf.File), debugFile: nothing[image], dwarf: nothing[debuginfo.Data],
		goTable: nothing[pclntab.Table], stubs: nothing[symbolTable], exported: nothing[symbolTable],
	}
	f.supplement, f.dartSymbols = nothing[image], func() []byte { return nil }
	f.fetched = func() outcome[*File] { return outcome[*File]{} }
	f.dartFunctions = once(func() (none ranges.Index[struct{}]) {
		if !f.dart || f.dynamic == nil {
			return none
		}
		return f.dynamic.dartFunctions()
	})
	f.startsByName, f.linkerFolds = once(f.readStartsByName), once(f.readLinkerFolds)
	return f
}

// attach makes the parts, and what can be found from them, the file's sources. None is read yet.
func (l *Library) attach(f *File, p parts) {
	im := p.binary
	dynamic := newDynamic(im)
	f.headers, f.segments = im.File, im.segments()
	f.starts, f.dart = guarded(im.functionStarts), guarded(dynamic.isDartSnapshot)
	f.debugFile = once(func() *image {
		if p.debugFile != nil {
			return p.debugFile
		}
		if im.hasDWARF() && im.hasSymbols() {
			return im
		}
		return l.findDebugFile(im, f.dart)
	})
	dwarfFile := once(func() *image { return firstWithDWARF(im, f.debugFile()) })
	f.supplement = once(func() *image {
		if p.supplement != nil || dwarfFile() == nil {
			return p.supplement
		}
		return l.findSupplement(dwarfFile())
	})
	f.dwarf = once(func() *debuginfo.Data { return l.readDWARF(im, dwarfFile(), f.supplement()) })
	f.dartSymbols = once(func() []byte {
		list, _ := readRegular(im.path + ".sym")
		return list
	})
	f.symtabs = []func() *symbolTable{
		once(func() *symbolTable { return f.readSymtab(im) }),
		once(func() *symbolTable {
			if debugFile := f.debugFile(); debugFile != im {
				return f.readSymtab(debugFile)
			}
			return nil
		}),
		once(func() *symbolTable { return dynamic.functions(f.starts) }),
		once(func() *symbolTable { return f.readSymtab(im.miniDebugInfo()) }),
	}
	f.exported = f.symtabs[2]
	f.finders = []finder{f.goFunction, f.elfFunction, lazily(func() *symbolTable { return readDartSymbols(f.dartSymbols(), f.starts) })}
	f.buildID, f.canFetch = im.buildID, l.Fetches()
	f.fetched = once(func() outcome[*File] { return l.withFetchedDebugFile(f, im, dwarfFile()) })
	if !im.hasCode() {
		return
	}
	f.binary, f.dynamic = im, dynamic
	if f.isGo() {
		f.goTable = once(im.goTable)
	}
	if f.Arch() != "" {
		f.plt, f.stubs = im.pltSections(), once(f.readStubs)
	}
	if f.isVDSO() {
		f.finders = append(f.finders, lazily(f.readVDSOBodies))
	}
}

func (f *File) readSymtab(im *image) *symbolTable {
	if im == nil {
		return nil
	}
	return im.symtab().functions(f.starts)
}

// firstWithDWARF passes over images that are nil.
func firstWithDWARF(images ...*image) *image {
	for _, im := range images {
		if im != nil && im.hasDWARF() {
			return im
		}
	}
	return nil
}

// readDWARF reads a binary's DWARF, which lies in holder. That and the supplement may be nil.
func (l *Library) readDWARF(binary, holder, supplement *image) *debuginfo.Data {
	if holder == nil {
		return nil
	}
	var shared *debuginfo.Data
	if supplement != nil {
		shared = debuginfo.New(supplement.section, nil, nil)
	}
	return debuginfo.New(func(name string) debuginfo.Section {
		section := holder.section(name)
		if name == ".debug_info" {
			l.readAhead(section)
		}
		return section
	}, shared, l.splitFiles(binary, holder))
}

// Images returns the whole files that f is read from, for a recording to hold. Each is nil if there
// is none apart from those before.
func (f *File) Images() (binary, debug, supplement []byte) {
	f = f.best()
	if f.binary != nil {
		binary = f.binary.whole
	}
	if im := f.debugFile(); im == nil {
		debug = f.dartSymbols()
	} else if im != f.binary {
		debug = im.whole
	}
	if im := f.supplement(); im != nil {
		supplement = im.whole
	}
	return binary, debug, supplement
}

// miniDebugInfo returns the compressed ELF file of symbols that Fedora and Android leave in a
// stripped binary, or nil.
func (im *image) miniDebugInfo() *image {
	stream, err := xz.NewReader(bytes.NewReader(im.named(".gnu_debugdata")))
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(stream, maxReadSize))
	if err != nil {
		return nil
	}
	inner, _ := parseHeaders(data)
	return inner
}

// embedded finds the symbols that a recording holds. Place turns their starts into addresses.
func embedded(symbols []Symbol, place func(uint64) (uint64, bool)) finder {
	return lazily(func() *symbolTable {
		placed := make([]Symbol, 0, len(symbols))
		for _, s := range symbols {
			if start, ok := place(s.Start); ok {
				placed = append(placed, Symbol{s.Name, start, s.Size})
			}
		}
		return tableOf(placed)
	})
}
