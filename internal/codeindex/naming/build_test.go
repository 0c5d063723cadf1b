package naming_test

import (
	"debug/elf"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/naming"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

const pid, base, page = 7, 0x5000_0000, 4096

// program is a binary that is loaded at base.
type program struct {
	*testing.T
	path    string
	symbols []elf.Symbol
	// code is the mapping of its executable segment.
	code codeindex.Mapping
}

func build(t *testing.T, name, command string) program {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("builds for Linux on x86-64")
	}
	p, words := program{T: t, path: filepath.Join(t.TempDir(), name)}, strings.Fields(command)
	if _, linker, ok := strings.Cut(command, "-fuse-ld="); ok {
		testenv.Program(t, "ld."+strings.Fields(linker)[0])
	}
	testenv.Run(t, words[0], append(words[1:], "-O2", "-o", p.path, "testdata/orchard.c")...)
	file, err := elf.Open(p.path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	p.symbols, _ = file.Symbols()
	s := file.Progs[slices.IndexFunc(file.Progs, func(s *elf.Prog) bool { return s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 })]
	lead := s.Vaddr % page
	p.code = codeindex.Mapping{
		Path: p.path, PID: pid, Life: codeindex.Always,
		Start: base + s.Vaddr - lead, Offset: s.Off - lead, Size: (lead + s.Memsz + page - 1) &^ (page - 1),
	}
	return p
}

func (p program) symbol(name string) elf.Symbol {
	return p.symbols[slices.IndexFunc(p.symbols, func(s elf.Symbol) bool { return s.Name == name })]
}

// chain returns a sample's chain: the first byte of the leaf, and the return addresses that objdump
// shows in its callers.
func (p program) chain(functions string) []samples.Address {
	names := strings.Fields(functions)
	chain := []samples.Address{{Raw: base + p.symbol(names[0]).Value, Kind: samples.Exact}}
	for _, caller := range names[1:] {
		s := p.symbol(caller)
		listing := testenv.Run(p, "objdump", "-d", "--no-show-raw-insn", p.path,
			"--start-address="+strconv.FormatUint(s.Value, 10), "--stop-address="+strconv.FormatUint(s.Value+s.Size, 10))
		_, rest, _ := strings.Cut(listing, "\tcall")
		address, err := strconv.ParseUint(strings.TrimSuffix(strings.Fields(strings.Split(rest, "\n")[1])[0], ":"), 16, 64)
		if err != nil {
			p.Fatal(err)
		}
		chain = append(chain, samples.Address{Raw: base + address, Kind: samples.Return})
	}
	return chain
}

func newLibrary(t *testing.T) *objfile.Library {
	library := objfile.NewLibrary(objfile.Search{})
	t.Cleanup(library.Close)
	return library
}

// named returns the frames of a chain at time 100.
func named(library *objfile.Library, log *codeindex.Log, chain []samples.Address) []*samples.Frame {
	return namedIn(codeindex.New(log, &samples.Source{Arch: samples.AMD64}, library), chain)
}

func namedIn(index *codeindex.Index, chain []samples.Address) []*samples.Frame {
	view := index.View()
	view.At(pid, 100)
	return (&naming.Namer{Code: index, Inlines: true}).Name(view.AppendChain(nil, chain))
}

// names returns the functions of a chain, as in "callee < caller".
func (p program) names(functions string, mappings ...codeindex.Mapping) string {
	var names []string
	for _, frame := range named(newLibrary(p.T), &codeindex.Log{Mappings: mappings}, p.chain(functions)) {
		for _, line := range frame.Shown() {
			names = append(names, line.Function)
		}
	}
	return strings.Join(names, " < ")
}
