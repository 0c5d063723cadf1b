package objfile

import (
	"bytes"
	"encoding/binary"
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
	snapshot.base = base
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

// readDartSymbols reads the list that the Dart SDK ships beside its stripped programs, such as
// dartvm.sym: a count, that many entries (address, size, offset of the name), and the names.
//
// The list has no build id. It is taken if its functions start where the binary's do.
func readDartSymbols(path string, starts functionStarts) *symbolTable {
	const entrySize, checkEvery = 12, 16
	data, err := readRegular(path)
	if err != nil || len(data) < 4 {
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
	return newSymbolTable(entries, func(offset uint32) []byte { return cString(names, uint64(offset)) })
}
