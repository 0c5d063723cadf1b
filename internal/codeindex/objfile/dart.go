package objfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/stackmend/stackmend/internal/dartname"
	"github.com/stackmend/stackmend/samples"
)

// appendedSnapshot returns the ELF file that `dart compile exe` appends to Dart's runtime, or nil.
// The executable ends in that file's offset and a magic number.
func appendedSnapshot(data []byte) *image {
	const magic = "\xdc\xdc\xf6\xf6\x00\x00\x00\x00"
	rest, ok := bytes.CutSuffix(data, []byte(magic))
	if !ok || len(rest) < 8 {
		return nil
	}
	base := binary.LittleEndian.Uint64(rest[len(rest)-8:])
	snapshot, err := parseHeaders(within(rest, base, uint64(len(rest))))
	if err != nil {
		return nil
	}
	snapshot.base, snapshot.whole = base, data
	return snapshot
}

// part returns the ELF image that holds a file offset.
func (im *image) part(offset uint64) *image {
	if im.snapshot != nil && offset >= im.snapshot.base {
		return im.snapshot
	}
	return im
}

func (d *dynamic) isDartSnapshot() bool {
	_, ok := d.export("_kDartSnapshotBuildId", "")
	if !ok {
		_, ok = d.export("_kDartIsolateSnapshotInstructions", "")
	}
	return ok
}

// dartLines names an address of a snapshot.
func (f *File) dartLines(address uint64) []samples.Line {
	symbol, _ := f.Function(address)
	var lines []samples.Line
	if f.dwarf() != nil {
		lines = f.dwarf().Lines(address)
	}
	// DWARF has no entry for a stub, but its line table runs on from the function before.
	if len(lines) == 0 || lines[0].Function == "" && lines[0].SystemName == "" {
		if symbol.Name == "" {
			return nil
		}
		name := dartname.Symbol(symbol.Name)
		// The stub that allocates an object has the symbol of its class's constructor.
		if class, ok := strings.CutPrefix(name, "new "); ok && f.dwarf() != nil {
			name = dartname.Allocator(class)
		}
		return []samples.Line{{Function: name, SystemName: symbol.Name}}
	}
	for i := range lines {
		line := &lines[i]
		line.SystemName = cmp.Or(line.SystemName, line.Function, "[inlined]")
		line.Function, line.File = dartname.Symbol(line.SystemName), dartname.Script(line.File)
	}
	return lines
}

// readDartSymbols reads the list that the Dart SDK ships beside its stripped programs, such as
// dartvm.sym: a count, that many entries (address, size, offset of the name), and the names.
//
// The list has no build id. It is taken if its functions start where the binary's do.
func readDartSymbols(data []byte, starts functionStarts) *symbolTable {
	const entrySize, checkEvery = 12, 16
	if len(data) < 4 {
		return nil
	}
	word := func(offset int) uint32 { return binary.LittleEndian.Uint32(data[offset:]) }
	count := int(word(0))
	if count > (len(data)-4)/entrySize {
		return nil
	}
	entries, agreement := make([]tableEntry, count), 0
	for i := range entries {
		at := 4 + i*entrySize
		start := uint64(word(at))
		entries[i] = tableEntry{Start: start, End: start + uint64(word(at+4)), Value: symbolInfo{name: word(at + 8)}}
		if i%checkEvery == 0 && starts.has(start) {
			agreement += checkEvery
		}
	}
	if agreement < count*9/10 {
		return nil
	}
	names := data[4+count*entrySize:]
	return newSymbolTable(entries, func(offset uint32) []byte {
		return []byte(dartname.Native(string(cString(names, uint64(offset)))))
	})
}
