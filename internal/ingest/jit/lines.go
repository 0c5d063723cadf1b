package jit

import (
	"cmp"
	"math"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/cursor"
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

func newLineTables() lineTables {
	return lineTables{waiting: map[uint64][]codeindex.CodeLine{}, files: map[string]string{}}
}

// read takes u64 code address, count; and entries of u64 address, u32 line, u32 column, file.
func (t *lineTables) read(c *cursor.Cursor) error {
	const smallestEntry, sameFile = 17, "\xff"
	start, count := c.U64(), c.U64()
	lines := make([]codeindex.CodeLine, 0, min(count, uint64(len(c.Unread())/smallestEntry)))
	var file string
	for ; count > 0; count-- {
		address, line, _ := c.U64(), int32(c.U32()), c.U32()
		if c.Failed() {
			break
		}
		name, err := readName(c)
		if err != nil {
			return err
		}
		if string(name) != file && string(name) != sameFile {
			file = t.intern(name)
		}
		if offset := address - start; offset <= math.MaxUint32 {
			lines = append(lines, codeindex.CodeLine{Offset: uint32(offset), Line: max(line, 0), File: file})
		}
	}
	if c.Failed() {
		return errShortRecord
	}
	if len(lines) == 0 {
		return nil
	}
	slices.SortStableFunc(lines, func(a, b codeindex.CodeLine) int { return cmp.Compare(a.Offset, b.Offset) })
	lines = slices.CompactFunc(lines, func(a, b codeindex.CodeLine) bool { return a.Line == b.Line && a.File == b.File })
	t.waiting[start], t.all = lines, append(t.all, lines)
	return nil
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
