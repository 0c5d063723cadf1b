package perfdata

import (
	"encoding/binary"
	"errors"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/samples"
)

// Live decodes the records that the running kernel writes for one event.
type Live struct {
	decoder decoder
	tasks   tasks
}

// NewLive returns the decoder for the event that a perf_event_attr describes.
func NewLive(attr []byte, arch samples.Arch) (*Live, error) {
	d := &dialect{order: cursor.Order{Big: binary.NativeEndian.Uint16([]byte{0, 1}) == 1}, registers: registersOf(arch)}
	a, err := parseAttr(d.order, attr)
	if err != nil {
		return nil, err
	}
	d.attrs.add(a, cursor.Cursor{})
	return &Live{decoder: decoder{dialect: d}}, nil
}

// Decode reads one whole record. It returns a sample, which points into the record and is valid
// until the next call, or nil for a record of another type.
func (l *Live) Decode(data []byte) (*samples.Sample, error) {
	var r record
	if len(data) < headerSize || r.readHeader(l.decoder.order, data) != int64(len(data)) {
		return nil, errors.New("a record is not as long as its header says")
	}
	r.body = data[headerSize:]
	if r.kind != recordSample {
		return nil, l.tasks.note(l.decoder.dialect, &r)
	}
	if err := l.decoder.read(&r); err != nil {
		return nil, err
	}
	s := &l.decoder.sample
	s.Chain, s.ChainIsCut = l.decoder.readChain(s.Chain[:0], r.mode())
	return s, nil
}

// TakeLog returns the mappings, forks and names that were decoded since it was last called.
func (l *Live) TakeLog() (log codeindex.Log) {
	log, l.tasks.log = l.tasks.log, log
	return log
}

// Lost returns how many records the kernel has said that it had no room for.
func (l *Live) Lost() int64 { return l.tasks.lostRecords }
