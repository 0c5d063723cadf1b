package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
	"github.com/stackmend/stackmend/samples"
)

// maxLinks bounds a chain of origins or of scopes, which in a damaged file can be a cycle.
const maxLinks = 16

// declaration is what an entry and its origins say of a function or a type.
type declaration struct {
	name, linkageName string
	line              int
	// named is the entry that has the name, whose parents are the scopes around it.
	named reference
}

// symbol returns the name that the linker knows a function by.
func (d declaration) symbol() string { return cmp.Or(d.linkageName, d.name) }

func (r reference) declaration() (d declaration) {
	for links := 0; r.unit != nil && links < maxLinks; links++ {
		u, a := r.unit, r.unit.attributesAt(r.offset)
		if d.linkageName == "" {
			d.linkageName = u.text(a[linkageName], u.sections.Info)
		}
		if d.line == 0 {
			d.line = int(uint32(a[declLine].number))
		}
		if d.name == "" {
			d.name = u.text(a[name], u.sections.Info)
		}
		d.named, r = r, u.follow(a[origin])
	}
	return d
}

// describe returns the names and the start line of the function that an entry is an instance of.
func (r reference) describe() samples.Line {
	return *r.unit.descriptions.Get(r.offset, func() samples.Line {
		d := r.declaration()
		line := samples.Line{Function: d.name, SystemName: d.linkageName, StartLine: d.line}
		if d.linkageName == "" && d.name != "" && r.unit.isCPlusPlus() {
			line.Function = d.qualifiedName()
		}
		return line
	})
}

func (u *unit) isCPlusPlus() bool {
	switch u.top[language].number {
	case 0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b: // C++, and its versions from 03 to 20
		return true
	}
	return false
}

// qualifiedName puts namespaces and classes before the name. GCC gives no linkage name to what is
// local to a file, and "operator()" alone would say little.
func (d declaration) qualifiedName() string {
	qualified := withoutTemplateArguments(d.name)
	for range maxLinks {
		u := d.named.unit
		scope := u.scopes().Innermost(d.named.offset)
		if scope == nil {
			break
		}
		d = reference{u, scope.Value}.declaration()
		qualified = d.scopeName(qualified) + "::" + qualified
	}
	return qualified
}

func (d declaration) scopeName(member string) string {
	if d.name != "" && !strings.HasPrefix(d.name, "<lambda") {
		return withoutTemplateArguments(d.name)
	}
	for e := range d.named.unit.walk(d.named.offset) {
		if e.tag == dwarf.TagNamespace {
			return "(anonymous namespace)"
		}
		break
	}
	if strings.HasPrefix(member, "operator()") {
		return "{lambda}"
	}
	return "{unnamed type}"
}

func withoutTemplateArguments(name string) string {
	operator := 0
	if rest, ok := strings.CutPrefix(name, "operator"); ok {
		operator = len(name) - len(strings.TrimLeft(rest, "<=>"))
	}
	if i := strings.IndexByte(name[operator:], '<'); i >= 0 && operator+i > 0 {
		return strings.TrimSpace(name[:operator+i])
	}
	return name
}

// scopeIndex finds namespaces, classes and functions by the offsets of the entries in them.
type scopeIndex = ranges.Index[uint64]

func (u *unit) indexScopes() scopeIndex {
	type openScope struct{ index, depth int }
	var scopes rangeSet
	var open []openScope
	for e := range u.walk(u.root) {
		for len(open) > 0 && open[len(open)-1].depth >= e.depth {
			scopes[open[len(open)-1].index].End = e.offset
			open = open[:len(open)-1]
		}
		switch e.tag {
		case dwarf.TagNamespace, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType, dwarf.TagSubprogram:
			if e.hasChildren {
				open = append(open, openScope{len(scopes), e.depth})
				scopes = append(scopes, ranges.Range[uint64]{Start: e.values, End: uint64(len(u.info)), Value: e.offset})
			}
		}
	}
	return ranges.New(scopes)
}
