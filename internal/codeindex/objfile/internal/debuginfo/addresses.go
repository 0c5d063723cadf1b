package debuginfo

import (
	"math"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
	"github.com/stackmend/stackmend/internal/cursor"
)

// maxRanges bounds one index, which damaged entries could otherwise fill from one long list.
const maxRanges = 1 << 22

// rangeSet collects address ranges, each with the number of what lies there.
type rangeSet []ranges.Range[uint64]

func (s *rangeSet) add(start, end, owner uint64) {
	if start < end && !discarded(start) && !s.full() {
		*s = append(*s, ranges.Range[uint64]{Start: start, End: end, Value: owner})
	}
}

func (s *rangeSet) full() bool { return len(*s) >= maxRanges }

// discarded reports whether an address is one that linkers give to code that they have left out.
func discarded(address uint64) bool { return address <= 1 || address >= math.MaxUint64-1 }

// addRanges adds the addresses of an entry's code.
func (u *unit) addRanges(s *rangeSet, a *attributes, owner uint64) {
	switch list, high := a[rangeList], a[highPC]; {
	case list.present() && u.version < 5:
		s.addList(u.sections.Ranges, u.rangesBase+list.number, owner, u.addRangePairs)
	case list.form == formRnglistx:
		offset := u.top[rnglistsBase].number + u.element(u.sections.Rnglists, rnglistsBase, list.number, u.offsetSize)
		s.addList(u.sections.Rnglists, offset, owner, u.addRangeList)
	case list.present():
		s.addList(u.sections.Rnglists, list.number, owner, u.addRangeList)
	case high.form == formAddr || high.isAddressIndex():
		s.add(u.address(a[lowPC]), u.address(high), owner)
	default:
		low := u.address(a[lowPC])
		s.add(low, low+high.number, owner)
	}
}

// addList adds the list at an offset of a section, which add knows how to read.
func (s *rangeSet) addList(from Section, offset, owner uint64, add func(*rangeSet, cursor.Cursor, uint64) cursor.Cursor) {
	before := len(*s)
	readUnsized(from, offset, func(c cursor.Cursor) cursor.Cursor {
		*s = (*s)[:before]
		return add(s, c, owner)
	})
}

// addRangePairs reads .debug_ranges.
func (u *unit) addRangePairs(s *rangeSet, c cursor.Cursor, owner uint64) cursor.Cursor {
	selectsBase := uint64(math.MaxUint64) >> (64 - 8*u.addressSize)
	for base, live := u.base, true; !s.full(); {
		start, end := c.Uint(u.addressSize), c.Uint(u.addressSize)
		switch {
		case start == 0 && end == 0:
			return c
		case start == selectsBase:
			base, live = end, !discarded(end)
		case live:
			s.add(base+start, base+end, owner)
		}
	}
	return c
}

// addRangeList reads .debug_rnglists (DWARF 5, section 2.17.3).
func (u *unit) addRangeList(s *rangeSet, c cursor.Cursor, owner uint64) cursor.Cursor {
	const baseAddressx, startxEndx, startxLength, offsetPair, baseAddress, startEnd, startLength = 1, 2, 3, 4, 5, 6, 7
	for base, live := u.base, true; !s.full(); {
		switch c.U8() {
		case baseAddressx:
			base = u.indexedAddress(c.ULEB())
			live = !discarded(base)
		case baseAddress:
			base = c.Uint(u.addressSize)
			live = !discarded(base)
		case offsetPair:
			start, end := c.ULEB(), c.ULEB()
			if live {
				s.add(base+start, base+end, owner)
			}
		case startxEndx:
			s.add(u.indexedAddress(c.ULEB()), u.indexedAddress(c.ULEB()), owner)
		case startEnd:
			s.add(c.Uint(u.addressSize), c.Uint(u.addressSize), owner)
		case startxLength:
			start := u.indexedAddress(c.ULEB())
			s.add(start, start+c.ULEB(), owner)
		case startLength:
			start := c.Uint(u.addressSize)
			s.add(start, start+c.ULEB(), owner)
		default:
			return c
		}
	}
	return c
}

// unitIndex finds units by address.
type unitIndex struct {
	ranges.Index[uint64]
	listed map[uint64]bool
}

// readAranges reads the compiler's own index. Clang and Go write none, so it may cover only some
// of a program's units.
func (d *Data) readAranges() unitIndex {
	var set rangeSet
	listed := map[uint64]bool{}
	for offset := uint64(0); offset < d.sections.Aranges.Size(); {
		c, offsetSize := contentsAt(d.sections.Aranges, offset)
		c.Skip(2) // version
		unit, size, segmentSize := c.Uint(offsetSize), c.U8(), c.U8()
		if size != 4 && size != 8 || segmentSize != 0 {
			break
		}
		c.Skip((offset - c.Offset()) % uint64(2*size)) // pairs are aligned
		for c.More() {
			start := c.Uint(size)
			set.add(start, start+c.Uint(size), unit)
		}
		listed[unit] = true
		offset = uint64(len(c.Data()))
	}
	return unitIndex{ranges.New(set), listed}
}

// indexUnlistedUnits reads the first entry of each unit that .debug_aranges lacks.
func (d *Data) indexUnlistedUnits() ranges.Index[uint64] {
	defer d.inflateOthers(d.sections.Info.Size()).Wait()
	var set rangeSet
	for _, offset := range d.unitsUpTo(math.MaxUint64) {
		if d.aranges().listed[offset] {
			continue
		}
		if u := d.readUnit(offset); u != nil {
			u.addRanges(&set, &u.top, offset)
		}
	}
	return ranges.New(set)
}
