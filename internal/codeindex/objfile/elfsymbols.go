package objfile

import (
	"bytes"
	"debug/elf"
	"math"
	"sort"

	"github.com/stackmend/stackmend/internal/cursor"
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

func (im *image) symtab() elfSymbols { return im.symbols(elf.SHT_SYMTAB) }

func (t elfSymbols) len() int {
	if t.Class == elf.ELFCLASS32 {
		return len(t.entries) / elf.Sym32Size
	}
	return len(t.entries) / elf.Sym64Size
}

func (t elfSymbols) at(i int) elfSymbol {
	order := t.order()
	if t.Class == elf.ELFCLASS32 {
		b := t.entries[i*elf.Sym32Size:]
		return elfSymbol{name: order.U32(b), value: t.word(b[4:]), size: t.word(b[8:]),
			info: b[12], section: elf.SectionIndex(order.U16(b[14:]))}
	}
	b := t.entries[i*elf.Sym64Size:]
	return elfSymbol{name: order.U32(b), info: b[4], section: elf.SectionIndex(order.U16(b[6:])),
		value: order.U64(b[8:]), size: order.U64(b[16:])}
}

func (t elfSymbols) name(s elfSymbol) []byte { return cString(t.names, uint64(s.name)) }

// addressOf returns the address of a defined symbol, by a search of the whole table.
func (t elfSymbols) addressOf(name string) (uint64, bool) {
	want := []byte(name + "\x00")
	for i := range t.len() {
		s := t.at(i)
		if s.section != elf.SHN_UNDEF && bytes.Equal(within(t.names, uint64(s.name), uint64(len(want))), want) {
			return s.value, true
		}
	}
	return 0, false
}

// functions returns the table of the symbols that name code.
func (t elfSymbols) functions(starts functionStarts) *symbolTable {
	entries := make([]tableEntry, 0, t.len())
	for i := range t.len() {
		s := t.at(i)
		if !t.namesCode(s) {
			continue
		}
		if t.Machine == elf.EM_ARM {
			s.value &^= 1 // marks Thumb code
		}
		info := symbolInfo{name: s.name, unsized: s.size == 0, local: elf.ST_BIND(s.info) == elf.STB_LOCAL, weak: elf.ST_BIND(s.info) == elf.STB_WEAK}
		end := s.value + s.size
		if info.unsized {
			section := t.Sections[s.section]
			// Assembly often gives no size. The next function may have no symbol to end this one.
			end = min(section.Addr+section.Size, starts.after(s.value))
		}
		entries = append(entries, tableEntry{Start: s.value, End: end, Value: info})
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

// functionStarts is the sorted table of .eh_frame_hdr, which stripping leaves in place: pairs of
// 4-byte offsets from base, of a function and of its frame description. The zero value is empty.
type functionStarts struct {
	table []byte
	base  uint64
	order cursor.Order
}

func (im *image) functionStarts() functionStarts {
	// Version 1, then the encodings that all linkers use.
	const usualHeader, headerSize = "\x01\x1b\x03\x3b", 12
	section := im.Section(".eh_frame_hdr")
	data := im.contents(section)
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(usualHeader)) {
		return functionStarts{}
	}
	count := uint64(im.ByteOrder.Uint32(data[8:]))
	return functionStarts{within(data, headerSize, 8*count), section.Addr, im.order()}
}

func (f functionStarts) at(i int) uint64 { return f.base + uint64(int32(f.order.U32(f.table[8*i:]))) }

func (f functionStarts) countUpTo(address uint64) int {
	return sort.Search(len(f.table)/8, func(i int) bool { return f.at(i) > address })
}

// after returns the first start above an address, or the greatest address.
func (f functionStarts) after(address uint64) uint64 {
	if i := f.countUpTo(address); i < len(f.table)/8 {
		return f.at(i)
	}
	return math.MaxUint64
}

// upTo returns the last start that is not above an address, or 0.
func (f functionStarts) upTo(address uint64) uint64 {
	if i := f.countUpTo(address); i > 0 {
		return f.at(i - 1)
	}
	return 0
}

func (f functionStarts) has(address uint64) bool { return f.after(address-1) == address }
