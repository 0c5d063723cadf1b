package objfile

import (
	"bytes"
	"debug/elf"
	"io"

	"github.com/ulikunitz/xz"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/debuginfo"
	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/pclntab"
)

// finder is one source of symbols.
type finder func(address uint64) (Symbol, bool)

func lazily(read func() *symbolTable) finder {
	table := once(read)
	return func(address uint64) (Symbol, bool) { return table().lookup(address) }
}

func nothing[T any]() *T { return nil }

func newBareFile() *File {
	f := &File{
		headers: new(elf.File), debugFile: nothing[image], dwarf: nothing[debuginfo.Data],
		goTable: nothing[pclntab.Table], stubs: nothing[symbolTable], exported: nothing[symbolTable],
	}
	f.startsByName = once(f.readStartsByName)
	return f
}

// attach makes an image, and what can be found from it, the file's sources. None is read yet.
func (l *Library) attach(f *File, im *image) {
	dynamic := newDynamic(im)
	f.headers, f.segments = im.File, im.segments()
	f.starts, f.dart = guarded(im.functionStarts), guarded(dynamic.isDartSnapshot)
	f.debugFile = once(func() *image {
		if im.hasDWARF() && im.hasSymbols() {
			return im
		}
		return l.findDebugFile(im, f.dart)
	})
	f.dwarf = once(func() *debuginfo.Data { return l.readDWARF(im, f.debugFile()) })
	f.exported = once(func() *symbolTable { return dynamic.functions(f.starts) })
	f.finders = []finder{
		f.goFunction,
		lazily(func() *symbolTable { return f.readSymtab(im) }),
		lazily(func() *symbolTable {
			if debugFile := f.debugFile(); debugFile != im {
				return f.readSymtab(debugFile)
			}
			return nil
		}),
		func(address uint64) (Symbol, bool) { return f.exported().lookup(address) },
		lazily(func() *symbolTable { return f.readSymtab(im.miniDebugInfo()) }),
		lazily(func() *symbolTable { return readDartSymbols(im.path+".sym", f.starts) }),
	}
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

// readDWARF reads the first of the images that has any. An image may be nil.
func (l *Library) readDWARF(images ...*image) *debuginfo.Data {
	for _, im := range images {
		if im == nil || !im.hasDWARF() {
			continue
		}
		var shared *debuginfo.Data
		if supplement := l.findSupplement(im); supplement != nil {
			shared = debuginfo.New(supplement.section, nil, nil)
		}
		return debuginfo.New(func(name string) debuginfo.Section {
			section := im.section(name)
			if name == ".debug_info" {
				l.readAhead(section)
			}
			return section
		}, shared, l.splitFiles(images[0], im))
	}
	return nil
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
