package buffer

import (
	"fmt"
	"io"
	"strconv"

	"github.com/go-faster/jx"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// jsonForm writes JSON Lines.
type jsonForm struct {
	out io.Writer
	// line is the current record, and lines are those before it that are not yet written.
	line   jx.Encoder
	lines  []byte
	digits []byte
}

func (f *jsonForm) null()              { f.line.Null() }
func (f *jsonForm) boolean(b bool)     { f.line.Bool(b) }
func (f *jsonForm) signed(n int64)     { f.line.Int64(n) }
func (f *jsonForm) unsigned(n uint64)  { f.line.UInt64(n) }
func (f *jsonForm) text(s string)      { f.line.Str(s) }
func (f *jsonForm) binary(data []byte) { f.line.Base64(data) }
func (f *jsonForm) endList()           { f.line.ArrEnd() }
func (f *jsonForm) beginObject()       { f.line.ObjStart() }
func (f *jsonForm) endObject()         { f.line.ObjEnd() }

func (f *jsonForm) beginList() sink {
	f.line.ArrStart()
	return f
}

func (f *jsonForm) member(name string) sink {
	f.line.FieldStart(name)
	return f
}

func (f *jsonForm) address(a uint64) {
	f.digits = append(strconv.AppendUint(append(f.digits[:0], `"0x`...), a, 16), '"')
	f.line.Raw(f.digits)
}

func (f *jsonForm) distinct([]byte) sink { return f }

func (f *jsonForm) labels(labels samples.Labels) {
	f.beginObject()
	for key, value := range labels.All() {
		f.member(key).text(value)
	}
	f.endObject()
}

func (f *jsonForm) endRecord() error {
	if len(f.line.Bytes()) >= ingest.MaxLineBytes {
		return fmt.Errorf("a record is too large for JSON Lines: %w", errLongLine)
	}
	f.lines = append(append(f.lines, f.line.Bytes()...), '\n')
	f.line.Reset()
	if len(f.lines) < 256<<10 {
		return nil
	}
	return f.flush()
}

func (f *jsonForm) flush() error {
	_, err := f.out.Write(f.lines)
	f.lines = f.lines[:0]
	return err
}

func (f *jsonForm) close() error { return nil }
