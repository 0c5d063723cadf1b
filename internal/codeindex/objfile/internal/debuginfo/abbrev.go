package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
)

// field is an attribute that this package uses, as an index into [attributes].
type field uint8

const (
	ignored field = iota
	name
	linkageName
	origin // the entry that this one is an instance or the definition of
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
	fieldCount
)

type attributes [fieldCount]value

func fieldOf(attribute dwarf.Attr) field {
	const mipsLinkageName, gnuAddrBase = 0x2007, 0x2133
	switch attribute {
	case dwarf.AttrName:
		return name
	case dwarf.AttrLinkageName, mipsLinkageName:
		return linkageName
	case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification:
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
	}
	return ignored
}

// abbreviation is the shape that many entries share.
type abbreviation struct {
	code  uint64
	specs []attributeSpec
	tag   dwarf.Tag
	// size is that of the attributes together, unless it varies.
	size                        uint32
	varies, hasChildren, isCode bool
}

type attributeSpec struct {
	constant int32 // for formImplicitConst
	form     form
	field    field
}

// nextAbbreviation reads one abbreviation, whose code is 0 at the end of the table. Its specs are
// appended to pool, which a table shares.
func (f format) nextAbbreviation(c *cursor, pool *[]attributeSpec) abbreviation {
	a := abbreviation{code: c.uleb()}
	if a.code == 0 {
		return a
	}
	a.tag, a.hasChildren = dwarf.Tag(c.uleb()), c.byte() != 0
	first := len(*pool)
	for {
		attribute, encoding := dwarf.Attr(c.uleb()), form(c.uleb())
		if attribute == 0 && encoding == 0 {
			a.specs = (*pool)[first:]
			return a
		}
		spec := attributeSpec{form: encoding, field: fieldOf(attribute)}
		if encoding == formImplicitConst {
			spec.constant = int32(c.sleb())
		}
		size, fixed := f.size(encoding)
		a.size += uint32(size)
		a.varies = a.varies || !fixed
		a.isCode = a.isCode || spec.field == highPC || spec.field == rangeList
		*pool = append(*pool, spec)
	}
}

// abbreviations is a unit's table, by code.
type abbreviations []abbreviation

func (f format) readAbbreviations(c cursor) (table abbreviations) {
	var pool []attributeSpec
	for a := f.nextAbbreviation(&c, &pool); a.code != 0; a = f.nextAbbreviation(&c, &pool) {
		table = append(table, a)
	}
	slices.SortFunc(table, func(a, b abbreviation) int { return cmp.Compare(a.code, b.code) })
	return table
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

func (f format) readAttributes(c *cursor, a *abbreviation) (values attributes) {
	for _, spec := range a.specs {
		values[spec.field] = f.read(c, spec.form)
		if spec.form == formImplicitConst {
			values[spec.field].number = uint64(spec.constant)
		}
	}
	return values
}

func (f format) skipAttributes(c *cursor, a *abbreviation) {
	if !a.varies {
		c.skip(uint64(a.size))
		return
	}
	for _, spec := range a.specs {
		f.read(c, spec.form)
	}
}
