package debuginfo

import (
	"iter"
	"math"
)

// With split DWARF (DWARF 5, appendix F), a binary keeps of each unit only a skeleton, the lines
// and the addresses. The entries lie in a .dwo file for each unit, or in one package, a .dwp file.
// A 64-bit id ties the two halves together.

// SplitFiles yields the files that may have a unit's other half, given the name of its .dwo file
// and the directory that it was compiled in.
type SplitFiles func(name, directory string) iter.Seq[Sections]

// findBody returns the split unit of a skeleton, or else the unit itself.
func (u *unit) findBody() *unit {
	if !u.top[dwoName].present() || u.splitFiles == nil {
		return u
	}
	id := u.top[dwoID].number
	for file := range u.splitFiles(u.text(u.top[dwoName], u.sections.Info), u.text(u.top[compDir], u.sections.Info)) {
		d := &Data{skeleton: u, sections: u.splitSections(file, id)}
		for _, offset := range d.unitsUpTo(math.MaxUint64) {
			if split := d.readUnit(offset); split != nil && split.top[dwoID].number == id {
				return split
			}
		}
	}
	return u
}

// splitSections returns the sections as a skeleton's split unit sees them.
func (u *unit) splitSections(file Sections, id uint64) sections {
	const infoColumn, abbrevColumn, strOffsetsColumn, rnglistsColumn = 1, 3, 6, 8
	index := file(".debug_cu_index")
	shares := packageShares(index, id)
	share := func(name string, column uint32) Section {
		if index.Size() == 0 {
			return file(name)
		}
		return window{file(name), shares[column]}
	}
	s := u.sections
	s.Info = share(".debug_info.dwo", infoColumn)
	s.Abbrev = share(".debug_abbrev.dwo", abbrevColumn)
	s.StrOffsets = share(".debug_str_offsets.dwo", strOffsetsColumn)
	s.Rnglists = share(".debug_rnglists.dwo", rnglistsColumn)
	s.Str = file(".debug_str.dwo")
	return s
}

// inherit gives a split unit the bases that it does not state.
func (u *unit) inherit(skeleton *unit) {
	u.base, u.rangesBase = skeleton.base, skeleton.top[rangesBase].number
	u.top[addrBase] = skeleton.top[addrBase]
	if u.version >= 5 {
		// Each array starts behind its section's header, which starts with a length.
		lengthSize := uint64(2*u.offsetSize - 4)
		u.top[strOffsetsBase].number = lengthSize + 4
		u.top[rnglistsBase].number = lengthSize + 8
	}
}

// extent is a stretch of a section.
type extent struct{ offset, size uint64 }

// packageShares returns what a unit has of each of a package's sections (DWARF 5, section 7.3.5).
// The index has a header, a hash table of ids, each slot's row, the sections' numbers, a row of
// offsets for each unit, and a row of sizes for each.
func packageShares(index Section, id uint64) map[uint32]extent {
	const headerSize, maxColumns = 16, 8
	word := func(offset uint64, size uint8) uint64 {
		c := cursorAt(index, offset, uint64(size))
		return c.Uint(size)
	}
	columns, units, slots := word(4, 4), word(8, 4), word(12, 4)
	rows, numbers := headerSize+8*slots, headerSize+12*slots
	if columns > maxColumns || numbers > index.Size() {
		return nil
	}
	for probe := range slots {
		slot := (id + probe*(id>>32|1)) & (slots - 1)
		row := word(rows+4*slot, 4)
		if row == 0 {
			break
		}
		if word(headerSize+8*slot, 8) != id {
			continue
		}
		shares := map[uint32]extent{}
		for column := range columns {
			cell := func(row uint64) uint64 { return word(numbers+4*(row*columns+column), 4) }
			shares[uint32(cell(0))] = extent{cell(row), cell(units + row)}
		}
		return shares
	}
	return nil
}

// window is a part of a section.
type window struct {
	whole Section
	extent
}

func (w window) Size() uint64 { return w.size }

func (w window) Prefix(n uint64) []byte {
	data := w.whole.Prefix(w.offset + min(n, w.size))
	have := uint64(len(data))
	return data[min(w.offset, have):min(w.offset+w.size, have)]
}
