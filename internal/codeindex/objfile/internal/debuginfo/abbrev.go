package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/stackmend/stackmend/internal/cursor"
)

// field is an attribute that this package uses, as an index into [attributes].
type field uint8

const (
	ignored field = iota
	name
	linkageName
	origin // the entry that this one is an instance of, defines, or calls
	declLine
	lowPC
	highPC
	rangeList
	callFile
	callLine
	language
	compDir
	stmtList
	strOffsetsBase
	addrBase
	rnglistsBase
	rangesBase
	dwoName
	dwoID
	callPC
	returnPC
	tailCall
	allCalls
	abstract // a mere declaration, or the model of a function's inlined copies
	fieldCount
)

type attributes [fieldCount]value

func fieldOf(attribute dwarf.Attr) field {
	// What DWARF 5 made standard had these numbers before.
	const (
		mipsLinkageName = 0x2007
		gnuTailCall     = 0x2115
		gnuAllCallSites = 0x2117
		gnuDwoName      = 0x2130
		gnuDwoID        = 0x2131
		gnuRangesBase   = 0x2132
		gnuAddrBase     = 0x2133
	)
	switch attribute {
	case dwarf.AttrName:
		return name
	case dwarf.AttrLinkageName, mipsLinkageName:
		return linkageName
	case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification, dwarf.AttrCallOrigin:
		return origin
	case dwarf.AttrDeclLine:
		return declLine
	case dwarf.AttrLowpc:
		return lowPC
	case dwarf.AttrHighpc:
		return highPC
	case dwarf.AttrRanges:
		return rangeList
	case dwarf.AttrCallFile:
		return callFile
	case dwarf.AttrCallLine:
		return callLine
	case dwarf.AttrLanguage:
		return language
	case dwarf.AttrCompDir:
		return compDir
	case dwarf.AttrStmtList:
		return stmtList
	case dwarf.AttrStrOffsetsBase:
		return strOffsetsBase
	case dwarf.AttrAddrBase, gnuAddrBase:
		return addrBase
	case dwarf.AttrRnglistsBase:
		return rnglistsBase
	case gnuRangesBase:
		return rangesBase
	case dwarf.AttrDwoName, gnuDwoName:
		return dwoName
	case gnuDwoID:
		return dwoID
	case dwarf.AttrCallPC:
		return callPC
	case dwarf.AttrCallReturnPC:
		return returnPC
	case dwarf.AttrCallTailCall, gnuTailCall:
		return tailCall
	case dwarf.AttrCallAllCalls, gnuAllCallSites:
		return allCalls
	case dwarf.AttrDeclaration, dwarf.AttrInline:
		return abstract
	}
	return ignored
}

// abbreviation is the shape that many entries share.
type abbreviation struct {
	code  uint64
	specs []attributeSpec
	tag   dwarf.Tag
	// size is that of the attributes together, unless it varies.
	size                uint32
	varies, hasChildren bool
	// isCode is set if the entries have addresses, and isAbstract if they are not meant to.
	isCode, isAbstract bool
}

type attributeSpec struct {
	constant int32 // for formImplicitConst
	form     form
	field    field
}

// nextAbbreviation reads one abbreviation, whose code is 0 at the end of the table. Its specs are
// appended to pool, which a table shares.
func (f format) nextAbbreviation(c *cursor.Cursor, pool *[]attributeSpec) abbreviation {
	a := abbreviation{code: c.ULEB()}
	if a.code == 0 {
		return a
	}
	a.tag, a.hasChildren = dwarf.Tag(c.ULEB()), c.U8() != 0
	first := len(*pool)
	for {
		attribute, encoding := dwarf.Attr(c.ULEB()), form(c.ULEB())
		if attribute == 0 && encoding == 0 {
			a.specs = (*pool)[first:]
			return a
		}
		spec := attributeSpec{form: encoding, field: fieldOf(attribute)}
		if encoding == formImplicitConst {
			spec.constant = int32(c.SLEB())
		}
		size, fixed := f.size(encoding)
		a.size += uint32(size)
		a.varies = a.varies || !fixed
		a.isCode = a.isCode || spec.field == highPC || spec.field == rangeList
		a.isAbstract = a.isAbstract || spec.field == abstract
		*pool = append(*pool, spec)
	}
}

// abbreviations is a unit's table, by code.
type abbreviations []abbreviation

func (f format) readAbbreviations(s Section, offset uint64) (table abbreviations) {
	readUnsized(s, offset, func(c cursor.Cursor) cursor.Cursor {
		var pool []attributeSpec
		table = nil
		for a := f.nextAbbreviation(&c, &pool); a.code != 0; a = f.nextAbbreviation(&c, &pool) {
			table = append(table, a)
		}
		return c
	})
	slices.SortFunc(table, func(a, b abbreviation) int { return cmp.Compare(a.code, b.code) })
	return table
}

// findAbbreviation reads a table only as far as one code, and keeps no other. The code of the
// result is 0 if there is none.
func (f format) findAbbreviation(s Section, offset, code uint64) (a abbreviation) {
	readUnsized(s, offset, func(c cursor.Cursor) cursor.Cursor {
		var pool []attributeSpec
		for a = f.nextAbbreviation(&c, &pool); a.code != 0 && a.code != code; a = f.nextAbbreviation(&c, &pool) {
			pool = pool[:0]
		}
		return c
	})
	return a
}

func (t abbreviations) find(code uint64) *abbreviation {
	if code-1 < uint64(len(t)) && t[code-1].code == code { // as compilers number them
		return &t[code-1]
	}
	i, found := slices.BinarySearchFunc(t, code, func(a abbreviation, code uint64) int { return cmp.Compare(a.code, code) })
	if !found {
		return nil
	}
	return &t[i]
}

func (f format) readAttributes(c *cursor.Cursor, a *abbreviation) (values attributes) {
	for _, spec := range a.specs {
		values[spec.field] = f.read(c, spec.form)
		if spec.form == formImplicitConst {
			values[spec.field].number = uint64(spec.constant)
		}
	}
	return values
}

func (f format) skipAttributes(c *cursor.Cursor, a *abbreviation) {
	if !a.varies {
		c.Skip(uint64(a.size))
		return
	}
	for _, spec := range a.specs {
		f.read(c, spec.form)
	}
}
