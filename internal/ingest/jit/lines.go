package jit

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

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
	scratch []codeindex.CodeLine
}

func newLineTables() lineTables {
	return lineTables{waiting: map[uint64][]codeindex.CodeLine{}, files: map[string]string{}}
}

// read takes u64 code address, count; and entries of u64 address, u32 line, u32 column, file.
func (t *lineTables) read(c *cursor.Cursor) error {
	const sameFile = "\xff"
	start, count := c.U64(), c.U64()
	lines, file, mayBeGarbled := t.scratch[:0], "", true
	for ; count > 0; count-- {
		address, line, _ := c.U64(), int32(c.U32()), c.U32()
		if c.Failed() {
			break
		}
		name, err := readName(c)
		if err != nil {
			return err
		}
		if file == "" && isDartComments(name) {
			return nil
		}
		if count > 1 && mayBeGarbled {
			name, mayBeGarbled = restOfName(c, name, start)
		}
		// Nothing follows the last entry to show where a garbled name ends.
		isCutShort := count == 1 && isGarbled(file) && strings.HasPrefix(file, string(name))
		if string(name) != file && string(name) != sameFile && !isCutShort {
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
	t.scratch = lines
	lines = slices.Clone(slices.CompactFunc(lines, func(a, b codeindex.CodeLine) bool { return a.Line == b.Line && a.File == b.File }))
	t.waiting[start], t.all = lines, append(t.all, lines)
	return nil
}

// restOfName reads on if no entry of the code at start follows a name. In place of some scripts'
// names, Node 20 writes as many bytes of something else, NULs among them. It fails if no entry
// follows at all.
func restOfName(c *cursor.Cursor, name []byte, start uint64) (whole []byte, ok bool) {
	const longestPath = 4096
	first, ahead := c.Offset()-uint64(len(name))-1, *c
	for ahead.Offset()-first < longestPath {
		entry := ahead
		address := entry.U64()
		if entry.Failed() {
			break
		}
		if address-start <= math.MaxUint32 {
			*c = ahead
			return c.Data()[first : c.Offset()-1], true
		}
		ahead.CString()
	}
	return name, false
}

// isGarbled reports whether a file's name is other bytes.
func isGarbled(file string) bool {
	return !utf8.ValidString(file) || strings.ContainsFunc(file, unicode.IsControl)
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
