package objfile

import (
	"debug/elf"
	"math"
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/debuginfo"
	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/pclntab"
	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// File is what is known of one binary, from the binary itself, from its debug file and from the
// recording. Any of the three may be absent.
type File struct {
	// library is the one that keeps the file.
	library *Library
	// binary has the code, and dynamic is its dynamic linking. Both are nil if only names are at hand.
	binary  *image
	dynamic *dynamic
	// headers is the binary's or else the debug file's, or empty.
	headers *elf.File
	// segments is nil if addresses are the same as file offsets.
	segments []elf.ProgHeader
	plt      []*elf.Section
	starts   functionStarts
	dart     bool
	buildID  string
	canFetch bool

	// finders name an address. The first that knows it wins.
	finders []finder
	// The results of these are nil where the file has no such thing.
	debugFile, supplement func() *image
	dartFunctions         func() ranges.Index[struct{}]
	dartSymbols           func() []byte
	dwarf                 func() *debuginfo.Data
	goTable               func() *pclntab.Table
	stubs, exported       func() *symbolTable
	symtabs               []func() *symbolTable // ELF's, in the order in which they count
	linkerFolds           func() bool
	startsByName          func() map[string]uint64
	// fetched is the same binary with a debug file from a server, or why there is none.
	fetched func() outcome[*File]
	// kernel is nil unless the file is the kernel's image or a module.
	kernel func() kernelCode

	shownNames  memo.Flat[string]
	linesByName memo.Flat[[]samples.Line]
	// These serve all the processes and inputs that map the file.
	goSymbolAt memo.Flat[Symbol]
	linesAt    memo.Flat[[]samples.Line]
	callsAt    memo.Once[uint64, debuginfo.Calls]
	foldsAt    memo.Once[uint64, *Fold]
	sections   memo.Once[string, []byte]
	routines   routines
	builtByGo  memo.Lazy[bool]
}

// Arch returns the architecture of the code, or "" if it is unknown or another than the two.
func (f *File) Arch() samples.Arch { return archOf(f.headers) }

func archOf(headers *elf.File) samples.Arch {
	switch {
	case headers.Class != elf.ELFCLASS64:
		return ""
	case headers.Machine == elf.EM_X86_64:
		return samples.AMD64
	case headers.Machine == elf.EM_AARCH64:
		return samples.ARM64
	}
	return ""
}

// Address returns the address at which a file offset is loaded.
func (f *File) Address(offset uint64) (uint64, bool) {
	for i := range f.segments {
		if s := &f.segments[i]; offset-s.Off < s.Filesz {
			return offset - s.Off + s.Vaddr, true
		}
	}
	return offset, f.segments == nil
}

// Offset returns the file offset from which an address is loaded.
func (f *File) Offset(address uint64) (uint64, bool) {
	for _, s := range f.segments {
		if address-s.Vaddr < s.Filesz {
			return address - s.Vaddr + s.Off, true
		}
	}
	return address, f.segments == nil
}

// IsCode reports whether an address lies in an executable segment.
func (f *File) IsCode(address uint64) bool {
	for i := range f.segments {
		if s := &f.segments[i]; s.Flags&elf.PF_X != 0 && address-s.Vaddr < s.Memsz {
			return true
		}
	}
	return false
}

// HasCodeAt reports whether a range of file offsets lies in the pages of an executable segment.
func (f *File) HasCodeAt(offset, size uint64) bool {
	const page = 4 << 10
	return slices.ContainsFunc(f.segments, func(s elf.ProgHeader) bool {
		first, end := s.Off&^(page-1), (s.Off+s.Filesz+page-1)&^(page-1)
		return s.Flags&elf.PF_X != 0 && first <= offset && offset < end && size <= end-offset
	})
}

// Entry returns the address at which the program starts, or 0.
func (f *File) Entry() uint64 { return f.headers.Entry }

// IsStatic reports whether the file is an executable that needs no dynamic linker.
func (f *File) IsStatic() bool {
	if slices.ContainsFunc(f.headers.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return false
	}
	return f.headers.Type == elf.ET_EXEC || f.binary != nil && guarded(f.binary.isPIE)
}

// IsDart reports whether the file is a Dart AOT snapshot.
func (f *File) IsDart() bool { return f.dart }

// isGo reports whether Go's linker made the file, or a part of it.
func (f *File) isGo() bool {
	return *f.builtByGo.Get(func() bool { return f.headers.Section(".go.buildinfo") != nil })
}

// Bytes returns size bytes from an address on, or fewer if the segment ends before.
func (f *File) Bytes(address, size uint64) []byte {
	if f.binary == nil {
		return nil
	}
	return f.binary.bytesAt(address, size)
}

// Section returns the address and the uncompressed bytes of a section of the binary or, failing
// that, of its debug file. The bytes are empty if neither has it.
func (f *File) Section(name string) (address uint64, data []byte) {
	holder := f.binary
	if holder == nil || holder.named(name) == nil {
		holder = f.debugFile()
	}
	if holder == nil || holder.named(name) == nil {
		return 0, nil
	}
	return holder.Section(name).Addr, f.sections.Get(name, func() []byte {
		return guarded(func() []byte { return holder.section(name).Prefix(math.MaxUint64) })
	})
}

// Slot returns what is bound to the slot of the global offset table at an address.
func (f *File) Slot(address uint64) (slot Slot, ok bool) {
	if f.dynamic != nil {
		_ = mapped.Guard(func() { slot, ok = f.dynamic.slot(address) })
	}
	return slot, ok
}

// Export returns the symbol to which the dynamic linker would bind a name in this file. An empty
// version asks for the default one.
func (f *File) Export(name, version string) (export Export, ok bool) {
	if f.dynamic != nil {
		_ = mapped.Guard(func() { export, ok = f.dynamic.export(name, version) })
	}
	return export, ok
}

// isPIE tells a position-independent executable from a shared library.
func (im *image) isPIE() bool {
	flags, _ := im.DynValue(elf.DT_FLAGS_1)
	return len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0
}
