package debuginfo

import (
	"iter"
	"sync"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
)

// unit is a compilation unit, or a partial one that dwz has factored out of several.
type unit struct {
	*Data
	format
	// offset is where the header starts in .debug_info, and root where the first entry does.
	offset, root uint64
	// info is .debug_info up to the unit's end.
	info []byte
	top  attributes
	base uint64 // of range lists

	abbreviations func() abbreviations
	lines         func() *lineTable
	functions     func() ranges.Index[uint64] // entries, by address
	scopes        func() ranges.Index[uint64] // entries, by the offsets of their descendants
}

type abbreviationsKey struct {
	format
	offset uint64
}

// readUnit reads a unit's header and first entry. It returns nil for a damaged or a type unit.
func (d *Data) readUnit(offset uint64) *unit {
	const compileUnit, partialUnit, skeletonUnit, dwoIDSize = 1, 3, 4, 8
	u, c := &unit{Data: d, offset: offset}, cursorAt(d.sections.Info, offset)
	end, offsetSize := c.length()
	c.limit(end)
	u.offsetSize, u.version = offsetSize, uint16(c.fixed(2))
	var table uint64
	switch u.version {
	case 2, 3, 4:
		table, u.addressSize = c.fixed(offsetSize), c.byte()
	case 5:
		kind := c.byte()
		u.addressSize, table = c.byte(), c.fixed(offsetSize)
		if kind == skeletonUnit {
			c.skip(dwoIDSize)
		} else if kind != compileUnit && kind != partialUnit {
			return nil
		}
	}
	u.info, u.root = c.data, c.pos
	if u.addressSize != 4 && u.addressSize != 8 || !u.readTop(&c, cursorAt(d.sections.Abbrev, table)) {
		return nil
	}
	u.abbreviations = sync.OnceValue(func() abbreviations {
		return d.tables.Get(abbreviationsKey{u.format, table}, func() abbreviations {
			return u.readAbbreviations(cursorAt(d.sections.Abbrev, table))
		})
	})
	u.lines = sync.OnceValue(u.readLineTable)
	u.functions = sync.OnceValue(u.indexFunctions)
	u.scopes = sync.OnceValue(u.indexScopes)
	return u
}

// readTop keeps no abbreviations, since most units are read only to learn their addresses.
func (u *unit) readTop(c *cursor, table cursor) bool {
	var pool []attributeSpec
	for code := c.uleb(); ; pool = pool[:0] {
		switch a := u.nextAbbreviation(&table, &pool); a.code {
		case 0:
			return false
		case code:
			u.top = u.readAttributes(c, &a)
			u.base = u.address(u.top[lowPC])
			return !c.failed
		}
	}
}

// entry is a debugging information entry whose attributes have not been read.
type entry struct {
	*abbreviation
	// offset is where it starts in .debug_info, and values where its attributes do.
	offset, values uint64
	// depth is 0 where a walk began.
	depth int
}

// walk yields the entry at an offset and then its descendants, each before its children.
func (u *unit) walk(offset uint64) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		c, table := cursor{data: u.info, pos: offset}, u.abbreviations()
		for depth := 0; !c.done(); {
			start := c.pos
			if code := c.uleb(); code == 0 {
				depth--
			} else if a := table.find(code); a != nil && yield(entry{a, start, c.pos, depth}) {
				u.skipAttributes(&c, a)
				if a.hasChildren {
					depth++
				}
			} else {
				return
			}
			if depth <= 0 {
				return
			}
		}
	}
}

func (u *unit) attributes(e entry) attributes {
	return u.readAttributes(&cursor{data: u.info, pos: e.values}, e.abbreviation)
}

func (u *unit) attributesAt(offset uint64) attributes {
	for e := range u.walk(offset) {
		return u.attributes(e)
	}
	return attributes{}
}

// element returns an element of the array that one of the unit's base attributes points at.
func (u *unit) element(s Section, base field, index uint64, size uint8) uint64 {
	c := cursorAt(s, u.top[base].number+index*uint64(size))
	return c.fixed(size)
}

func (u *unit) address(v value) uint64 {
	if v.isAddressIndex() {
		return u.indexedAddress(v.number)
	}
	return v.number
}

func (v value) isAddressIndex() bool {
	return v.form == formAddrx || v.form == formGNUAddrIndex || formAddrx1 <= v.form && v.form <= formAddrx4
}

func (u *unit) indexedAddress(index uint64) uint64 {
	return u.element(u.sections.Addr, addrBase, index, u.addressSize)
}

// text returns the string of a value that was read from the given section.
func (u *unit) text(v value, from Section) string {
	switch v.form {
	case formString:
	case formStrp:
		from = u.sections.Str
	case formLineStrp:
		from = u.sections.LineStr
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4:
		from, v.number = u.sections.Str, u.element(u.sections.StrOffsets, strOffsetsBase, v.number, u.offsetSize)
	case formStrpSup, formGNUStrpAlt:
		if u.supplement == nil {
			return ""
		}
		from = u.supplement.sections.Str
	default:
		return ""
	}
	c := cursorAt(from, v.number)
	return string(c.text())
}

// reference is an entry of some unit. The zero value refers to nothing.
type reference struct {
	unit   *unit
	offset uint64
}

func (u *unit) follow(v value) reference {
	switch v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return reference{u, u.offset + v.number}
	case formRefAddr:
		if u.offset <= v.number && v.number < uint64(len(u.info)) {
			return reference{u, v.number}
		}
		return reference{u.unitHolding(v.number), v.number}
	case formRefSup4, formRefSup8, formGNURefAlt:
		if u.supplement != nil {
			return reference{u.supplement.unitHolding(v.number), v.number}
		}
	}
	return reference{}
}
