package jit

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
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

	// maxRecordBytes is far above the size of any function.
	maxRecordBytes = 256 << 20
)

var errCutOff = errors.New(ingest.CutOff)

// dumpReader keeps of a jitdump only names, code bytes, line tables and unwind information.
type dumpReader struct {
	file  *sideFile
	in    *bufio.Reader
	order binary.ByteOrder
	// offset is where the current record begins.
	offset, size int64
	body         []byte
	// loads finds a code object, for a move, by the index that its load gave it.
	loads     map[uint64]int
	lines     lineTables
	unwinding unwindTables
}

func readJitdump(file *sideFile, r io.Reader, size int64) error {
	d := &dumpReader{file: file, in: bufio.NewReaderSize(r, int(min(size, 256<<10))), size: size, loads: map[uint64]int{}}
	const usualBytesPerLoad, mostExpected = 2000, 1 << 16
	file.code, file.clock = make([]codeindex.Code, 0, min(size/usualBytesPerLoad, mostExpected)), monotonic
	err := d.readHeader()
	for err == nil && d.offset < size {
		err = d.readRecord()
	}
	d.finish()
	if errors.Is(err, errCutOff) {
		file.flaw = fmt.Sprintf("offset %#x: %v; code from then on is unknown", d.offset, err)
	} else if err != nil {
		return fmt.Errorf("offset %#x: %w", d.offset, err)
	}
	return nil
}

// read returns the next bytes, which are valid until the next call.
func (d *dumpReader) read(count int) ([]byte, error) {
	d.body = slices.Grow(d.body[:0], count)[:count]
	n, err := io.ReadFull(d.in, d.body)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutOff
	}
	return d.body[:n], err
}

func (d *dumpReader) readHeader() error {
	header, err := d.read(dumpHeaderSize)
	switch {
	case len(header) < 4:
	case binary.LittleEndian.Uint32(header) == dumpMagic:
		d.order = binary.LittleEndian
	case binary.BigEndian.Uint32(header) == dumpMagic:
		d.order = binary.BigEndian
	default:
		return errors.New("not a jitdump")
	}
	if err != nil {
		return err
	}
	// The specification calls itself version 2, though writers say 1.
	if version := d.order.Uint32(header[4:]); version > 2 {
		return fmt.Errorf("jitdump version %d is newer than those known", version)
	}
	size := int64(d.order.Uint32(header[8:]))
	if size < dumpHeaderSize || size > d.size {
		return fmt.Errorf("impossible header size %d", size)
	}
	d.file.pid = int64(d.order.Uint32(header[20:]))
	if d.order.Uint64(header[32:])&flagArchTimestamp != 0 {
		d.file.clock = ticks
	}
	d.offset = size
	_, err = d.in.Discard(int(size - dumpHeaderSize))
	return err
}

func (d *dumpReader) readRecord() error {
	header, err := d.read(recordHeaderSize)
	if err != nil {
		return err
	}
	kind, size, stamp := d.order.Uint32(header), int64(d.order.Uint32(header[4:])), int64(d.order.Uint64(header[8:]))
	switch {
	case kind == 0 && size == 0 && d.restIsZero():
		return errCutOff
	case size < recordHeaderSize || size > maxRecordBytes:
		return fmt.Errorf("impossible record size %d", size)
	case size > d.size-d.offset:
		return d.judgeLongRecord(kind)
	}
	body, err := d.read(int(size - recordHeaderSize))
	if err != nil {
		return err
	}
	f := &fields{rest: body, order: d.order}
	switch kind {
	case recordLoad:
		d.load(f, stamp)
	case recordMove:
		d.move(f, stamp)
	case recordDebugInfo:
		d.lines.read(f)
	case recordUnwinding:
		d.unwinding.read(f)
	}
	if f.err == nil {
		d.offset += size
	}
	return f.err
}

// restIsZero recognizes space that was reserved but never written, as a crash leaves it.
func (d *dumpReader) restIsZero() bool {
	for {
		if b, err := d.in.ReadByte(); err != nil || b != 0 {
			return err != nil
		}
	}
}

