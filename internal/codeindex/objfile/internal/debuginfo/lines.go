package debuginfo

import (
	"strings"
	"sync/atomic"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
	"github.com/stackmend/stackmend/internal/cursor"
)

// lineTable is a unit's line number program (DWARF 5, section 6.2). Its rows are not kept: a
// look-up runs the program from the nearest checkpoint.
type lineTable struct {
	unit *unit
	format
	program                                  []byte // .debug_line up to the program's end
	instructionLength, lineRange, opcodeBase uint8
	lineBase                                 int8
	operandCounts                            []byte

	directories, files []pathEntry
	paths              []atomic.Pointer[string] // of files, once joined
	checkpoints        ranges.Index[row]
}

const rowsPerCheckpoint = 32

type pathEntry struct {
	name      value
	directory uint64
}

// row is the state of the program when it has just made a row.
type row struct {
	address, next uint64 // next is the offset of the next instruction
	file, line    uint32
	endsSequence  bool
}

func (u *unit) readLineTable() *lineTable {
	t := &lineTable{unit: u, format: u.format}
	if !u.top[stmtList].present() {
		return t
	}
	c, offsetSize := contentsAt(u.sections.Line, u.top[stmtList].number)
	t.offsetSize, t.version = offsetSize, c.U16()
	if t.version >= 5 {
		c.Skip(2) // the sizes of an address and a segment selector
	}
	headerLength := c.Uint(offsetSize)
	start := c.Offset() + headerLength
	t.instructionLength = c.U8()
	if t.version >= 4 {
		c.Skip(1) // operations per instruction, for VLIW
	}
	c.Skip(1) // default_is_stmt
	t.lineBase, t.lineRange, t.opcodeBase = int8(c.U8()), c.U8(), c.U8()
	t.operandCounts = c.Bytes(uint64(t.opcodeBase) - 1)
	if t.version >= 5 {
		t.directories, t.files = t.readPathEntries(&c), t.readPathEntries(&c)
	} else {
		t.readPathLists(&c)
	}
	t.paths = make([]atomic.Pointer[string], len(t.files))
	if !c.Failed() && t.lineRange != 0 && t.opcodeBase != 0 {
		t.program = c.Data()
		t.setCheckpoints(start)
	}
	return t
}

// readPathLists reads the directories and files of DWARF 2 to 4, which count from 1.
func (t *lineTable) readPathLists(c *cursor.Cursor) {
	t.directories, t.files = []pathEntry{{}}, []pathEntry{{}}
	for start := c.Offset(); len(c.CString()) > 0; start = c.Offset() {
		t.directories = append(t.directories, pathEntry{name: value{formString, start}})
	}
	for start := c.Offset(); len(c.CString()) > 0; start = c.Offset() {
		t.files = append(t.files, pathEntry{value{formString, start}, c.ULEB()})
		c.ULEB() // modification time
		c.ULEB() // size
	}
}

// readPathEntries reads the directories or the files of DWARF 5.
func (t *lineTable) readPathEntries(c *cursor.Cursor) (entries []pathEntry) {
	const pathColumn, directoryColumn = 1, 2
	columns := make([]struct{ content, form uint64 }, c.U8())
	for i := range columns {
		columns[i].content, columns[i].form = c.ULEB(), c.ULEB()
	}
	for range c.ULEB() {
		var e pathEntry
		start := c.Offset()
		for _, column := range columns {
			v := t.read(c, form(column.form))
			switch column.content {
			case pathColumn:
				e.name = v
			case directoryColumn:
				e.directory = v.number
			}
		}
		if c.Failed() || c.Offset() == start {
			c.Fail()
			break
		}
		entries = append(entries, e)
	}
	return entries
}

