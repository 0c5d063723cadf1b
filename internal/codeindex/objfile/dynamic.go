package objfile

import (
	"debug/elf"
	"iter"
)

// Slot is what the dynamic linker puts into a slot of the global offset table.
type Slot struct {
	// Symbol is the name that it looks up, or empty. Version is such as "GLIBC_2.2.5", or empty.
	Symbol, Version string
	// Address is the target in this file, if Symbol is empty.
	Address uint64
	// Indirect says that Address is a resolver, which picks the real target at run time.
	Indirect bool
}

// Export is a symbol that other files can bind to.
type Export struct {
	Address uint64
	// Indirect says that Address is a resolver (IFUNC), which picks the real target at run time.
	Indirect bool
}

// dynamic is what the dynamic linker sees of a binary.
type dynamic struct {
	elfSymbols
	versionOf   []byte // a 16-bit index into versions for each symbol
	versions    func() map[uint16]string
	hashes      []byte // .gnu.hash
	got, gotPLT *elf.Section
	slots       func() map[uint64]relocation
}

type relocation struct {
	symbol, kind uint32
	addend       uint64
}

func newDynamic(im *image) *dynamic {
	d := &dynamic{elfSymbols: im.symbols(elf.SHT_DYNSYM), versionOf: im.contents(im.SectionByType(elf.SHT_GNU_VERSYM))}
	d.hashes = im.contents(im.SectionByType(elf.SHT_GNU_HASH))
	d.versions = once(d.readVersions)
	d.slots = once(d.readSlots)
	d.got, d.gotPLT = im.Section(".got"), im.Section(".got.plt")
	return d
}

func (d *dynamic) slot(address uint64) (Slot, bool) {
	r, relocated := d.slots()[address]
	switch {
	case !relocated:
		// The linker has filled the slot in, or its relocation is packed and adds only the base.
		value := d.bytesAt(address, 8)
		if len(value) < 8 || !d.inOffsetTable(address) || d.word(value) == 0 {
			return Slot{}, false
		}
		return Slot{Address: d.word(value)}, true
	case r.symbol == 0:
		indirect := d.Machine == elf.EM_X86_64 && r.kind == uint32(elf.R_X86_64_IRELATIVE) ||
			d.Machine == elf.EM_AARCH64 && r.kind == uint32(elf.R_AARCH64_IRELATIVE)
		return Slot{Address: r.addend, Indirect: indirect}, true
	case int(r.symbol) < d.len():
		version, _ := d.version(int(r.symbol))
		return Slot{Symbol: string(d.name(d.at(int(r.symbol)))), Version: version}, true
	}
	return Slot{}, false
}

func (d *dynamic) inOffsetTable(address uint64) bool {
	return inSection(d.got, address) || inSection(d.gotPLT, address)
}

func (d *dynamic) readSlots() map[uint64]relocation {
	slots := map[uint64]relocation{}
	for address, r := range d.relocations() {
		if d.inOffsetTable(address) {
			slots[address] = r
		}
	}
	return slots
}

// relocations yields the loader's relocations of a 64-bit file, by the address that they change.
func (im *image) relocations() iter.Seq2[uint64, relocation] {
	const entrySize = 24
	return func(yield func(uint64, relocation) bool) {
		for _, s := range im.Sections {
			if s.Type != elf.SHT_RELA || s.Flags&elf.SHF_ALLOC == 0 || im.Class != elf.ELFCLASS64 { //nolint:misspell // ELF's name
				continue
			}
			for b := im.contents(s); len(b) >= entrySize; b = b[entrySize:] {
				info := im.word(b[8:])
				if !yield(im.word(b), relocation{elf.R_SYM64(info), elf.R_TYPE64(info), im.word(b[16:])}) {
					return
				}
			}
		}
	}
}

func (d *dynamic) export(name, version string) (Export, bool) {
	first, end := d.candidates(name)
	for i := first; i < end; i++ {
		s := d.at(i)
		if s.section == elf.SHN_UNDEF || elf.ST_BIND(s.info) == elf.STB_LOCAL || string(d.name(s)) != name {
			continue
		}
		if has, obsolete := d.version(i); has == version || (has == "" || version == "") && !obsolete {
			return Export{s.value, elf.ST_TYPE(s.info) == elf.STT_GNU_IFUNC}, true
		}
	}
	return Export{}, false
}

// candidates returns the range of symbols that can have a name: its bucket in .gnu.hash, or all.
// The section has four words (buckets, first hashed symbol, filter words, filter shift), the
// filter, each bucket's first symbol, and each symbol's hash, whose low bit ends a bucket.
func (d *dynamic) candidates(name string) (first, end int) {
	word := func(i int) int {
		if b := within(d.hashes, 4*uint64(i), 4); len(b) == 4 {
			return int(d.order().U32(b))
		}
		return 0
	}
	bucketCount, firstHashed, buckets := word(0), word(1), 4+word(2)*d.wordSize()/4
	if bucketCount == 0 {
		return 0, d.len()
	}
	hash := uint32(5381)
	for _, c := range []byte(name) {
		hash = hash*33 + uint32(c)
	}
	first = word(buckets + int(hash)%bucketCount)
	if first < firstHashed {
		return 0, 0
	}
	// Only the symbols from the first to the last with the same hash need be looked at.
	for i := first; i < d.len(); i++ {
		chained := uint32(word(buckets + bucketCount + i - firstHashed))
		if chained|1 == hash|1 {
			end = i + 1
		} else if end == 0 {
			first = i + 1
		}
		if chained&1 != 0 {
			break
		}
	}
	return first, end
}

// version returns a symbol's version, and whether only old programs can bind to it.
func (d *dynamic) version(symbol int) (name string, obsolete bool) {
	b := within(d.versionOf, 2*uint64(symbol), 2)
	if len(b) < 2 {
		return "", false
	}
	index := elf.VersionIndex(d.ByteOrder.Uint16(b))
	if index.Index() < 2 { // local or global, with no version
		return "", false
	}
	return d.versions()[index.Index()], index.IsHidden()
}

// readVersions reads the versions that the file defines (Verdef) and needs (Verneed, Vernaux).
func (d *dynamic) readVersions() map[uint16]string {
	order, versions := d.ByteOrder, map[uint16]string{}
	follow := func(entry []byte, link int) []byte {
		if distance := order.Uint32(entry[link:]); distance != 0 {
			return within(entry, uint64(distance), uint64(len(entry)))
		}
		return nil
	}
	nameAt := func(b []byte) string { return string(cString(d.names, uint64(order.Uint32(b)))) }
	for def := d.contents(d.SectionByType(elf.SHT_GNU_VERDEF)); len(def) >= 20; def = follow(def, 16) {
		if aux := follow(def, 12); len(aux) >= 4 {
			versions[order.Uint16(def[4:])] = nameAt(aux)
		}
	}
	for need := d.contents(d.SectionByType(elf.SHT_GNU_VERNEED)); len(need) >= 16; need = follow(need, 12) {
		for aux := follow(need, 8); len(aux) >= 16; aux = follow(aux, 12) {
			if _, seen := versions[order.Uint16(aux[6:])]; seen {
				return versions
			}
			versions[order.Uint16(aux[6:])] = nameAt(aux[8:])
		}
	}
	return versions
}
