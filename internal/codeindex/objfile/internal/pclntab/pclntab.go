// Package pclntab reads the table by which a Go program names its own frames, as Go 1.20 and later
// write it for 64-bit little-endian machines. Stripping leaves it in place, and unlike Go's DWARF
// it is not compressed. Package debug/gosym reads it too, but all at once and without inlined calls.
//
// The layouts are those of pcHeader, _func and inlinedCall in Go's package runtime.
package pclntab

import (
	"bytes"
	"encoding/binary"
	"math"
	"sort"

	"github.com/stackmend/stackmend/samples"
)

// Magic begins the table. The instruction size and the pointer size follow.
const Magic = "\xf1\xff\xff\xff\x00\x00"

// Offsets of the fields of a _func.
const (
	funcName      = 4
	funcFiles     = 20
	funcLines     = 24
	funcPCData    = 28 // a count
	funcUnit      = 32
	funcStartLine = 36
	funcFuncData  = 43 // a count
	funcSize      = 44 // the pcdata and then the funcdata offsets follow
)

// Offsets of the fields of an inlinedCall.
const (
	callName      = 4
	callParentPC  = 8
	callStartLine = 12
	callSize      = 16
)

const (
	pcDataInlineIndex = 2
	funcDataInlines   = 3
	// maxInlineDepth ends a chain of calls that damage has made a cycle.
	maxInlineDepth = 256
)

// Table is the table of one program.
type Table struct {
	text            uint64
	instructionSize uint64
	count           int

	names, unitFiles, files, values, functions, funcData blob
}

// blob reads as zeros beyond its end.
type blob []byte

func (b blob) from(offset uint64) blob { return b[min(offset, uint64(len(b))):] }

func (b blob) uint32(offset uint64) uint64 {
	b = b.from(offset)
	if len(b) < 4 {
		return 0
	}
	return uint64(binary.LittleEndian.Uint32(b))
}

func (b blob) string(offset uint64) string {
	text, _, _ := bytes.Cut(b.from(offset), []byte{0})
	return string(text)
}

// New returns the table at the start of data, or nil if there is none. Text is the address of the
// program's Go code, and funcData the bytes from the symbol go:func.* on.
func New(data []byte, text uint64, funcData []byte) *Table {
	const headerSize = 72
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(Magic)) || data[7] != 8 {
		return nil
	}
	part := func(word int) blob { return blob(data).from(binary.LittleEndian.Uint64(data[8*word:])) }
	return &Table{
		text: text, instructionSize: uint64(data[6]), count: int(blob(data).uint32(8)), funcData: funcData,
		names: part(4), unitFiles: part(5), files: part(6), values: part(7), functions: part(8),
	}
}

// Function is a function of the table.
type Function struct {
	Start, End uint64
	table      *Table
	fields     blob
}

// Find returns the function that holds an address. The padding between functions has none.
func (t *Table) Find(address uint64) (Function, bool) {
	start := func(i int) uint64 { return t.text + t.functions.uint32(8*uint64(i)) }
	i := sort.Search(t.count+1, func(i int) bool { return start(i) > address }) - 1
	if i < 0 || i == t.count {
		return Function{}, false
	}
	f := Function{Start: start(i), table: t, fields: t.functions.from(t.functions.uint32(8*uint64(i) + 4))}
	_, f.End = f.value(f.fields.uint32(funcFiles), math.MaxUint64)
	return f, address < f.End
}

// Name returns the linker's name of the function.
func (f Function) Name() string { return f.table.names.string(f.fields.uint32(funcName)) }

// Lines returns the positions of an address, from the innermost inlined function out.
func (f Function) Lines(address uint64) (lines []samples.Line) {
	indexes, calls := f.inlinedCalls()
	for range maxInlineDepth {
		index, _ := f.value(indexes, address)
		if index < 0 {
			break
		}
		call := calls.from(uint64(index) * callSize)
		lines = append(lines, f.position(address, f.table.names.string(call.uint32(callName)), call.uint32(callStartLine)))
		address = f.Start + call.uint32(callParentPC)
	}
	return append(lines, f.position(address, f.Name(), f.fields.uint32(funcStartLine)))
}

// inlinedCalls returns the value table that gives the index of the innermost call, and the calls.
func (f Function) inlinedCalls() (indexes uint64, calls blob) {
	pcData, funcData := f.fields.uint32(funcPCData), f.fields.uint32(funcFuncData)&0xff
	if pcData <= pcDataInlineIndex || funcData <= funcDataInlines {
		return 0, nil
	}
	calls = f.table.funcData.from(f.fields.uint32(funcSize + 4*(pcData+funcDataInlines)))
	if len(calls) == 0 {
		return 0, nil
	}
	return f.fields.uint32(funcSize + 4*pcDataInlineIndex), calls
}

func (f Function) position(address uint64, name string, startLine uint64) samples.Line {
	line, _ := f.value(f.fields.uint32(funcLines), address)
	position := samples.Line{Function: name, SystemName: name, Line: max(int(line), 0), StartLine: int(startLine)}
	if file, _ := f.value(f.fields.uint32(funcFiles), address); file >= 0 {
		position.File = f.table.files.string(f.table.unitFiles.uint32(4 * (f.fields.uint32(funcUnit) + uint64(file))))
	}
	return position
}

// value returns what a value table gives for an address, or -1, and up to where that holds. The
// table is pairs of varints: a change of the value, and how many instructions it lasts.
func (f Function) value(table, address uint64) (value int32, end uint64) {
	value, end = -1, f.Start
	for data := f.table.values.from(table); table != 0; {
		change, n := binary.Varint(data)
		if n <= 0 || change == 0 && end != f.Start {
			break
		}
		length, m := binary.Uvarint(data[n:])
		if m <= 0 {
			break
		}
		value, end, data = value+int32(change), end+length*f.table.instructionSize, data[n+m:]
		if address < end {
			return value, end
		}
	}
	return -1, end
}
