package jit

import (
	"bytes"
	"context"
	"fmt"

	"github.com/stackmend/stackmend/internal/cursor"
)

// A jitdump has no marks between its records, and runtimes do damage it: CPython's child writes out
// its copy of the parent's buffer, which begins in the middle of a record. What follows tells
// records from other bytes. The surest sign is a load, which states its size twice.

// fillsRecord reports whether code of a given size is all that is left of a load, but for padding.
func fillsRecord(codeSize uint64, rest *cursor.Cursor) bool {
	const mostPadding = 7
	left := uint64(len(rest.Unread()))
	return codeSize <= left && left-codeSize <= mostPadding
}

// isPlausible reports whether a header can be one, perhaps of a type that is yet to be invented.
func (r *record) isPlausible() bool {
	const mostKinds = 256
	return r.kind < mostKinds && r.size >= recordHeaderSize && r.size <= maxRecordBytes && r.stamp >= 0
}

// checkEnd tests a record whose body does not confirm its size: another must begin where it ends.
func (d *dumpReader) checkEnd(r record, offset int) error {
	end := offset + int(r.size)
	if next := d.recordAt(end); r.isPlausible() && (next.isPlausible() || d.endsEarly(end)) {
		return nil
	}
	return fmt.Errorf("a record of type %d is damaged: no other begins where it ends", r.kind)
}

// endsEarly reports whether the bytes from an offset on are the beginning of a record, or space that
// was reserved and never written, as a crash leaves it.
func (d *dumpReader) endsEarly(offset int) bool {
	r := d.recordAt(offset)
	return len(d.data)-offset < recordHeaderSize || r.isPlausible() && r.body.Failed() ||
		len(bytes.TrimLeft(d.data[offset:], "\x00")) == 0
}

// findRecord returns the first offset from a given one on at which whole records begin again, or
// the size of the file.
func (d *dumpReader) findRecord(ctx context.Context, offset int) int {
	const checkEvery = 1 << 20
	for ; offset < len(d.data); offset++ {
		if offset%checkEvery == 0 && ctx.Err() != nil {
			break
		}
		if d.leadsToLoad(offset) {
			return offset
		}
	}
	return len(d.data)
}

// leadsToLoad reports whether a whole load lies at an offset, perhaps after its line table and its
// unwinding record.
func (d *dumpReader) leadsToLoad(offset int) bool {
	const beforeCodeSize, longestName = 24, 4096
	for range 3 {
		r := d.recordAt(offset)
		if r.kind > recordUnwinding || !r.isPlausible() || r.body.Failed() {
			return false
		}
		if r.kind != recordLoad {
			offset += int(r.size)
			continue
		}
		r.body.Skip(beforeCodeSize)
		codeSize, _ := r.body.U64(), r.body.U64()
		rest := r.body.Unread()
		nameLength := bytes.IndexByte(rest[:min(len(rest), longestName)], 0)
		r.body.Skip(uint64(nameLength + 1))
		return nameLength > 0 && codeSize > 0 && (fillsRecord(codeSize, &r.body) || !r.body.More())
	}
	return false
}
