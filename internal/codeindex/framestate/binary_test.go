package framestate

import (
	"debug/elf"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

const (
	clangAMD64 = "clang --target=x86_64-linux-gnu -fuse-ld=lld"
	clangARM64 = "clang --target=aarch64-linux-gnu -fuse-ld=lld"
	gccARM64   = "aarch64-linux-gnu-gcc"
)

// program is an ELF file under test.
type program struct {
	*elf.File
	t     testing.TB
	path  string
	arch  samples.Arch
	table *Table
}

func open(t testing.TB, path string) *program {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	p := &program{File: file, t: t, path: path, arch: samples.AMD64}
	if file.Machine == elf.EM_AARCH64 {
		p.arch = samples.ARM64
	}
	p.table = NewTable(p.arch, p.frameSections())
	return p
}

// compiler splits a command, and skips a test of the host's own compilers where they make no ELF
// for x86-64.
func compiler(t testing.TB, command string) (name string, args []string) {
	t.Helper()
	words := strings.Fields(command)
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("needs the tools of x86-64 Linux")
	}
	if strings.Contains(command, "=lld") {
		testenv.Program(t, "ld.lld")
	}
	if strings.Contains(command, "=mold") {
		testenv.Program(t, "mold")
	}
	return words[0], words[1:]
}

func build(t testing.TB, command, source string) *program {
	t.Helper()
	name, args := compiler(t, command)
	path := filepath.Join(t.TempDir(), "program")
	testenv.Run(t, name, append(args, "-o", path, source)...)
	return open(t, path)
}

// library opens a library that comes with a compiler.
func library(t testing.TB, command, file string) *program {
	t.Helper()
	name, _ := compiler(t, command)
	path := strings.TrimSpace(testenv.Run(t, name, "-print-file-name="+file))
	if !filepath.IsAbs(path) {
		testenv.Lacks(t, file)
	}
	return open(t, path)
}

func (p *program) section(name string) Section {
	s := p.Section(name)
	if s == nil {
		return Section{}
	}
	data, err := s.Data()
	if err != nil {
		p.t.Fatal(err)
	}
	return Section{s.Addr, data}
}

func (p *program) frameSections() Sections {
	return Sections{
		EHFrame:    p.section(".eh_frame"),
		EHFrameHdr: p.section(".eh_frame_hdr"),
		DebugFrame: func() []byte { return p.section(".debug_frame").Data },
	}
}

func (p *program) symbols() map[string]elf.Symbol {
	list, err := p.Symbols()
	if err != nil {
		p.t.Fatal(err)
	}
	byName := map[string]elf.Symbol{}
	for _, s := range list {
		byName[s.Name] = s
	}
	return byName
}

func (p *program) code(text Section, start, end uint64) Code {
	return Code{Arch: p.arch, Start: start, Bytes: text.Data[start-text.Address : end-text.Address]}
}

// functions returns the code in .text that has an FDE.
func (p *program) functions() []Code {
	var functions []Code
	text := p.section(".text")
	for address := text.Address; address < text.Address+uint64(len(text.Data)); address++ {
		if fde, err := p.table.Find(address); err == nil {
			code := p.code(text, fde.Start, fde.End)
			code.FDE, address = fde, fde.End-1
			functions = append(functions, code)
		}
	}
	return functions
}

func exact(address uint64) samples.Address {
	return samples.Address{Raw: address, Kind: samples.Exact}
}
