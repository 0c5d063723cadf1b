package objfile

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/samples"
)

// Several symbols at one address are either aliases, such as malloc and __libc_malloc, or separate
// functions with equal code, which a linker or a compiler has folded into one. Any alias is a right
// name. Of folded functions only the caller can tell which one ran.

// Fold is code that several functions share.
type Fold struct {
	file *File
	// symbols are the functions' names, in order. Owner is the one that DWARF describes, or "".
	symbols []string
	owner   string
	// name is such as "[ambiguous] a | b". It is empty if all are shown alike, as are the instances
	// of a template.
	name string
}

// Fold returns the functions that share the code at an address, or nil if it is only one's.
func (f *File) Fold(address uint64) *Fold {
	return guarded(func() *Fold { return f.best().anyFold(address) })
}

// IsAmbiguous reports whether the functions have different names to show.
func (fold *Fold) IsAmbiguous() bool { return fold != nil && fold.name != "" }

// Owner returns the function that the code's debug information is that of, or "".
func (fold *Fold) Owner() string { return fold.owner }

// Lines names an address as part of one of the functions. The lines of the others are lost.
func (fold *Fold) Lines(address uint64, symbol string, inlines bool) []samples.Line {
	var lines []samples.Line
	if symbol == fold.owner {
		lines = guarded(func() []samples.Line { return fold.file.sourceLines(address) })
	}
	if len(lines) == 0 {
		lines = []samples.Line{{}}
	}
	outer := &lines[len(lines)-1]
	outer.Function, outer.SystemName = fold.file.shown(symbol), symbol
	return withInlines(lines, inlines)
}

func (f *File) anyFold(address uint64) *Fold {
	if f.dart || f.goTable() != nil {
		return nil
	}
	table := f.symtabOf(address)
	peers := table.appendPeers(make([]*tableEntry, 0, 4), address)
	if len(peers) < 2 {
		return nil
	}
	return f.foldsAt.Get(peers[0].Start, func() *Fold { return f.readFold(table, peers) })
}

func (f *File) readFold(table *symbolTable, peers []*tableEntry) *Fold {
	fold, start := &Fold{file: f}, peers[0].Start
	if f.dwarf() != nil {
		fold.owner = f.dwarf().Owner(start)
	}
	var names []string
	for _, e := range peers {
		names = append(names, sourceSymbol(string(table.name(e.Value.name))))
	}
	for i, name := range names {
		if f.isOwnFunction(name, peers[i], fold.owner, names) {
			fold.symbols = append(fold.symbols, name)
		}
	}
	slices.Sort(fold.symbols)
	fold.symbols = slices.Compact(fold.symbols)
	signatures, shown := distinct(fold.symbols, signature), distinct(fold.symbols, f.shown)
	if len(signatures) < 2 {
		return nil
	}
	if !slices.Contains(fold.symbols, fold.owner) {
		// GCC gives a C++ function that is local to its file only its bare name.
		matching := slices.DeleteFunc(slices.Clone(fold.symbols), func(s string) bool { return !hasBareName(f.shown(s), fold.owner) })
		fold.owner = ""
		if len(matching) == 1 {
			fold.owner = matching[0]
		}
	}
	if len(shown) > 1 {
		const shownNames = 3
		if len(shown) > shownNames {
			shown = append(shown[:shownNames], "...")
		}
		fold.name = "[ambiguous] " + strings.Join(shown, " | ")
	}
	return fold
}

// isOwnFunction tells a function with source of its own from an alias. Owner is the name that DWARF
// gives the code, and names are those of all the symbols there.
func (f *File) isOwnFunction(name string, e *tableEntry, owner string, names []string) bool {
	// The most DWARF that is worth reading in full to settle one name.
	const searchable = 64 << 20
	switch {
	case isMangled(name):
		// C++ and Rust have no use for aliases, but for an allocator's operators new and delete.
		return !slices.ContainsFunc([]string{"_Znw", "_Zna", "_Zdl", "_Zda"}, func(p string) bool { return strings.HasPrefix(name, p) })
	case owner != "" && (name == owner || f.dwarf().UnitDefines(e.Start, name)):
		return true
	case !f.linkerFolds():
		return false // a compiler folds only within a unit
	case owner != "" && f.dwarf().Size() <= searchable:
		return f.dwarf().Defines(name)
	}
	// Aliases are mostly weak, or reserved names such as __libc_malloc beside their plain ones.
	isVariant := func(other string) bool { return other != name && strings.HasSuffix(name, "_"+other) }
	return !e.Value.weak && !strings.HasPrefix(name, "_") && !slices.ContainsFunc(names, isVariant)
}

// readLinkerFolds reports whether lld, mold or gold made the file. GNU ld folds nothing.
func (f *File) readLinkerFolds() bool {
	_, comment := f.Section(".comment")
	return bytes.Contains(comment, []byte("LLD")) || bytes.Contains(comment, []byte("mold")) ||
		f.headers.Section(".note.gnu.gold-version") != nil
}

// sourceSymbol returns a symbol as DWARF has it, without a version or the suffix of a clone.
func sourceSymbol(name string) string { return withoutCloneSuffixes(withoutVersion(name)) }

func hasBareName(shown, bare string) bool {
	return bare != "" && (shown == bare || strings.HasSuffix(shown, "::"+bare))
}

// distinct returns the results of change, sorted and each once.
func distinct(names []string, change func(string) string) (results []string) {
	for _, name := range names {
		results = append(results, change(name))
	}
	slices.Sort(results)
	return slices.Compact(results)
}

// Callees returns the linker's names of the functions that the debug information says are called
// from an address's function: by the call that returns to returnAddress or, if that is 0, by any.
func (f *File) Callees(address, returnAddress uint64) (symbols []string) {
	calls := f.best().describedCalls(address)
	if returnAddress == 0 && !calls.Complete {
		return nil
	}
	for _, site := range calls.Sites {
		if cmp.Or(returnAddress, site.Return) == site.Return && site.Callee != "" {
			symbols = append(symbols, site.Callee)
		}
	}
	return symbols
}

// Only returns the one of the functions that is among the callees, or "".
func (fold *Fold) Only(callees []string) (symbol string) {
	for _, s := range fold.symbols {
		isCallee := func(callee string) bool { return callee == s || hasBareName(fold.file.shown(s), callee) }
		if !slices.ContainsFunc(callees, isCallee) {
			continue
		}
		if symbol != "" {
			return ""
		}
		symbol = s
	}
	return symbol
}
