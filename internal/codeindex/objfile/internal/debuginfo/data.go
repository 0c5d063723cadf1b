package debuginfo

import (
	"math"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Data is the debug information of one file. It is safe for concurrent use.
type Data struct {
	sections   sections
	supplement *Data
	splitFiles SplitFiles
	// skeleton is set in the part of a .dwo or .dwp file that belongs to one unit of a binary.
	skeleton *unit

	aranges  func() unitIndex
	unlisted func() ranges.Index[uint64]

	units        memo.Once[uint64, *unit]
	tables       memo.Once[abbreviationsKey, abbreviations]
	inlineTrees  memo.Flat[*function]
	descriptions memo.Flat[samples.Line]
	calls        memo.Once[uint64, Calls]
	namesByUnit  memo.Once[uint64, []string]
	definitions  func() map[string]bool

	mutex sync.Mutex
	// offsets are where the units start that have been passed so far, and next is the one after.
	offsets []uint64
	next    uint64
}

type sections struct {
	Abbrev, Addr, Aranges, Info, Line, LineStr, Ranges, Rnglists, Str, StrOffsets Section
}

// New returns the information in a file's sections. The supplement is the file that dwz moved shared
// entries to. It and splitFiles may be nil.
func New(section Sections, supplement *Data, splitFiles SplitFiles) *Data {
	d := &Data{supplement: supplement, splitFiles: splitFiles, sections: sections{
		Abbrev: section(".debug_abbrev"), Addr: section(".debug_addr"), Aranges: section(".debug_aranges"),
		Info: section(".debug_info"), Line: section(".debug_line"), LineStr: section(".debug_line_str"),
		Ranges: section(".debug_ranges"), Rnglists: section(".debug_rnglists"),
		Str: section(".debug_str"), StrOffsets: section(".debug_str_offsets"),
	}}
	d.aranges = sync.OnceValue(d.readAranges)
	d.unlisted = sync.OnceValue(d.indexUnlistedUnits)
	d.definitions = sync.OnceValue(d.readDefinitions)
	return d
}

// Lines returns the positions of an address, from the innermost inlined function out. Function is
// the name in the source, and SystemName the linkage name if the compiler gave one. Code that has
// lines but no entry, such as assembly, gives one position with no names.
func (d *Data) Lines(address uint64) []samples.Line {
	u := d.unitOf(address)
	if u == nil {
		return nil
	}
	table := u.lines()
	file, line := table.find(address)
	holder := u.functionAt(address)
	if holder.unit == nil {
		if file == "" {
			return nil
		}
		return []samples.Line{{File: file, Line: line}}
	}
	f := *holder.unit.inlineTrees.Get(holder.offset, holder.readFunction)
	var lines []samples.Line
	for i := f.innermost(address); i >= 0; i = f.calls[i].caller {
		call := f.calls[i]
		position := call.callee.describe()
		position.File, position.Line = file, line
		lines = append(lines, position)
		file, line = table.path(uint64(call.file)), int(call.line)
	}
	return lines
}

func (d *Data) unitOf(address uint64) *unit {
	// Every unit that defines an inline function may claim it. The linker kept the first one's.
	first := func(index ranges.Index[uint64]) uint64 {
		offset := uint64(math.MaxUint64)
		for r := range index.Holding(address) {
			offset = min(offset, r.Value)
		}
		return offset
	}
	offset := first(d.aranges().Index)
	if offset == math.MaxUint64 {
		offset = first(d.unlisted())
	}
	return d.unitAt(offset)
}

func (d *Data) unitAt(offset uint64) *unit {
	if offset >= d.sections.Info.Size() {
		return nil
	}
	return d.units.Get(offset, func() *unit {
		defer d.inflateOthers(offset).Wait()
		return d.readUnit(offset)
	})
}

// inflateOthers has another core prepare for the units up to an offset, while this one inflates
// them. Units come in the same order in each section, so it takes the same share of each.
func (d *Data) inflateOthers(offset uint64) *sync.WaitGroup {
	others := new(sync.WaitGroup)
	others.Go(func() {
		share := float64(offset) / float64(max(d.sections.Info.Size(), 1))
		for _, s := range []Section{d.sections.Abbrev, d.sections.Line, d.sections.Str, d.sections.Rnglists} {
			s.Prefix(uint64(share * float64(s.Size())))
		}
	})
	return others
}

// unitHolding returns the unit that has an entry at an offset, or nil.
func (d *Data) unitHolding(offset uint64) *unit {
	offsets := d.unitsUpTo(offset)
	i, _ := slices.BinarySearch(offsets, offset)
	if i == 0 {
		return nil
	}
	return d.unitAt(offsets[i-1])
}

// unitsUpTo returns the offsets of the units, at least up to the one that holds the given offset.
func (d *Data) unitsUpTo(offset uint64) []uint64 {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for d.next <= offset {
		c, end, _ := lengthAt(d.sections.Info, d.next)
		if c.Failed() {
			break
		}
		d.offsets = append(d.offsets, d.next)
		d.next = end
	}
	return d.offsets
}
