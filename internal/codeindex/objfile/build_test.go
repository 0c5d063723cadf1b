package objfile_test

import (
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/testenv"
)

const (
	cppSources = " testdata/shapes.cc testdata/main.cc"
	tally      = " -O2 -g -DSEED=1 testdata/tally.c"
)

// workshop is a directory in which a test builds binaries.
type workshop struct {
	testing.TB
	dir string
}

func newWorkshop(t testing.TB) workshop {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("builds for Linux on x86-64")
	}
	return workshop{t, t.TempDir()}
}

// path returns the path of a file in the workshop, and makes its directory.
func (w workshop) path(name string) string {
	path := filepath.Join(w.dir, name)
	must(w, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

// run runs commands, in which @name stands for a file in the workshop.
func (w workshop) run(commands ...string) (output string) {
	w.Helper()
	for _, command := range commands {
		words := strings.Fields(command)
		for i, word := range words {
			if before, name, ok := strings.Cut(word, "@"); ok {
				words[i] = before + w.path(name)
			}
			if linker, ok := strings.CutPrefix(word, "-fuse-ld="); ok {
				testenv.Program(w, "ld."+linker)
			}
		}
		output = testenv.Run(w, words[0], words[1:]...)
	}
	return output
}

func (w workshop) write(name, text string) string {
	must(w, os.WriteFile(w.path(name), []byte(text), 0o644))
	return w.path(name)
}

func (w workshop) read(name string) []byte {
	data, err := os.ReadFile(w.path(name))
	must(w, err)
	return data
}

func (w workshop) elf(name string) *elf.File {
	file, err := elf.Open(w.path(name))
	must(w, err)
	w.Cleanup(func() { _ = file.Close() })
	return file
}

// symbol returns a symbol as package elf reads it.
func (w workshop) symbol(binary, name string) elf.Symbol {
	w.Helper()
	symbols, err := w.elf(binary).Symbols()
	must(w, err)
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	if i < 0 {
		w.Fatalf("%s has no symbol %s", binary, name)
	}
	return symbols[i]
}

// code returns addresses inside a binary's functions: all, or about limit spread over them.
func (w workshop) code(binary string, limit int) (addresses []uint64) {
	symbols, err := w.elf(binary).Symbols()
	must(w, err)
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Value != 0 {
			for offset := range s.Size {
				addresses = append(addresses, s.Value+offset)
			}
		}
	}
	var spread []uint64
	for chunk := range slices.Chunk(addresses, len(addresses)/limit+1) {
		spread = append(spread, chunk[0])
	}
	return spread
}

func (w workshop) buildID(binary string) string {
	_, rest, _ := strings.Cut(w.run("readelf -n @"+binary), "Build ID:")
	return strings.Fields(rest)[0]
}

func (w workshop) open(binary string) *objfile.File {
	w.Helper()
	return open(w, objfile.Search{}, objfile.Ref{Path: w.path(binary)})
}

func open(t testing.TB, search objfile.Search, ref objfile.Ref) *objfile.File {
	t.Helper()
	file, err := tryOpen(t, search, ref)
	must(t, err)
	return file
}

func tryOpen(t testing.TB, search objfile.Search, ref objfile.Ref) (*objfile.File, error) {
	library := objfile.NewLibrary(search)
	t.Cleanup(library.Close)
	return library.Open(ref)
}

// chain returns the functions at an address, as in "inner < outer".
func chain(file *objfile.File, address uint64) string {
	var names []string
	for _, line := range file.Lines(address, true) {
		names = append(names, line.Function)
	}
	return strings.Join(names, " < ")
}

// wantChain checks that some address of a function has the given chain.
func wantChain(t testing.TB, file *objfile.File, function elf.Symbol, want string) {
	t.Helper()
	var seen []string
	for offset := range function.Size {
		seen = append(seen, chain(file, function.Value+offset))
	}
	if !slices.Contains(seen, want) {
		t.Errorf("%s has the chains %q, and not %q", function.Name, slices.Compact(seen), want)
	}
}

func reason(err error) string {
	if problem, ok := errors.AsType[*objfile.Problem](err); ok {
		return problem.Reason
	}
	return ""
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
