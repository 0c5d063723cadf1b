package objfile

import (
	"encoding/binary"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
)

// A stripped Dart snapshot has no symbols, and no unwind entry for each function. But the VM has to
// find the function of a return address too, and for that keeps a table in the snapshot's data
// (UntaggedInstructionsTable::Data in raw_object.h). It has four words of 32 bits, of which the
// second is its length, the third an index and the fourth 0. Two words follow for each function,
// the first of which says where it starts in the snapshot's instructions.
const dartTableHeader, dartTableEntry = 16, 8

// dartFunctions returns the bounds of the functions of a snapshot's parts.
func (d *dynamic) dartFunctions() ranges.Index[struct{}] {
	exported := map[string]elfSymbol{}
	for i := range d.len() {
		exported[string(d.name(d.at(i)))] = d.at(i)
	}
	var functions []ranges.Range[struct{}]
	for name, code := range exported {
		part, isCode := strings.CutSuffix(name, "Instructions")
		if !isCode {
			continue
		}
		data := exported[part+"Data"]
		starts := findDartTable(d.bytesAt(data.value, data.size), code.size)
		for i, start := range starts {
			end := code.size
			if i+1 < len(starts) {
				end = starts[i+1]
			}
			functions = append(functions, ranges.Range[struct{}]{Start: code.value + start, End: code.value + end})
		}
	}
	return ranges.New(functions)
}

// findDartTable returns the starts in the longest table that fits code of the given size. Only the
// serialized objects say where the table lies, and their format changes with each release.
func findDartTable(data []byte, codeSize uint64) (best []uint64) {
	for len(data) >= dartTableHeader {
		starts := readDartTable(data, codeSize)
		if len(starts) > len(best) {
			best = starts
		}
		data = data[dartTableEntry*(1+len(starts)):]
	}
	return best
}

// readDartTable returns nil unless data begins with what looks like a table.
func readDartTable(data []byte, codeSize uint64) (starts []uint64) {
	const fewest, longestPreamble = 16, 256
	word := func(at uint64) uint64 { return uint64(binary.LittleEndian.Uint32(data[at:])) }
	length := word(4)
	if length < fewest || word(8) > length || word(12) != 0 || dartTableHeader+dartTableEntry*length > uint64(len(data)) {
		return nil
	}
	lowest, highest := uint64(1), uint64(longestPreamble)
	for i := range length {
		start := word(dartTableHeader + dartTableEntry*i)
		if start < lowest || start > highest {
			return nil
		}
		starts = append(starts, start)
		lowest, highest = start+1, codeSize-1
	}
	return starts
}
