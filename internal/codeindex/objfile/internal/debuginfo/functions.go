package debuginfo

import (
	"debug/dwarf"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
	"github.com/stackmend/stackmend/samples"
)

// indexFunctions passes every entry, since a lambda's code can be described anywhere.
func (u *unit) indexFunctions() ranges.Index[uint64] {
	var set rangeSet
	for e := range u.walk(u.root) {
		if e.isCode && e.tag == dwarf.TagSubprogram {
			a := u.attributes(e)
			u.addRanges(&set, &a, e.offset)
		}
	}
	return ranges.New(set)
}

// function is the tree of the calls that were inlined into one function.
type function struct {
	// calls begins with the function itself. Each call comes after its caller.
	calls     []call
	byAddress ranges.Index[uint64]
}

type call struct {
	callee        reference
	caller, depth int32
	file, line    uint32
}

func (u *unit) readFunction(offset uint64) *function {
	var set rangeSet
	calls := []call{{callee: reference{u, offset}, caller: -1}}
	caller, nestedAt := int32(0), 0
	for e := range u.walk(offset) {
		if e.depth == 0 || nestedAt > 0 && e.depth > nestedAt {
			continue
		}
		for nestedAt = 0; int(calls[caller].depth) >= e.depth; {
			caller = calls[caller].caller
		}
		switch e.tag {
		case dwarf.TagSubprogram:
			nestedAt = e.depth
		case dwarf.TagInlinedSubroutine:
			a := u.attributes(e)
			u.addRanges(&set, &a, uint64(len(calls)))
			// The entry itself stands for the callee: following its origin may mean another unit.
			calls = append(calls, call{reference{u, e.offset}, caller, int32(e.depth),
				uint32(a[callFile].number), uint32(a[callLine].number)})
			caller = int32(len(calls) - 1)
		}
	}
	return &function{calls, ranges.New(set)}
}

// innermost returns the index of the deepest call that holds an address.
func (f *function) innermost(address uint64) int32 {
	var deepest uint64
	for r := range f.byAddress.Holding(address) {
		deepest = max(deepest, r.Value)
	}
	return int32(deepest)
}

// maxLinks bounds a chain of origins or of scopes, which in a damaged file can be a cycle.
const maxLinks = 16

// declaration is what an entry and its origins say of a function or a type.
type declaration struct {
	name, linkageName string
	line              int
	// named is the entry that has the name, whose parents are the scopes around it.
	named reference
}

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
func (u *unit) describe(r reference) samples.Line {
	return u.descriptions.Get(r, func() samples.Line {
		d := r.declaration()
		line := samples.Line{Function: d.name, SystemName: d.linkageName, StartLine: d.line}
		if d.linkageName == "" && d.name != "" && u.isCPlusPlus() {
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

func (u *unit) indexScopes() ranges.Index[uint64] {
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
