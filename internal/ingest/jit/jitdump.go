package jit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/cursor"
)

// The format is that of tools/perf/Documentation/jitdump-specification.txt in Linux.
const (
	dumpMagic         = 0x4A695444
	dumpHeaderSize    = 40 // u32 magic, version, size, machine, padding, pid; u64 stamp, flags
	recordHeaderSize  = 16 // u32 type, size; u64 stamp
	flagArchTimestamp = 1

	recordLoad      = 0
	recordMove      = 1
	recordDebugInfo = 2
	recordUnwinding = 4

	// maxRecordBytes and maxCodeBytes are far above the size of any function.
	maxRecordBytes = 256 << 20
	maxCodeBytes   = 1 << 32
)

var (
	errCutOff      = errors.New("cut off")
	errShortRecord = errors.New("record ends inside a field")
)

// dumpReader keeps of a jitdump only names, code bytes, line tables and unwind information.
type dumpReader struct {
	file  *sideFile
	data  []byte
	order cursor.Order
	// loads finds a code object by the index that its load gave it.
	loads     map[uint64]int
	lines     lineTables
	unwinding unwindTables
	// stamp is that of the last load or move.
	stamp int64
}

// readJitdump reads every record that is whole. Its error is the first damage that it met.
func readJitdump(ctx context.Context, file *sideFile, data []byte) error {
	const usualBytesPerLoad, mostExpected = 2000, 1 << 16
	d := &dumpReader{file: file, data: data, loads: map[uint64]int{}, lines: newLineTables()}
	file.code, file.clock = make([]codeindex.Code, 0, min(len(data)/usualBytesPerLoad, mostExpected)), monotonic
	defer d.finish()

	offset, err := d.readHeader()
	if errors.Is(err, errCutOff) {
		d.noteLoss(0, err)
		return nil
	} else if err != nil {
		return fmt.Errorf("offset 0x0: %w", err)
	}
	var firstDamage error
	for offset < len(data) && ctx.Err() == nil {
		size, err := d.readRecord(offset)
		if err == nil {
			offset += size
			continue
		}
		resumeAt := d.findRecord(ctx, offset+1)
		if resumeAt == len(data) && d.endsEarly(offset) {
			d.noteLoss(offset, errCutOff)
			break
		}
		d.noteLoss(offset, err)
		firstDamage = cmp.Or(firstDamage, fmt.Errorf("offset %#x: %w", offset, err))
		offset = resumeAt
	}
	return firstDamage
}

// noteLoss records that records are missing from an offset on.
func (d *dumpReader) noteLoss(offset int, cause error) {
	d.lines.waiting, d.unwinding.isWaiting = map[uint64][]codeindex.CodeLine{}, false
	if d.file.flaw == "" {
		d.file.flaw, d.file.wholeUntil = fmt.Sprintf("offset %#x: %v", offset, cause), d.stamp
	}
}

// readHeader returns the offset of the first record.
func (d *dumpReader) readHeader() (int, error) {
	if len(d.data) < 4 {
		return 0, errCutOff
	}
	d.order.Big = d.order.U32(d.data) != dumpMagic
	c := d.order.Cursor(d.data)
	magic, version, size, _, _, pid, _, flags := c.U32(), c.U32(), c.U32(), c.U32(), c.U32(), c.U32(), c.U64(), c.U64()
	switch {
	case magic != dumpMagic:
		return 0, errors.New("not a jitdump")
	case c.Failed():
		return 0, errCutOff
	case version > 2: // the specification calls itself version 2, though writers say 1
		return 0, fmt.Errorf("jitdump version %d is newer than those known", version)
	case size < dumpHeaderSize || int64(size) > int64(len(d.data)):
		return 0, fmt.Errorf("impossible header size %d", size)
	}
	d.file.pid = int64(pid)
	if flags&flagArchTimestamp != 0 {
		d.file.clock = ticks
	}
	return int(size), nil
}

// record is a record's header and its body.
type record struct {
	kind, size uint32
	stamp      int64
	body       cursor.Cursor
}

// recordAt returns a record, whose body has failed if the file ends within it.
func (d *dumpReader) recordAt(offset int) record {
	c := d.order.Cursor(d.data[offset:])
	r := record{kind: c.U32(), size: c.U32(), stamp: int64(c.U64())}
	r.body = c.Part(uint64(r.size) - recordHeaderSize)
	return r
}

