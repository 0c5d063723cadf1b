package objfile

import (
	"cmp"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/pclntab"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/samples"
)

// Function returns the symbol that holds an address. An address in a gap has none. A stub of the
// procedure linkage table has a name such as "malloc@plt".
func (f *File) Function(address uint64) (symbol Symbol, ok bool) {
	_ = mapped.Guard(func() {
		if f.inPLT(address) {
			symbol, ok = f.stubs().lookup(address)
		} else {
			symbol, ok = f.symbol(address)
		}
	})
	return symbol, ok
}

func (f *File) symbol(address uint64) (Symbol, bool) {
	for _, find := range f.finders {
		if symbol, ok := find(address); ok {
			return symbol, true
		}
	}
	return Symbol{}, false
}

func (f *File) elfFunction(address uint64) (Symbol, bool) {
	return f.symtabOf(address).lookup(address)
}

// symtabOf returns the first of ELF's tables that has a symbol at an address, or nil.
func (f *File) symtabOf(address uint64) *symbolTable {
	for _, table := range f.symtabs {
		if table().covers(address) {
			return table()
		}
	}
	return nil
}

func (f *File) goFunction(address uint64) (Symbol, bool) {
	if f.goTable() == nil {
		return Symbol{}, false
	}
	symbol := f.goSymbolAt.Get(address, func() (symbol Symbol) {
		if function, ok := f.findGo(address); ok {
			symbol = Symbol{function.Name(), function.Start, function.End - function.Start}
		}
		return symbol
	})
	return symbol, symbol.Size > 0
}

func (f *File) findGo(address uint64) (pclntab.Function, bool) {
	if table := f.goTable(); table != nil {
		return table.Find(address)
	}
	return pclntab.Function{}, false
}

// Lines names an address: with inlines, the inlined functions from the innermost out, and last the
// function that holds them all. It is empty if the address has no name, and must not be changed.
func (f *File) Lines(address uint64, inlines bool) []samples.Line {
	lines := f.linesAt.Get(address, func() []samples.Line {
		return guarded(func() []samples.Line { return f.best().lines(address) })
	})
	return withInlines(lines, inlines)
}

func withInlines(lines []samples.Line, inlines bool) []samples.Line {
	if !inlines && len(lines) > 1 {
		return lines[len(lines)-1:]
	}
	return lines
}

func (f *File) lines(address uint64) []samples.Line {
	if f.kernel != nil && f.kernel().vmlinux != nil {
		return f.kernel().vmlinux.lines(address - f.kernel().shift)
	}
	if function, ok := f.findGo(address); ok {
		return function.Lines(address)
	}
	if f.dart {
		return f.dartLines(address)
	}
	if fold := f.anyFold(address); fold.IsAmbiguous() {
		return []samples.Line{{Function: fold.name}}
	}
	symbol, _ := f.Function(address)
	lines := f.sourceLines(address)
	if len(lines) == 0 {
		lines = []samples.Line{{}}
	}
	// The symbol has the name that callers use: malloc, where DWARF says __libc_malloc. But where a
	// linker has folded equal functions, only DWARF's name agrees with the lines.
	outer := &lines[len(lines)-1]
	if symbol.Name != "" && (!isMangled(outer.SystemName) || f.shown(outer.SystemName) == f.shown(symbol.Name)) {
		outer.Function, outer.SystemName = f.shown(symbol.Name), symbol.Name
	}
	if outer.Function == "" {
		return nil
	}
	return lines
}

// sourceLines returns what DWARF says of an address.
func (f *File) sourceLines(address uint64) []samples.Line {
	if f.inPLT(address) || f.dwarf() == nil {
		return nil
	}
	lines := f.dwarf().Lines(address)
	for i := range lines {
		line := &lines[i]
		if isMangled(line.SystemName) || line.Function == "" {
			line.Function = f.shown(line.SystemName)
		}
		if i < len(lines)-1 {
			line.Function = cmp.Or(line.Function, "[inlined]")
		}
		line.SystemName = cmp.Or(line.SystemName, line.Function)
	}
	return lines
}

func (f *File) shown(name string) string {
	return f.shownNames.Get(name, func() string { return Demangle(name) })
}

// FunctionOffset returns the file offset at which the function of an address starts, or 0 if the
// file does not say.
func (f *File) FunctionOffset(address uint64) uint64 {
	start := guarded(func() uint64 { return f.functionStart(address) })
	offset, ok := f.Offset(start)
	if !ok || start == 0 {
		return 0
	}
	return offset
}

func (f *File) functionStart(address uint64) uint64 {
	// A function's cold part also starts in a frame, but is not as large as a VM's built-in code.
	const largestColdPart = 64 << 10
	if function := f.dartFunctions().Innermost(address); function != nil {
		return function.Start
	}
	if f.binary == nil || f.Arch() == "" {
		return 0
	}
	fde, err := f.frameTable().Find(address)
	if err != nil || fde.End-fde.Start > largestColdPart && isBlanket(fde) {
		return 0
	}
	return fde.Start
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
