package objfile

import (
	"bytes"
	"debug/elf"
	"math"
	"sort"
)

// elfSymbols reads the entries of .symtab or .dynsym in place.
type elfSymbols struct {
	*image
	entries, names []byte
}

type elfSymbol struct {
	value, size uint64
	name        uint32
	section     elf.SectionIndex
	info        byte
}

func (im *image) symbols(kind elf.SectionType) elfSymbols {
	s := im.SectionByType(kind)
	return elfSymbols{im, im.contents(s), im.linked(s)}
}

func (t elfSymbols) len() int {
	if t.Class == elf.ELFCLASS32 {
		return len(t.entries) / elf.Sym32Size
	}
	return len(t.entries) / elf.Sym64Size
}

func (t elfSymbols) at(i int) elfSymbol {
	order := t.ByteOrder
	if t.Class == elf.ELFCLASS32 {
		b := t.entries[i*elf.Sym32Size:]
		return elfSymbol{name: order.Uint32(b), value: t.word(b[4:]), size: t.word(b[8:]),
			info: b[12], section: elf.SectionIndex(order.Uint16(b[14:]))}
	}
	b := t.entries[i*elf.Sym64Size:]
	return elfSymbol{name: order.Uint32(b), info: b[4], section: elf.SectionIndex(order.Uint16(b[6:])),
		value: order.Uint64(b[8:]), size: order.Uint64(b[16:])}
}

func (t elfSymbols) name(s elfSymbol) []byte { return cString(t.names, uint64(s.name)) }

// find returns the defined symbol of a name, by a search of the whole table.
func (t elfSymbols) find(name string) (elfSymbol, bool) {
	want := []byte(name + "\x00")
	for i := range t.len() {
		s := t.at(i)
		if s.section != elf.SHN_UNDEF && bytes.Equal(within(t.names, uint64(s.name), uint64(len(want))), want) {
			return s, true
		}
	}
	return elfSymbol{}, false
}

// functions returns the table of the symbols that name code. The binary says where functions
// begin that have no symbol; it may be nil.
func (t elfSymbols) functions(binary *image) *symbolTable {
	entries := make([]tableEntry, 0, t.len())
	for i := range t.len() {
		s := t.at(i)
		if !t.namesCode(s) {
			continue
		}
		if t.Machine == elf.EM_ARM {
			s.value &^= 1 // marks Thumb code
		}
		e := tableEntry{start: s.value, size: uint32(min(s.size, math.MaxUint32)), name: s.name,
			local: elf.ST_BIND(s.info) == elf.STB_LOCAL}
		if s.size == 0 {
			// Assembly often gives no size. The symbol then reaches at most to the end of its
			// section, or to the next function that has unwind information.
			section := t.Sections[s.section]
			end := min(section.Addr+section.Size, binary.nextUnwindEntry(s.value))
			if end <= s.value {
				continue
			}
			e.size, e.unsized = uint32(min(end-s.value, math.MaxUint32)), true
		}
		entries = append(entries, e)
	}
	return newSymbolTable(entries, func(offset uint32) []byte { return cString(t.names, uint64(offset)) })
}

func (t elfSymbols) namesCode(s elfSymbol) bool {
	if s.name == 0 || int(s.section) >= len(t.Sections) || t.Sections[s.section].Flags&elf.SHF_EXECINSTR == 0 {
		return false
	}
	switch elf.ST_TYPE(s.info) {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
		return true
	case elf.STT_NOTYPE:
		// Arm's $x and $d mark code and data, and names with a dot are the tools' own labels.
		name := t.name(s)
		return len(name) > 0 && name[0] != '$' && name[0] != '.'
	}
	return false
}

// nextUnwindEntry returns the first address above the given one where .eh_frame_hdr has a function
// begin, or the greatest address. The image may be nil.
func (im *image) nextUnwindEntry(address uint64) uint64 {
	// Version 1, then the encodings that all linkers use: the table has pairs of 4-byte offsets
	// from the section's start, of a function and of its frame description.
	const usualHeader, headerSize, entrySize = "\x01\x1b\x03\x3b", 12, 8
	if im == nil {
		return math.MaxUint64
	}
	section := im.Section(".eh_frame_hdr")
	data := im.contents(section)
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(usualHeader)) {
		return math.MaxUint64
	}
	count := min(int(im.ByteOrder.Uint32(data[8:])), (len(data)-headerSize)/entrySize)
	start := func(i int) uint64 {
		return section.Addr + uint64(int32(im.ByteOrder.Uint32(data[headerSize+i*entrySize:])))
	}
	if i := sort.Search(count, func(i int) bool { return start(i) > address }); i < count {
		return start(i)
	}
	return math.MaxUint64
}
