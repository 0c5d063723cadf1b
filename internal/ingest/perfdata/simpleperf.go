package perfdata

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/internal/protobuf"
)

// The types of record that simpleperf adds. In them, misc is the upper half of the size.
const (
	firstSimpleperfRecord = 32768 + iota
	recordKallsyms
	recordDSO
	recordSymbol
	recordSplit
	recordSplitEnd
	recordEventIDs
)

// The features that simpleperf adds.
const (
	featureSimpleperfFiles   = 128
	featureSimpleperfMeta    = 129
	featureSimpleperfFiles2  = 132
	featureSimpleperfInitMap = 134
)

// The types of file whose symbols simpleperf embeds.
const (
	dsoKernel = iota
	dsoKernelModule
	dsoELF
	dsoDex
	dsoSymbolMap
)

// protJITSymfile marks the mapping that simpleperf makes up for a method that Android's JIT has
// compiled. Its symbol is at the run-time address, so the mapping gets that address as its offset.
const protJITSymfile = 0x4000

// android gathers the symbols that simpleperf embeds.
type android struct {
	files []*dso
	byID  map[uint64]*dso
	// split holds the pieces so far of a record that was too large for one.
	split []byte
}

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

func (p *reader) noteSimpleperf(r *record) error {
	p.simpleperf = true
	c, a := p.order.Cursor(r.body), &p.android
	switch r.kind {
	case recordSplit:
		a.split = append(a.split, r.body...)
	case recordSplitEnd:
		whole := a.split
		a.split = nil
		if len(whole) < headerSize {
			return errors.New("a split record ends before it begins")
		}
		joined := record{body: whole[headerSize:]}
		joined.readHeader(p.order, whole)
		if joined.kind != recordSplit && joined.kind != recordSplitEnd {
			return p.noteSimpleperf(&joined)
		}
	case recordKallsyms:
		functions := objfile.ParseKallsyms(c.Bytes(uint64(c.U32()))).Functions()
		a.files = append(a.files, &dso{path: kernelPath, kind: dsoKernel, symbols: slices.Collect(functions)})
	case recordDSO:
		kind, id := c.U64(), c.U64()
		file := &dso{kind: kind, base: c.U64(), path: readText(&c)}
		a.files = append(a.files, file)
		if a.byID == nil {
			a.byID = map[uint64]*dso{}
		}
		a.byID[id] = file
	case recordSymbol:
		start, size := c.U64(), c.U64()
		if file := a.byID[c.U64()]; file != nil {
			file.symbols = append(file.symbols, codeindex.EmbeddedSymbol{Name: readText(&c), Start: start, Size: size})
		}
	case recordEventIDs:
		for pairs := p.order.Cursor(c.Array(c.U64(), 16)); pairs.More(); {
			if index, id := pairs.U64(), pairs.U64(); index < uint64(len(p.attrs.all)) {
				p.attrs.byID[id] = p.attrs.all[index]
			}
		}
	}
	return checkFit(&c, "a record of simpleperf")
}

// readSimpleperfMeta reads pairs of strings. One value lists the events, a line for each attr.
func (p *reader) readSimpleperfMeta(c *cursor.Cursor) error {
	for c.More() {
		if key, value := readText(c), readText(c); key == "event_type_info" {
			names := map[string]string{}
			for line := range strings.SplitSeq(value, "\n") {
				name, typeAndConfig, _ := strings.Cut(line, ",")
				names[typeAndConfig] = name
			}
			for _, a := range p.attrs.all {
				a.name = names[fmt.Sprintf("%d,%d", a.kind, a.config)]
			}
		}
	}
	return nil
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
