package jit

import (
	"cmp"
	"math"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
)

// elfHeaderSize is what V8, LLVM and Dart add to the addresses in their line tables, to suit the
// ELF files that perf inject makes of them. The specification knows nothing of it.
const elfHeaderSize = 0x40

// lineTables holds a jitdump's debug records, each of which comes before its load.
type lineTables struct {
	waiting map[uint64][]codeindex.CodeLine
	all     [][]codeindex.CodeLine
	files   map[string]string
}

// read takes u64 code address, count; and entries of u64 address, u32 line, u32 column, file.
func (t *lineTables) read(f *fields) {
	const smallestEntry, sameFile = 17, "\xff"
	if t.waiting == nil {
		t.waiting, t.files = map[uint64][]codeindex.CodeLine{}, map[string]string{}
	}
	start, count := f.u64(), f.u64()
	lines := make([]codeindex.CodeLine, 0, min(count, uint64(len(f.rest)/smallestEntry)))
	var file string
	for ; count > 0 && f.err == nil; count-- {
		address, line, _, name := f.u64(), int32(f.u32()), f.u32(), f.text()
		if string(name) != file && string(name) != sameFile {
			file = t.intern(name)
		}
		if offset := address - start; offset <= math.MaxUint32 {
			lines = append(lines, codeindex.CodeLine{Offset: uint32(offset), Line: max(line, 0), File: file})
		}
	}
	if len(lines) == 0 || f.err != nil {
		return
	}
	slices.SortStableFunc(lines, func(a, b codeindex.CodeLine) int { return cmp.Compare(a.Offset, b.Offset) })
	lines = slices.CompactFunc(lines, func(a, b codeindex.CodeLine) bool { return a.Line == b.Line && a.File == b.File })
	t.waiting[start], t.all = lines, append(t.all, lines)
}

func (t *lineTables) intern(name []byte) string {
	file, ok := t.files[string(name)]
	if !ok {
		file = string(name)
		t.files[file] = file
	}
	return file
}

// take returns the table of the code that is loaded at an address.
func (t *lineTables) take(start uint64) []codeindex.CodeLine {
	lines := t.waiting[start]
	delete(t.waiting, start)
	return lines
}

// finish takes elfHeaderSize off all tables, if none begins before it and some begin just there.
func (t *lineTables) finish() {
	least := uint32(math.MaxUint32)
	for _, lines := range t.all {
		least = min(least, lines[0].Offset)
	}
	if least != elfHeaderSize {
		return
	}
	for _, lines := range t.all {
		for i := range lines {
			lines[i].Offset -= elfHeaderSize
		}
	}
}
