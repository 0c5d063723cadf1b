package table

import "encoding/binary"

// Parquet stores a nested field as flat values and two lists of small numbers. A repetition level of 0
// begins a row, and 1 goes on in its list. A definition level counts what exists of a value: its list's
// item, and then the value itself. An empty list has one level of each kind, both 0.
//
// Levels and dictionary indexes are written as runs, of one repeated value or of groups of eight packed ones.

func appendRepeatedRun(dst []byte, count int, value byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(count)<<1), value)
}

func appendPackedRunHeader(dst []byte, count int) []byte {
	return binary.AppendUvarint(dst, uint64(count+7)/8<<1|1)
}

// withSize puts the size of levels into the four bytes that they begin with.
func withSize(levels []byte) []byte {
	binary.LittleEndian.PutUint32(levels, uint32(len(levels)-4))
	return levels
}

// repetitionLevels returns the levels of some lists, in the memory of scratch, and their number.
func repetitionLevels(scratch []byte, rows lists) (levels []byte, count int) {
	levels = append(scratch[:0], 0, 0, 0, 0)
	zeros := 0
	for row := range uint32(len(rows.offsets) - 1) {
		length := len(rows.of(row))
		count += max(length, 1)
		zeros++
		if length > 1 {
			levels = appendRepeatedRun(appendRepeatedRun(levels, zeros, 0), length-1, 1)
			zeros = 0
		}
	}
	if zeros > 0 {
		levels = appendRepeatedRun(levels, zeros, 0)
	}
	return withSize(levels), count
}

// listLevels returns the definition levels of a required field in lists that may be empty.
func listLevels(scratch []byte, rows lists) []byte {
	levels := append(scratch[:0], 0, 0, 0, 0)
	var level byte
	run := 0
	for row := range uint32(len(rows.offsets) - 1) {
		length := len(rows.of(row))
		if bit(length > 0) != level && run > 0 {
			levels, run = appendRepeatedRun(levels, run, level), 0
		}
		level = bit(length > 0)
		run += max(length, 1)
	}
	return withSize(appendRepeatedRun(levels, run, level))
}

// uniformLevels returns count levels that are all the same.
func uniformLevels(scratch []byte, count int, level byte) []byte {
	return withSize(appendRepeatedRun(append(scratch[:0], 0, 0, 0, 0), count, level))
}

// optionalLevels returns the definition levels of count values, given a bit for each that is not null.
// In a list, which must not be empty, they are 1 and 2 and take two bits.
func optionalLevels(scratch, validity []byte, count int, inList bool) []byte {
	levels := appendPackedRunHeader(append(scratch[:0], 0, 0, 0, 0), count)
	if !inList {
		return withSize(append(levels, validity...))
	}
	for _, eight := range validity {
		spread := uint16(eight)
		spread = (spread | spread<<4) & 0x0f0f
		spread = (spread | spread<<2) & 0x3333
		spread = (spread | spread<<1) & 0x5555
		levels = binary.LittleEndian.AppendUint16(levels, spread+0x5555)
	}
	return withSize(levels)
}
