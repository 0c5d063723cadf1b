package debuginfo

import (
	"cmp"
	"iter"
	"sync"

	"github.com/stackmend/stackmend/internal/cursor"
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
	// base is the address that range lists start from, and rangesBase is added to their offsets.
	base, rangesBase uint64

	abbreviations func() abbreviations
	lines         func() *lineTable
	functions     func() functionIndex
	scopes        func() scopeIndex
	// body is the unit that has the entries: this one, or the split unit that it is the skeleton of.
	body func() *unit
}

type abbreviationsKey struct {
	format
	offset uint64
}

// readUnit reads a unit's header and first entry. It returns nil for a damaged or a type unit.
func (d *Data) readUnit(offset uint64) *unit {
	const compileUnit, partialUnit, skeletonUnit, splitUnit = 1, 3, 4, 5
	c, offsetSize := contentsAt(d.sections.Info, offset)
	u := &unit{Data: d, offset: offset, format: format{version: c.U16(), offsetSize: offsetSize}}
	var table uint64
	var id value
	switch u.version {
	case 2, 3, 4:
		table, u.addressSize = c.Uint(offsetSize), c.U8()
	case 5:
		kind := c.U8()
		u.addressSize, table = c.U8(), c.Uint(offsetSize)
		if kind == skeletonUnit || kind == splitUnit {
			id = u.read(&c, formData8)
		} else if kind != compileUnit && kind != partialUnit {
			return nil
		}
	}
	u.info, u.root = c.Data(), c.Offset()
	if u.addressSize != 4 && u.addressSize != 8 {
		return nil
	}
	// Most units are read only to learn their addresses, which takes one abbreviation.
	first := u.findAbbreviation(d.sections.Abbrev, table, c.ULEB())
	u.top = u.readAttributes(&c, &first)
	if first.code == 0 || c.Failed() {
		return nil
	}
	u.top[dwoID] = cmp.Or(id, u.top[dwoID])
	u.base = u.address(u.top[lowPC])
	if d.skeleton != nil {
		u.inherit(d.skeleton)
	}
	u.abbreviations = sync.OnceValue(func() abbreviations {
		return d.tables.Get(abbreviationsKey{u.format, table}, func() abbreviations {
			return u.readAbbreviations(d.sections.Abbrev, table)
		})
	})
	u.lines = sync.OnceValue(u.readLineTable)
	u.functions = sync.OnceValue(u.indexFunctions)
	u.scopes = sync.OnceValue(u.indexScopes)
	u.body = sync.OnceValue(u.findBody)
	return u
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
		c, table := cursor.At(u.info, offset), u.abbreviations()
		for depth := 0; c.More(); {
			start := c.Offset()
			code := c.ULEB()
			if code == 0 {
				depth--
			} else {
				a := table.find(code)
				if a == nil || !yield(entry{a, start, c.Offset(), depth}) {
					return
				}
				u.skipAttributes(&c, a)
				if a.hasChildren {
					depth++
				}
			}
			if depth <= 0 {
				return
			}
		}
	}
}

func (u *unit) attributes(e entry) attributes {
	return u.readAttributes(new(cursor.At(u.info, e.values)), e.abbreviation)
}

func (u *unit) attributesAt(offset uint64) attributes {
	for e := range u.walk(offset) {
		return u.attributes(e)
	}
	return attributes{}
}

// element returns an element of the array that one of the unit's base attributes points at.
func (u *unit) element(s Section, base field, index uint64, size uint8) uint64 {
	c := cursorAt(s, u.top[base].number+index*uint64(size), uint64(size))
	return c.Uint(size)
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
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		from, v.number = u.sections.Str, u.element(u.sections.StrOffsets, strOffsetsBase, v.number, u.offsetSize)
	case formStrpSup, formGNUStrpAlt:
		if u.supplement == nil {
			return ""
		}
		from = u.supplement.sections.Str
	default:
		return ""
	}
	var text []byte
	readUnsized(from, v.number, func(c cursor.Cursor) cursor.Cursor {
		text = c.CString()
		return c
	})
	return string(text)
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
