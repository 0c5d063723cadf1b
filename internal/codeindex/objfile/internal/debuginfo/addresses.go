package debuginfo

import (
	"math"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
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
		u.addRangePairs(s, cursorAt(u.sections.Ranges, list.number), owner)
	case list.form == formRnglistx:
		offset := u.top[rnglistsBase].number + u.element(u.sections.Rnglists, rnglistsBase, list.number, u.offsetSize)
		u.addRangeList(s, cursorAt(u.sections.Rnglists, offset), owner)
	case list.present():
		u.addRangeList(s, cursorAt(u.sections.Rnglists, list.number), owner)
	case high.form == formAddr || high.isAddressIndex():
		s.add(u.address(a[lowPC]), u.address(high), owner)
	default:
		low := u.address(a[lowPC])
		s.add(low, low+high.number, owner)
	}
}

// addRangePairs reads .debug_ranges.
func (u *unit) addRangePairs(s *rangeSet, c cursor, owner uint64) {
	selectsBase := uint64(math.MaxUint64) >> (64 - 8*u.addressSize)
	for base, live := u.base, true; !s.full(); {
		switch start, end := c.fixed(u.addressSize), c.fixed(u.addressSize); {
		case start == 0 && end == 0:
			return
		case start == selectsBase:
			base, live = end, !discarded(end)
		case live:
			s.add(base+start, base+end, owner)
		}
	}
}

// addRangeList reads .debug_rnglists (DWARF 5, section 2.17.3).
func (u *unit) addRangeList(s *rangeSet, c cursor, owner uint64) {
	const baseAddressx, startxEndx, startxLength, offsetPair, baseAddress, startEnd, startLength = 1, 2, 3, 4, 5, 6, 7
	for base, live := u.base, true; !s.full(); {
		switch c.byte() {
		case baseAddressx:
			base = u.indexedAddress(c.uleb())
			live = !discarded(base)
		case baseAddress:
			base = c.fixed(u.addressSize)
			live = !discarded(base)
		case offsetPair:
			if start, end := c.uleb(), c.uleb(); live {
				s.add(base+start, base+end, owner)
			}
		case startxEndx:
			s.add(u.indexedAddress(c.uleb()), u.indexedAddress(c.uleb()), owner)
		case startEnd:
			s.add(c.fixed(u.addressSize), c.fixed(u.addressSize), owner)
		case startxLength:
			start := u.indexedAddress(c.uleb())
			s.add(start, start+c.uleb(), owner)
		case startLength:
			start := c.fixed(u.addressSize)
			s.add(start, start+c.uleb(), owner)
		default:
			return
		}
	}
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
		c := cursorAt(d.sections.Aranges, offset)
		end, offsetSize := c.length()
		c.limit(end)
		c.skip(2) // version
		unit, size, segmentSize := c.fixed(offsetSize), c.byte(), c.byte()
		if size != 4 && size != 8 || segmentSize != 0 {
			break
		}
		c.skip((offset - c.pos) % uint64(2*size)) // pairs are aligned
		for !c.done() {
			start := c.fixed(size)
			set.add(start, start+c.fixed(size), unit)
		}
		listed[unit], offset = true, end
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
