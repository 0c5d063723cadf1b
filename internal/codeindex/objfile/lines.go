package objfile

import (
	"cmp"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/pclntab"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/memo"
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
	for _, table := range f.symtabs {
		if e := table().find(address); e != nil {
			return table().symbolOf(e)
		}
	}
	return Symbol{}, false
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
	symbol := *f.goSymbolAt.Get(address, func() (symbol Symbol) {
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
	lines := *f.linesAt.Get(address, func() []samples.Line {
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
		return f.linesOfSymbol(symbol.Name)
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

// linesOfSymbol names an address of which no more is known. All in one function share the result.
func (f *File) linesOfSymbol(name string) []samples.Line {
	return *f.linesByName.Get(memo.HashString(name), func() []samples.Line {
		if shown := Demangle(name); shown != "" {
			return []samples.Line{{Function: shown, SystemName: name}}
		}
		return nil
	})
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
	return *f.shownNames.Get(memo.HashString(name), func() string { return Demangle(name) })
}

// FunctionOffset returns the file offset at which the function of an address starts, or 0 if that
// is not known.
func (f *File) FunctionOffset(address uint64) uint64 {
	// One unwind entry may cover all of a VM's built-in code. A function's cold part also starts in
	// a frame, but is not as large.
	const largestColdPart = 64 << 10
	if f.Arch() == "" {
		return 0
	}
	return guarded(func() uint64 {
		routine, _ := f.Routine(address)
		if routine == nil || len(routine.Bytes) > largestColdPart && routine.FDE != nil && isBlanket(routine.FDE) {
			return 0
		}
		offset, _ := f.Offset(routine.Start)
		return offset
	})
}
