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
	record  record
	news    News
}

// News is what one record says. It points into the record, and is valid until the next is decoded.
type News struct {
	// Sample is nil unless the record is one.
	Sample *samples.Sample
	// Log may have a mapping, a fork or a name.
	Log   *codeindex.Log
	Turns []Turn
}

// NewLive returns the decoder for the event that a perf_event_attr describes. The event must
// sample the time, and set sample_id_all.
func NewLive(attr []byte, arch samples.Arch) (*Live, error) {
	order := cursor.Order{Big: binary.NativeEndian.Uint16([]byte{0, 1}) == 1}
	a, err := parseAttr(order, attr)
	if err != nil {
		return nil, err
	}
	d := &dialect{order: order, registers: registersOf(arch)}
	d.attrs.add(a, cursor.Cursor{})
	return &Live{decoder: decoder{dialect: d}}, nil
}

// Time returns when a whole record was written.
func (l *Live) Time(data []byte) int64 {
	order, a := l.decoder.order, l.decoder.attrs.all[0]
	if order.U32(data) == recordSample {
		return int64(order.U64(data[headerSize+a.sample.time:]))
	}
	return int64(order.U64(data[len(data)-a.trailer.size+a.trailer.time:]))
}

// Decode reads one whole record.
func (l *Live) Decode(data []byte) (*News, error) {
	r := &l.record
	if len(data) < headerSize || r.readHeader(l.decoder.order, data) != int64(len(data)) {
		return nil, errors.New("a record is not as long as its header says")
	}
	r.body = data[headerSize:]
	t := &l.tasks
	t.log.Mappings, t.log.Forks, t.log.Names, t.turns = t.log.Mappings[:0], t.log.Forks[:0], t.log.Names[:0], t.turns[:0]
	l.news = News{Log: &t.log}
	if r.kind != recordSample {
		err := t.note(l.decoder.dialect, r)
		l.news.Turns = t.turns
		return &l.news, err
	}
	if err := l.decoder.read(r); err != nil {
		return nil, err
	}
	s := &l.decoder.sample
	s.Chain, s.ChainIsCut = l.decoder.readChain(s.Chain[:0], r.mode())
	l.news.Sample = s
	return &l.news, nil
}

// Lost returns how many records the kernel has said that it had no room for.
func (l *Live) Lost() int64 { return l.tasks.lostRecords }