// path returns a file's path as the compiler saw it. It is not cleaned: ".." may follow a link.
func (t *lineTable) path(file uint64) string {
	if file >= uint64(len(t.files)) {
		return ""
	}
	if path := t.paths[file].Load(); path != nil {
		return *path
	}
	u, e := t.unit, t.files[file]
	path := u.text(e.name, u.sections.Line)
	if e.directory < uint64(len(t.directories)) {
		path = join(u.text(t.directories[e.directory].name, u.sections.Line), path)
	}
	if e.directory != 0 || t.version < 5 { // else that directory was the compiler's
		path = join(u.text(u.top[compDir], u.sections.Info), path)
	}
	t.paths[file].Store(&path)
	return path
}

func join(directory, path string) string {
	if directory == "" || path == "" || path[0] == '/' {
		return path
	}
	return strings.TrimSuffix(directory, "/") + "/" + path
}

func (t *lineTable) setCheckpoints(start uint64) {
	var list []ranges.Range[row]
	for r := (row{next: start, endsSequence: true}); t.step(&r); {
		checkpoint, live := r, !discarded(r.address)
		for rows := 1; !r.endsSequence && t.step(&r); rows++ {
			if rows%rowsPerCheckpoint != 0 && !r.endsSequence {
				continue
			}
			if live && checkpoint.address < r.address {
				list = append(list, ranges.Range[row]{Start: checkpoint.address, End: r.address, Value: checkpoint})
			}
			checkpoint = r
		}
	}
	t.checkpoints = ranges.New(list)
}

// find returns the position of the last row at or before an address.
func (t *lineTable) find(address uint64) (file string, line int) {
	// Functions that a linker has folded all keep their rows. It kept the code of the first.
	var checkpoint *ranges.Range[row]
	for r := range t.checkpoints.Holding(address) {
		if checkpoint == nil || r.Value.next < checkpoint.Value.next {
			checkpoint = r
		}
	}
	if checkpoint == nil {
		return "", 0
	}
	found := checkpoint.Value
	for r := found; t.step(&r) && r.address <= address && !r.endsSequence; {
		found = r
	}
	return t.path(uint64(found.file)), int(found.line)
}

// step runs the program up to its next row, and reports whether there is one.
func (t *lineTable) step(r *row) bool {
	const extended, copyRow, advancePC, advanceLine, setFile, constAddPC, fixedAdvancePC = 0, 1, 2, 3, 4, 8, 9
	c := cursor.At(t.program, r.next)
	if r.endsSequence {
		*r = row{file: 1, line: 1}
	}
	for c.More() {
		made := false
		switch opcode := c.U8(); {
		case opcode >= t.opcodeBase:
			special := opcode - t.opcodeBase
			r.address += uint64(special/t.lineRange) * uint64(t.instructionLength)
			r.line += uint32(int32(t.lineBase) + int32(special%t.lineRange))
			made = true
		case opcode == copyRow:
			made = true
		case opcode == extended:
			r.applyExtended(&c)
			made = r.endsSequence
		case opcode == advancePC:
			r.address += c.ULEB() * uint64(t.instructionLength)
		case opcode == advanceLine:
			r.line += uint32(c.SLEB())
		case opcode == setFile:
			r.file = uint32(c.ULEB())
		case opcode == constAddPC:
			r.address += uint64((255-t.opcodeBase)/t.lineRange) * uint64(t.instructionLength)
		case opcode == fixedAdvancePC:
			r.address += c.Uint(2)
		default:
			for range t.operandCounts[opcode-1] {
				c.ULEB()
			}
		}
		if made && !c.Failed() {
			r.next = c.Offset()
			return true
		}
	}
	r.next = uint64(len(t.program))
	return false
}

func (r *row) applyExtended(c *cursor.Cursor) {
	const endSequence, setAddress = 1, 2
	size := c.ULEB()
	if size == 0 {
		return
	}
	opcode := c.U8()
	if opcode == setAddress {
		r.address = c.Uint(uint8(size - 1))
		return
	}
	r.endsSequence = opcode == endSequence
	c.Skip(size - 1)
}