// judgeLongRecord tells the last record of a cut-off file from a damaged size: after the latter,
// what remains of the file still holds whole loads.
func (d *dumpReader) judgeLongRecord(kind uint32) error {
	rest, _ := d.read(int(d.size - d.offset - recordHeaderSize))
	for i := 0; i+recordHeaderSize+4 <= len(rest); i++ {
		size, pid := int64(d.order.Uint32(rest[i+4:])), int64(d.order.Uint32(rest[i+recordHeaderSize:]))
		if d.order.Uint32(rest[i:]) == recordLoad && pid == d.file.pid && holdsLoad(rest[i:], size, d.order) {
			return fmt.Errorf("a record of type %d claims more bytes than the file has, but is not the last", kind)
		}
	}
	return errCutOff
}

// holdsLoad reports whether a load of the given size has just the room for its name and code.
func holdsLoad(record []byte, size int64, order binary.ByteOrder) bool {
	const codeSizeAt, nameAt, longestName, mostPadding = 40, 56, 1024, 8
	if size <= nameAt || size > int64(len(record)) {
		return false
	}
	name := bytes.IndexByte(record[nameAt:min(size, nameAt+longestName)], 0) + 1
	return name > 1 && uint64(size-nameAt-int64(name))-order.Uint64(record[codeSizeAt:]) < mostPadding
}

// load reads u32 pid, tid; u64 vma, code address, size, index; the name; the code, or none.
func (d *dumpReader) load(f *fields, stamp int64) {
	pid, _, _, start, size, index := f.u32(), f.u32(), f.u64(), f.u64(), f.u64(), f.u64()
	code := codeindex.Code{Name: string(f.text()), Start: start, Size: size, PID: int64(pid), Lines: d.lines.take(start)}
	if size <= uint64(len(f.rest)) {
		code.Bytes = bytes.Clone(f.rest[:size])
	}
	d.unwinding.giveTo(&code)
	d.add(f, code, stamp, index)
}

// move reads u32 pid, tid; u64 vma, old address, new address, size, index of the load.
func (d *dumpReader) move(f *fields, stamp int64) {
	_, _, _, from, to, size, index := f.u32(), f.u32(), f.u64(), f.u64(), f.u64(), f.u64(), f.u64()
	// What overwrites other code must end it, even if its own name is not known.
	code := codeindex.Code{Name: "[unknown]", PID: d.file.pid}
	if i, ok := d.loads[index]; ok && f.err == nil && d.file.code[i].Start == from {
		d.file.code[i].Life.Until = stamp
		code = d.file.code[i]
	}
	code.Start, code.Size, code.Bytes = to, size, code.Bytes[:min(size, uint64(len(code.Bytes)))]
	d.add(f, code, stamp, index)
}

func (d *dumpReader) add(f *fields, code codeindex.Code, stamp int64, index uint64) {
	switch {
	case f.err != nil:
	case code.Size > math.MaxUint64-code.Start:
		f.err = fmt.Errorf("code of %d bytes at %#x passes the end of memory", code.Size, code.Start)
	case stamp < 0:
		f.err = fmt.Errorf("impossible time stamp %#x", uint64(stamp))
	default:
		code.Life = codeindex.Span{From: stamp, Until: math.MaxInt64}
		d.loads[index] = len(d.file.code)
		d.file.code = append(d.file.code, code)
	}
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

// fields takes a record's body apart. After the first error, it returns zeros.
type fields struct {
	rest  []byte
	order binary.ByteOrder
	err   error
}

func (f *fields) take(count int) []byte {
	if f.err == nil && len(f.rest) < count {
		f.err = fmt.Errorf("record ends inside a field: %d bytes needed, %d remain", count, len(f.rest))
	}
	if f.err != nil {
		return make([]byte, count)
	}
	field := f.rest[:count]
	f.rest = f.rest[count:]
	return field
}

func (f *fields) u32() uint32 { return f.order.Uint32(f.take(4)) }
func (f *fields) u64() uint64 { return f.order.Uint64(f.take(8)) }

// text takes a string and the NUL after it.
func (f *fields) text() []byte {
	end := bytes.IndexByte(f.rest, 0)
	switch {
	case f.err != nil:
	case end < 0:
		f.err = errors.New("record ends inside a name")
	case end > ingest.MaxStringBytes:
		f.err = fmt.Errorf("name is longer than the limit of %d bytes", ingest.MaxStringBytes)
	default:
		return f.take(end + 1)[:end]
	}
	return nil
}