func (d *dumpReader) readRecord(offset int) (size int, err error) {
	r := d.recordAt(offset)
	switch {
	case r.size < recordHeaderSize || r.size > maxRecordBytes:
		return 0, fmt.Errorf("impossible record size %d", r.size)
	case r.stamp < 0:
		return 0, fmt.Errorf("impossible time stamp %#x", uint64(r.stamp))
	case r.body.Failed():
		return 0, fmt.Errorf("a record of type %d claims more bytes than the file has, but is not the last", r.kind)
	}
	switch r.kind {
	case recordLoad:
		err = d.load(r, offset)
	case recordMove:
		err = d.move(r)
	case recordDebugInfo:
		err = d.lines.read(&r.body)
	case recordUnwinding:
		err = d.unwinding.read(&r.body)
	default:
		err = d.checkEnd(r, offset)
	}
	return int(r.size), err
}

// load reads u32 pid, tid; u64 vma, code address, size, index; the name; the code, or none.
func (d *dumpReader) load(r record, offset int) error {
	c := r.body
	pid, _, _, start, size, index := c.U32(), c.U32(), c.U64(), c.U64(), c.U64(), c.U64()
	if c.Failed() {
		return errShortRecord
	}
	name, err := readName(&c)
	if err == nil && !fillsRecord(size, &c) {
		err = d.checkEnd(r, offset)
	}
	if err != nil {
		return err
	}
	code := codeindex.Code{Name: string(name), Start: start, Size: size, PID: int64(pid), Bytes: bytes.Clone(c.Bytes(size))}
	code.Lines = d.lines.take(start)
	d.unwinding.giveTo(&code)
	// A child that flushes its copy of the parent's buffer writes records a second time.
	if i, ok := d.loads[index]; ok && d.file.code[i].Life.From == r.stamp && isSameCode(&d.file.code[i], &code) {
		return nil
	}
	return d.add(code, r.stamp, index)
}

func isSameCode(a, b *codeindex.Code) bool {
	return a.Start == b.Start && a.Size == b.Size && a.PID == b.PID && a.Name == b.Name
}

// move reads u32 pid, tid; u64 vma, old address, new address, size, index of the load.
func (d *dumpReader) move(r record) error {
	c := r.body
	_, _, _, from, to, size, index := c.U32(), c.U32(), c.U64(), c.U64(), c.U64(), c.U64(), c.U64()
	if c.Failed() {
		return errShortRecord
	}
	// What overwrites other code must end it, even if its own name is not known.
	code := codeindex.Code{Name: "[unknown]", PID: d.file.pid}
	if i, ok := d.loads[index]; ok && d.file.code[i].Start == from {
		d.file.code[i].Life.Until = r.stamp
		code = d.file.code[i]
	}
	code.Start, code.Size, code.Bytes = to, size, code.Bytes[:min(size, uint64(len(code.Bytes)))]
	return d.add(code, r.stamp, index)
}

func (d *dumpReader) add(code codeindex.Code, stamp int64, index uint64) error {
	switch {
	case code.Size > math.MaxUint64-code.Start:
		return fmt.Errorf("code of %d bytes at %#x passes the end of memory", code.Size, code.Start)
	case code.Size > maxCodeBytes:
		return fmt.Errorf("impossible code size %d", code.Size)
	}
	code.Life = codeindex.Span{From: stamp, Until: math.MaxInt64}
	d.loads[index], d.stamp = len(d.file.code), stamp
	d.file.code = append(d.file.code, code)
	return nil
}

// finish puts the code in order of time, which threads need not have kept, and names its clock.
func (d *dumpReader) finish() {
	// No machine is up for the 30 years that a monotonic clock needs to get this far.
	const year2001 = 1e18
	code := d.file.code
	d.lines.finish()
	byStamp := func(a, b codeindex.Code) int { return cmp.Compare(a.Life.From, b.Life.From) }
	if !slices.IsSortedFunc(code, byStamp) {
		slices.SortStableFunc(code, byStamp)
	}
	switch {
	case len(code) == 0:
	case code[len(code)-1].Life.From == 0:
		d.file.clock = untimed
	case code[0].Life.From > year2001 && d.file.clock == monotonic:
		d.file.clock = realtime
	}
}

// readName reads a string and the NUL after it.
func readName(c *cursor.Cursor) ([]byte, error) {
	switch name := c.CString(); {
	case c.Failed():
		return nil, errors.New("record ends inside a name")
	case len(name) > ingest.MaxStringBytes:
		return nil, fmt.Errorf("name is longer than the limit of %d bytes", ingest.MaxStringBytes)
	default:
		return name, nil
	}
}
