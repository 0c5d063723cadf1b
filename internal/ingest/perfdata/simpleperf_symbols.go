package perfdata

import (
	"math"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/internal/protobuf"
)

// The types of file whose symbols simpleperf embeds.
const (
	dsoKernel = iota
	dsoKernelModule
	dsoELF
	dsoDex
	dsoSymbolMap
)

// dso is a file's symbols, at the addresses that the file itself gives them.
type dso struct {
	path    string
	kind    uint64
	symbols []codeindex.EmbeddedSymbol
	// base is the first executable address. It lies at baseOffset in the file or, for a kernel
	// module, in the mapping. Old recordings lack that offset: base is then where the mapping starts.
	base       uint64
	baseOffset *uint64
}

// readSimpleperfFiles reads, for each file: u32 size of the rest, path, u32 type, base, u32 count,
// count × (address, u32 size, name), and for some types the base's offset.
func (p *reader) readSimpleperfFiles(c *cursor.Cursor) error {
	for c.More() {
		entry := p.order.Cursor(c.Bytes(uint64(c.U32())))
		file := &dso{path: readText(&entry), kind: uint64(entry.U32()), base: entry.U64()}
		for count := entry.U32(); count > 0 && !entry.Failed(); count-- {
			file.symbols = append(file.symbols, codeindex.EmbeddedSymbol{Start: entry.U64(), Size: uint64(entry.U32()), Name: readText(&entry)})
		}
		if entry.More() && (file.kind == dsoELF || file.kind == dsoKernelModule) {
			file.baseOffset = new(entry.U64())
		}
		if err := checkFit(&entry, "a file's entry"); err != nil {
			return err
		}
		p.android.files = append(p.android.files, file)
	}
	return nil
}

// readSimpleperfFiles2 reads the same as FileFeature messages, each behind its u32 size.
func (p *reader) readSimpleperfFiles2(c *cursor.Cursor) error {
	for c.More() {
		file := new(dso)
		if err := file.readMessage(c.Bytes(uint64(c.U32()))); err != nil {
			return err
		}
		p.android.files = append(p.android.files, file)
	}
	return nil
}

func (f *dso) readMessage(message []byte) (err error) {
	const path, kind, base, symbol, elf, kernelModule = 1, 2, 3, 4, 6, 7
	for field := range protobuf.Fields(message, &err) {
		switch field.Number {
		case path:
			f.path = string(field.Value)
		case kind:
			f.kind = field.Varint()
		case base:
			f.base = field.Varint()
		case symbol:
			f.symbols = append(f.symbols, readSymbolMessage(field.Value, &err))
		case elf, kernelModule: // messages whose one field is the offset
			f.baseOffset = new(uint64)
			for offset := range protobuf.Fields(field.Value, &err) {
				*f.baseOffset = offset.Varint()
			}
		}
	}
	return err
}

func readSymbolMessage(message []byte, damage *error) (s codeindex.EmbeddedSymbol) {
	const start, size, name = 1, 2, 3
	for field := range protobuf.Fields(message, damage) {
		switch field.Number {
		case start:
			s.Start = field.Varint()
		case size:
			s.Size = field.Varint()
		case name:
			s.Name = string(field.Value)
		}
	}
	return s
}

// embeddedFiles returns the symbols of the mapped files, moved to where the code index looks.
func (a *android) embeddedFiles(mappings []codeindex.Mapping) (files []codeindex.EmbeddedFile) {
	if len(a.files) == 0 {
		return nil
	}
	first := map[string]*codeindex.Mapping{}
	for i, m := range slices.Backward(mappings) {
		first[fileName(m.Path)] = &mappings[i]
	}
	for _, file := range a.files {
		m := first[file.path]
		if m == nil || len(file.symbols) == 0 {
			continue
		}
		delete(first, file.path)
		shift := file.shift(m)
		for i := range file.symbols {
			s := &file.symbols[i]
			// Android's linker has a prefix on its own names, which keeps them from being demangled.
			s.Name, s.Start = strings.TrimPrefix(s.Name, "__dl_"), s.Start+shift
		}
		files = append(files, codeindex.EmbeddedFile{Path: m.Path, Symbols: file.symbols})
	}
	return files
}

// shift returns what turns a symbol's address into a file offset or, in the kernel, into a
// run-time address.
func (f *dso) shift(m *codeindex.Mapping) uint64 {
	switch hasOffset := f.baseOffset != nil && *f.baseOffset != math.MaxUint64; {
	case f.kind == dsoELF && m.Offset == m.Start: // see protJITSymfile
		return 0
	case f.kind == dsoELF && hasOffset:
		return *f.baseOffset - f.base
	case f.kind == dsoELF:
		return m.Offset - f.base
	case f.kind == dsoKernelModule && hasOffset:
		return m.Start + *f.baseOffset - f.base
	case f.kind == dsoSymbolMap:
		return m.Offset - m.Start
	}
	return 0
}
